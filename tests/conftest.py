"""Fixtures for the tests that drive built programs. CTest runs them; by hand, set GEMMDOCK_BUILD_DIR."""

import ctypes
import os
import subprocess
from pathlib import Path

import pytest

SOURCE = Path(__file__).resolve().parent.parent
BUILD = Path(os.environ.get("GEMMDOCK_BUILD_DIR", SOURCE / "build")).resolve()
GPU_IS_REQUIRED = os.environ.get("GEMMDOCK_REQUIRE_GPU", "") not in {"", "0"}

# The settings of whoever runs the tests must not reach the programs under test.
for variable in [name for name in os.environ if name.startswith("GEMMDOCK_")]:
    del os.environ[variable]
os.environ["GEMMDOCK_TUNING_FILE"] = "none"


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item):
    report = yield
    if GPU_IS_REQUIRED and report.skipped and item.get_closest_marker("gpu"):
        report.outcome, report.longrepr = "failed", f"may not skip: {report.longrepr[-1]}"
    return report


@pytest.fixture(scope="session")
def source():
    return SOURCE


@pytest.fixture(scope="session")
def build():
    return BUILD


@pytest.fixture(scope="session")
def need():
    """Skips the test when a tool is missing, except in CI, which installs them all."""

    def check(is_present, what):
        if not is_present:
            (pytest.fail if os.environ.get("CI") else pytest.skip)(f"needs {what}")

    return check


@pytest.fixture
def has_gpu(build):
    if ctypes.CDLL(build / "lib/libgemmdock.so").gemmdock_gpu_count() == 0:
        pytest.skip("needs a GPU")


@pytest.fixture
def run(tmp_path):
    """Runs a command in an empty folder, with keywords as environment variables, and expects it to succeed."""

    def run_command(*command, stdin=None, status=0, **variables):
        process = subprocess.run(
            [str(word) for word in command],
            cwd=tmp_path,
            env=os.environ | {name: str(value) for name, value in variables.items()},
            input=stdin,
            capture_output=True,
            text=True,
            timeout=1200,
            check=False,
        )
        assert process.returncode == status, process.stdout + process.stderr
        return process

    return run_command
