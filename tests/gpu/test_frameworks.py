"""Unchanged programs under the drop-in, on a GPU."""

import csv
import importlib.util
import shutil
import sys
from collections import Counter
from pathlib import Path

import pytest

pytestmark = pytest.mark.gpu

# The m of each product that gemmdock must serve, with the function that carries it; and of those that it must forward.
CASES = {
    "torch": (
        {
            2001: "Sgemm_v2",
            1002: "SgemmStridedBatched",
            2008: "LtMatmul",
            2024: "LtMatmul",
            2032: "LtMatmul",
            2004: "Sgemm_v2",
            2040: "Sgemm_v2",
            2056: "Sgemm_v2",
        },
        {2006: "not FP32", 2007: "TF32 was asked for"},
    ),
    "cupy": ({2001: "GemmEx", 1002: "GemmStridedBatchedEx", 1003: "SgemmBatched"}, {}),
    "jax": ({2000: "", 2008: "LtMatmul"}, {}),
}
PROGRAMS = Path(__file__).parent / "programs"


def require(framework):
    if shutil.which("nvidia-smi") is None or importlib.util.find_spec(framework) is None:
        pytest.skip(f"needs a GPU and {framework}")


@pytest.fixture
def served(run, build, tmp_path):
    """Runs a program under the drop-in, and counts the calls that each plugin served."""

    def run_served(*command, flags=(), **variables):
        run(build / "bin/gemmdock", "exec", "--log", "log.csv", *flags, "--", *command, **variables)
        counts = Counter()
        for row in csv.DictReader((tmp_path / "log.csv").read_text().splitlines()):
            counts[row["served_by"].split("/")[0]] += int(row["count"])
        return counts

    return run_served


def test_streams_graphs_and_memory_behave_as_with_cublas(has_gpu, run, served, build):
    cases = ["branches", "clone", "nested", "edges", "dependent", "update", "crowd", "memory", "reset"]
    run(build / "tests/bin/neighbours", *cases)
    calls = served(build / "tests/bin/neighbours", "threads", "pointers", *cases)
    assert calls["cublas"] < calls.total() / 2


@pytest.mark.parametrize("plugin", ["fp32_tiled", "skinny", "small", "hopper_fused"])
def test_no_plugin_lets_a_dependent_launch_start_too_early(has_gpu, served, build, plugin):
    assert served(build / "tests/bin/neighbours", "dependent", flags=["--plugin", plugin])[plugin] > 0


@pytest.mark.parametrize("plugin", ["auto", "hopper_split"])
def test_pytorchs_own_samples_pass(served, plugin):
    require("torch")
    calls = served(sys.executable, PROGRAMS / "torch_samples.py", flags=["--plugin", plugin])
    assert calls.total() - calls["cublas"] > 100


def test_training_that_just_fits_the_gpu_still_does(served):
    require("torch")
    calls = served(sys.executable, PROGRAMS / "torch_memory.py", 7000)
    assert calls["cublas"] < calls.total() / 2


@pytest.mark.parametrize("framework", CASES)
def test_a_framework_is_served_and_stays_accurate(framework, run, build, tmp_path):
    require(framework)
    script = PROGRAMS / f"with_{framework}.py"
    command = (build / "bin/gemmdock", "exec", "--verify", "--log", "log.csv", "--", sys.executable, script)
    assert ", 0 over the fp32 bound" in run(*command, XLA_PYTHON_CLIENT_PREALLOCATE="false").stderr

    rows = list(csv.DictReader((tmp_path / "log.csv").read_text().splitlines()))
    taken, forwarded = CASES[framework]
    for m, function in taken.items():
        assert any(row["m"] == str(m) and function in row["function"] and not row["reason"] for row in rows), (m, rows)
    for m, reason in forwarded.items():
        assert any(row["m"] == str(m) and row["reason"] == reason for row in rows), (m, rows)
