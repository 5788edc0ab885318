"""The routines under the cuBLAS drop-in, on a GPU."""

import csv
import importlib.util
import sys
from pathlib import Path

import pytest

pytestmark = pytest.mark.gpu
HERE = Path(__file__).parent


@pytest.fixture
def verified(has_gpu, run, build, tmp_path):
    """Runs a script with a sample of its calls checked against FP64, and returns its output and its log."""

    def run_script(name, *flags):
        process = run(
            build / "bin/gemmdock",
            "exec",
            "--verify",
            "--log",
            "log.csv",
            *flags,
            "--",
            sys.executable,
            "-B",
            HERE / name,
        )
        assert ", 0 over the fp32 bound" in process.stderr
        return process.stdout, list(csv.DictReader((tmp_path / "log.csv").read_text().splitlines()))

    return run_script


def test_the_script_passes_with_cublas_alone(has_gpu, run):
    run(sys.executable, "-B", HERE / "through_cublas.py")


@pytest.mark.parametrize("plugin", ["fp32_tiled", "hopper_split"])
def test_every_entry_point_is_served(verified, plugin):
    output, rows = verified("through_cublas.py", "--plugin", plugin)
    assert {row["reason"] for row in rows} == {"", "invalid arguments"}
    served = {row["function"] for row in rows if not row["reason"]}
    assert f"{len(served)} functions are right" in output


def test_frameworks_are_served_and_stay_accurate(verified):
    if not all(importlib.util.find_spec(name) for name in ("torch", "cupy")):
        pytest.skip("needs PyTorch and CuPy")
    served = [row for row in verified("with_frameworks.py")[1] if not row["reason"]]
    assert {"2001", "602", "2003", "2004", "605"} <= {row["m"] for row in served if row["type"] == "complex64"}
    assert {("trsm", "float32"), ("trsm", "complex64"), ("syrk", "float32")} <= {
        (row["routine"], row["type"]) for row in served
    }
