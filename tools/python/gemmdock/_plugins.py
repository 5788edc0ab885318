"""Lists the plugins."""

import os
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path

from gemmdock import _native
from gemmdock._matmul import ACCURACY_BITS, Accuracy


@dataclass(frozen=True)
class Variant:
    name: str  # "plugin/variant", as matmul and compare take it.
    accuracy_classes: tuple[Accuracy, ...]
    is_baseline: bool


@dataclass(frozen=True)
class Plugin:
    name: str
    version: str
    backend: str  # "cpu" or "cuda"
    path: Path
    variants: tuple[Variant, ...]


def _variant(name: str, bits: int, is_baseline: bool) -> Variant:
    return Variant(name, tuple(accuracy for accuracy, bit in ACCURACY_BITS.items() if bits & bit), is_baseline)


def plugins() -> list[Plugin]:
    """Returns the plugins in the plugin folders, whether or not this machine can run them."""
    return [
        Plugin(name, version, backend, Path(os.fsdecode(path)), tuple(_variant(*row[4:]) for row in rows))
        for (name, version, backend, path), rows in groupby(_native.variants(), key=lambda row: row[:4])
    ]
