"""Runs the gemmdock program that the package brings."""

import json
import operator
import os
import signal
import subprocess
import sys
import warnings
from collections.abc import Iterable
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Literal, NoReturn

from gemmdock._matmul import Accuracy

_EXIT_BAD_INPUT = 2


def prefix() -> Path:
    """Returns the folder that holds bin/, lib/ and include/: the value for CMAKE_PREFIX_PATH."""
    return Path(__file__).absolute().parent


def _program() -> Path:
    return prefix() / "bin" / "gemmdock"


@dataclass(frozen=True)
class Comparison:
    m: int
    n: int
    k: int
    speedup: float  # The time of a over the time of b.
    verdict: Literal["faster", "slower", "same", "unclear"]  # What b is.


def _shape_flag(shape: tuple[int, int, int]) -> str:
    try:
        m, n, k = map(operator.index, shape)
    except (TypeError, ValueError):
        raise ValueError(f"shapes holds {shape!r}, not three whole numbers (m, n, k)") from None
    return f"--shape={m}x{n}x{k}"


def compare(
    a: str | os.PathLike[str],
    b: str | os.PathLike[str],
    shapes: Iterable[tuple[int, int, int]],
    *,
    device: str | None = None,
    accuracy: Accuracy | None = None,
) -> list[Comparison]:
    """Validates and times two plugins, variants or kernel files on each (m, n, k), as `gemmdock compare` does.

    Raises:
        ValueError: A name, a shape or an option is wrong.
        RuntimeError: One side gave a wrong result, or the device failed.
    """
    options = [_shape_flag(shape) for shape in shapes]
    if not options:
        raise ValueError("shapes is empty")
    options += [f"--{name}={value}" for name, value in (("device", device), ("accuracy", accuracy)) if value]
    command = [os.fspath(_program()), "compare", "--json", *options, "--", os.fspath(a), os.fspath(b)]
    process = subprocess.run(command, capture_output=True, text=True, errors="replace", check=False)
    if process.returncode != 0:
        error = ValueError if process.returncode == _EXIT_BAD_INPUT else RuntimeError
        raise error(process.stderr.strip() or process.stdout.strip())
    document = json.loads(process.stdout)
    for warning in document["warnings"]:
        warnings.warn(warning, RuntimeWarning, stacklevel=2)
    names = [field.name for field in fields(Comparison)]
    return [Comparison(**{name: row[name] for name in names}) for row in document["results"]]


def main() -> NoReturn:
    """Becomes the gemmdock program."""
    os.environ.setdefault("GEMMDOCK_PYTHON", sys.executable)
    # Python ignores these signals, and an ignored signal stays ignored across exec.
    for number in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(number, signal.SIG_DFL)
    os.execv(_program(), ["gemmdock", *sys.argv[1:]])
