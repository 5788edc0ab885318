"""libgemmdock_blas.so under other people's programs. The call log proves that their calls reached it."""

import os
import shutil
import sys
from pathlib import Path

import pytest
from drop_in import logged

NUMPY_CLIENT = Path(__file__).with_name("numpy_client.py")
REFERENCE_BLAS = next((tester.parent for tester in Path("/usr/lib").glob("*/blas/xblat3s")), None)


@pytest.fixture
def fake_gpu(build, preload):
    """Settings under which a product of size 300 goes to the fake driver's first GPU."""
    if not (build / "lib/gemmdock/plugins/small.so").exists():
        pytest.skip("needs a build with CUDA")
    return preload | {
        "GEMMDOCK_PLUGIN_PATH": build / "tests/support/fake_cuda/fake_gpu",
        "FAKE_CUDA_EAGER_STREAMS": -1,
        "GEMMDOCK_DEVICE": "cuda",
        "GEMMDOCK_PLUGIN": "fake_gpu",
        "GEMMDOCK_WORKSPACE_CAP": "2MiB",
    }


def test_passes_the_fortran_tester_of_netlib(run, need, preload, tmp_path):
    need(REFERENCE_BLAS, "libblas-test")
    parameters = (REFERENCE_BLAS / "sblat3.in").read_text().replace("0 1 2 3 5 9 ", "0 1 2 9 33 65 ")
    run(REFERENCE_BLAS / "xblat3s", stdin=parameters, LD_LIBRARY_PATH=REFERENCE_BLAS, **preload)
    summary = (tmp_path / "sblat3.out").read_text()
    assert "SGEMM  PASSED THE TESTS OF ERROR-EXITS" in summary
    assert "SGEMM  PASSED THE COMPUTATIONAL TESTS" in summary
    assert "*****" not in summary
    calls = logged(preload["GEMMDOCK_LOG"])
    assert calls["cpu_simd"] > 5000
    assert set(calls) == {"cpu_simd", "blas"}


def test_passes_the_c_tester_of_netlib(run, need, preload):
    need(REFERENCE_BLAS, "libblas-test")
    parameters = (REFERENCE_BLAS / "sin3").read_text()
    summary = run(REFERENCE_BLAS / "xscblat3", stdin=parameters, LD_LIBRARY_PATH=REFERENCE_BLAS, **preload).stdout
    for tests in ("TESTS OF ERROR-EXITS", "COLUMN-MAJOR COMPUTATIONAL TESTS", "ROW-MAJOR    COMPUTATIONAL TESTS"):
        assert f"cblas_sgemm  PASSED THE {tests}" in summary
    assert "*****" not in summary
    assert logged(preload["GEMMDOCK_LOG"])["cpu_simd"] > 10000
    assert set(logged(preload["GEMMDOCK_LOG"], "function")) == {"cblas_sgemm"}


def test_serves_numpy_and_its_forked_child_without_cuda(run, preload):
    process = run(sys.executable, "-W", "ignore", NUMPY_CLIENT, 300, "fork", **preload)
    assert (process.stdout, process.stderr) == ("parent right\nchild right\nparent right\n", "")
    assert logged(preload["GEMMDOCK_LOG"]) == {"cpu_simd": 3}


@pytest.mark.parametrize(
    ("settings", "server", "warning"),
    [
        ({"GEMMDOCK_DISABLE": 1}, "blas", None),
        ({"GEMMDOCK_CONFIG": "missing.yaml"}, "blas", "missing.yaml"),
        ({"GEMMDOCK_PLUGIN": "nonesuch"}, "blas", "nonesuch"),
        ({"GEMMDOCK_DEVICE": "cuda:99"}, "cpu_simd", "using the CPU from now on"),
    ],
)
def test_bad_settings_warn_once_and_break_nothing(run, preload, settings, server, warning):
    process = run(sys.executable, NUMPY_CLIENT, 400, **preload, **settings)
    assert process.stdout.startswith("parent right\n")
    assert logged(preload["GEMMDOCK_LOG"]) == {server: 1}
    assert process.stderr.count("gemmdock: ") == (1 if warning else 0)
    assert (warning or "") in process.stderr


@pytest.mark.parametrize("settings", [{}, {"GEMMDOCK_DISABLE": 1}])
def test_works_as_the_only_blas_and_calls_the_programs_handlers(run, build, settings):
    assert run(build / "tests/bin/blas_linked_client", **settings).stdout.splitlines() == [
        "xerbla 'SGEMM ' 8",
        "cblas_xerbla 'cblas_sgemm' 11",
        "1 1 1 1",
        "19 41 25 55",
        "19 22 43 50",
    ]


