"""Runs clang-tidy on groups of files.

Most of clang-tidy's time goes into parsing headers, so the files of a folder are checked as one translation unit.
Before version 22 it also ran every check over the system's headers, which took five times as long.
A group that does not compile as one, say because two files have a private function of the same name, is halved.
"""

import json
import os
import re
import shlex
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from collections.abc import Callable
from functools import partial
from pathlib import Path

# One compiler option, as its words.
Option = tuple[str, ...]


def options_by_source(build: Path) -> dict[Path, list[Option]]:
    """The options that decide what the preprocessor sees, for each source of the build."""
    found: dict[Path, list[Option]] = {}
    for entry in json.loads((build / "compile_commands.json").read_text()):
        words = shlex.split(entry["command"])
        options: list[Option] = [(word,) for word in words if re.match(r"-[DI]|-m(avx|fma)", word)]
        options += [(word, words[index + 1]) for index, word in enumerate(words) if word == "-isystem"]
        source = Path(entry["file"])
        together = re.findall(r'#include "(.*)"', source.read_text()) if source.parent.name == "Unity" else [source]
        found |= {Path(file).resolve(): options for file in together}
    return found


def find_toolkit(build: Path) -> Path | None:
    nvcc = re.search(r"^GEMMDOCK_NVCC:\w+=(/.*)$", (build / "CMakeCache.txt").read_text(), re.MULTILINE)
    return Path(nvcc[1]).resolve().parent.parent if nvcc else None


class Tidy:
    def __init__(self, root: Path, build: Path, scratch: Path) -> None:
        self.root = root
        self.scratch = scratch
        self.options = options_by_source(build)
        self.toolkit = find_toolkit(build)

    def language_of(self, file: Path) -> str:
        if file.suffix in {".cu", ".cuh"} or file.is_relative_to(self.root / "kernels"):
            return "cuda"
        return "c" if file.suffix == ".c" else "c++"

    def language_flags(self, language: str) -> list[str]:
        if language == "c":
            return ["-xc", "-std=gnu11"]
        if language == "c++":
            return ["-xc++", "-std=c++20"]
        return [
            *["-xcuda", "-std=c++20", "--cuda-device-only", "--cuda-gpu-arch=sm_90a", "-nocudalib"],
            *[f"--cuda-path={self.toolkit}", f"-isystem{self.toolkit}/include/cccl"],
            f"-include{self.root}/scripts/clang_cuda.cuh",
        ]

    def flags_for(self, files: list[Path]) -> list[str]:
        """A file that the build does not compile takes the options of the sources beside it."""
        language = self.language_of(files[0])
        options: list[Option] = []
        if language != "cuda":
            for file in files:
                beside = [source for source in self.options if source.parent == file.parent]
                options += [
                    option for source in ([file] if file in beside else beside) for option in self.options[source]
                ]
            options += [option for known in self.options.values() for option in known if option[0] == "-isystem"]
        # Last, so that the build's own order of folders holds.
        options += [(f"-I{self.root}",), (f"-I{self.root / 'core/include'}",)]
        return [*self.language_flags(language), *(word for option in dict.fromkeys(options) for word in option)]

    def check(self, files: list[Path]) -> str:
        start = time.monotonic()
        with tempfile.NamedTemporaryFile("w", dir=self.scratch) as unit:
            unit.writelines(f'#include "{file}"\n' for file in files)
            unit.flush()
            command = ["clang-tidy-22", "--quiet", f"--config-file={self.root / '.clang-tidy'}"]
            command += [f"--header-filter=^{re.escape(str(self.root))}/(core|examples|kernels|plugins|tests|tools)/"]
            command += [unit.name, "--", "-w", *self.flags_for(files)]
            result = subprocess.run(command, capture_output=True, text=True, check=False)
        error = re.search(r".*\[clang-diagnostic-error\]", result.stdout)
        if os.environ.get("CI"):
            folder = Path(os.path.commonpath(files)).relative_to(self.root)
            outcome = f", to be halved: {error[0]}" if error else ""
            print(f"clang-tidy: {len(files)} in {folder}: {time.monotonic() - start:.0f} s{outcome}", file=sys.stderr)
        if error and len(files) > 1:
            return self.check(files[: len(files) // 2]) + self.check(files[len(files) // 2 :])
        return result.stdout + result.stderr if result.returncode else ""


def plan(files: list[Path], root: Path, build: Path, scratch: Path) -> list[Callable[[], str]]:
    """One job a group, the largest first."""
    tidy = Tidy(root, build, scratch)
    groups = defaultdict(list)
    for file in files:
        language = tidy.language_of(file)
        if file.is_relative_to(root / "scripts"):
            continue
        if language == "cuda" and not tidy.toolkit:
            print(f"clang-tidy: skipping {file}, which needs the CUDA Toolkit", file=sys.stderr)
            continue
        groups[language, file.parent].append(file)
    return [partial(tidy.check, group) for group in sorted(groups.values(), key=len, reverse=True)]
