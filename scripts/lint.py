"""Runs clang-format, clang-tidy, the check of includes, ruff, mypy and shellcheck, each on the files of its kind."""

import argparse
import subprocess
import sys
import tempfile
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import includes
import tidy

ROOT = Path(__file__).resolve().parent.parent
NATIVE_SUFFIXES = {".c", ".cpp", ".cu", ".cuh", ".h", ".hpp"}

# A job returns what it found wrong, or an empty string.
Job = Callable[[], str]


def project_files() -> list[Path]:
    listing = subprocess.check_output(["git", "ls-files", "-z", "-co", "--exclude-standard"], cwd=ROOT, text=True)
    return [ROOT / name for name in listing.split("\0") if (ROOT / name).is_file()]


def is_shell(file: Path) -> bool:
    if file.suffix:
        return file.suffix in {".sh", ".bash"}
    with file.open("rb") as stream:
        first_line = stream.readline(80).rstrip()
    return first_line.startswith(b"#!") and first_line.endswith(b"sh")


def check(command: list[str], files: list[Path]) -> str:
    if not files:
        return ""
    result = subprocess.run([*command, *map(str, files)], cwd=ROOT, capture_output=True, text=True, check=False)
    return f"{' '.join(command)} failed:\n{result.stdout}{result.stderr}" if result.returncode else ""


def plan(files: list[Path], build: Path, scratch: Path) -> list[Job]:
    native = [file for file in files if file.suffix in NATIVE_SUFFIXES]
    python = [file for file in files if file.suffix in {".py", ".pyi"}]
    typed = [file for file in python if not file.is_relative_to(ROOT / "tests")]
    module = [sys.executable, "-m"]
    return [
        *tidy.plan(native, ROOT, build, scratch),
        partial(includes.check, native, ROOT),
        partial(check, [*module, "mypy", f"--cache-dir={build / 'mypy'}"], typed),
        partial(check, [*module, "ruff", "check", "--no-cache"], python),
        partial(check, [*module, "ruff", "format", "--no-cache", "--diff"], python),
        partial(check, ["clang-format", "--dry-run", "--Werror", "--ferror-limit=1"], native),
        partial(check, ["shellcheck", "--external-sources"], [file for file in files if is_shell(file)]),
    ]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--build", type=Path, required=True, help="a folder with compile_commands.json")
    parser.add_argument("--jobs", type=int, default=1)
    parser.add_argument("paths", nargs="*", type=Path, help="files and folders; by default the whole project")
    arguments = parser.parse_args()

    files: list[Path] = []
    for path in [path.resolve() for path in arguments.paths] or [ROOT]:
        if not path.exists():
            parser.error(f"{path} does not exist")
        files += [file for file in project_files() if file.is_relative_to(path)] if path.is_dir() else [path]

    failures = 0
    with tempfile.TemporaryDirectory() as scratch, ThreadPoolExecutor(arguments.jobs) as pool:
        for findings in pool.map(lambda job: job(), plan(files, arguments.build.resolve(), Path(scratch))):
            if findings:
                failures += 1
                print(findings, flush=True)
    print(f"lint: {'faults found' if failures else 'no faults'} in {len(files)} files")
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main())