CTYPES_CLIENT = """
import ctypes, sys
from ctypes import byref, c_float
library = ctypes.CDLL(sys.argv[1])
a, b = (c_float * 4)(1, 2, 3, 4), (c_float * 4)(5, 6, 7, 8)
for fortran, cblas, integer in [
    ("sgemm_", "cblas_sgemm", ctypes.c_int32),
    ("scipy_sgemm_", "scipy_cblas_sgemm", ctypes.c_int32),
    ("sgemm_64_", "cblas_sgemm64_", ctypes.c_int64),
    ("scipy_sgemm_64_", "scipy_cblas_sgemm64_", ctypes.c_int64),
]:
    c = (c_float * 4)(1, 1, 1, 1)
    two, one = integer(2), c_float(1)
    for leading in (two, integer(1)):
        library[fortran](b"N", b"C", *[byref(two)] * 3, byref(one), a, byref(leading), b, byref(two), byref(one), c,
                         byref(two))
        library[cblas](101, 111, 111, two, two, two, one, a, leading, b, two, one, c, two)
    print(*c)
"""


def test_exports_each_spelling_and_reports_by_itself_with_no_handler(run, preload):
    process = run(sys.executable, "-c", CTYPES_CLIENT, preload["LD_PRELOAD"])
    assert process.stdout == "46.0 61.0 74.0 95.0\n" * 4
    assert process.stderr == 4 * (
        " ** On entry to SGEMM parameter number  8 had an illegal value\n"
        "Parameter 9 to routine cblas_sgemm was incorrect\n"
    )
    symbols = run("nm", "--dynamic", "--defined-only", preload["LD_PRELOAD"]).stdout.splitlines()
    assert len(symbols) == 8


def test_is_silent_in_a_program_that_never_multiplies(run, preload):
    process = run("cat", "/proc/self/maps", **preload)
    assert process.stderr == ""
    assert not any(name in process.stdout for name in ("libgemmdock.so", "libstdc++", "libcuda"))


def test_a_named_gpu_serves_the_parent_but_not_a_forked_child(run, fake_gpu):
    process = run(sys.executable, NUMPY_CLIENT, 300, "fork", **fake_gpu)
    assert process.stdout.count("right") == 3
    assert logged(fake_gpu["GEMMDOCK_LOG"]) == {"fake_gpu": 2, "blas": 1}


@pytest.mark.parametrize("failing_call", [0, 30, 100, 150])
def test_a_failed_gpu_warns_once_and_the_result_is_right(run, fake_gpu, failing_call):
    process = run(sys.executable, NUMPY_CLIENT, 300, **fake_gpu, FAKE_CUDA_FAILING_CALL=failing_call)
    assert process.stdout.startswith("parent right\n")
    assert process.stderr.count("using the CPU from now on") == 1


def run_on_two_ranks(run, need, build, variables, *wrapper):
    client = build / "tests/bin/scalapack_client"
    need(client.exists() and shutil.which("mpirun"), "ScaLAPACK and Open MPI")
    options = ["--oversubscribe", "--mca", "btl", "self,vader", "--mca", "pml", "ob1"]
    options += ["--allow-run-as-root"] if os.geteuid() == 0 else []
    exports = [word for name, value in variables.items() for word in ("-x", f"{name}={value}")]
    output = run("mpirun", "-n", 2, *options, *exports, *wrapper, client).stdout
    assert sorted(output.splitlines()) == ["rank 0 of 2: 104 columns, 0 wrong", "rank 1 of 2: 96 columns, 0 wrong"]
    assert {"104", "96"} <= set(logged(variables["GEMMDOCK_LOG"], "n"))


def test_serves_each_rank_of_scalapack(run, need, build, preload):
    run_on_two_ranks(run, need, build, preload)
    assert set(logged(preload["GEMMDOCK_LOG"])) == {"cpu_simd"}


def test_each_rank_of_scalapack_takes_its_own_gpu(run, need, build, fake_gpu):
    run_on_two_ranks(
        run, need, build, fake_gpu, "sh", "-c", 'GEMMDOCK_DEVICE=cuda:$OMPI_COMM_WORLD_LOCAL_RANK exec "$0"'
    )
    assert set(logged(fake_gpu["GEMMDOCK_LOG"])) == {"fake_gpu"}


@pytest.mark.gpu
def test_a_large_numpy_product_reaches_the_gpu_and_a_forked_child_does_not(run, has_gpu, preload):
    process = run(sys.executable, NUMPY_CLIENT, 3000, "fork", **preload, GEMMDOCK_DEVICE="cuda", OMP_NUM_THREADS=4)
    assert process.stdout == "parent right\nchild right\nparent right\ncuda is loaded\n"
    calls = logged(preload["GEMMDOCK_LOG"])
    assert (calls["cpu_simd"], calls["blas"], calls.total()) == (1, 0, 3)
