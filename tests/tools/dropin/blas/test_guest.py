"""What a program must not notice of libgemmdock_blas.so."""

import importlib.util
import os
import sys
from pathlib import Path

import pytest
from drop_in import logged

OPENBLAS = """
import ctypes, math
from ctypes import c_float
ctypes.CDLL("libopenblas.so.0", mode=ctypes.RTLD_GLOBAL)
def multiply(layout=101, transa=111, m=2, k=2, alpha=1, lda=2, first=1 + 2**-23, in_place=False):
    a, b, c = (c_float * 4)(first, 2, 3, 4), (c_float * 4)(1 / 3, 6, 7, 8), (c_float * 4)(1, 1, 1, 1)
    ctypes.CDLL(None).cblas_sgemm(layout, transa, 111, m, 2, k, c_float(alpha), c if in_place else a, lda, b, 2,
                                  c_float(2), c, 2)
    print(*c, flush=True)
"""


@pytest.fixture
def python(run, need):
    for module in ("scipy", "threadpoolctl", "hypothesis"):
        need(importlib.util.find_spec(module), module)
    return lambda code, **variables: run(sys.executable, "-c", code, **variables)


@pytest.mark.parametrize("settings", [{}, {"GEMMDOCK_DISABLE": 1}])
def test_odd_calls_do_whatever_the_programs_blas_does(python, preload, settings):
    calls = """
multiply(k=0, lda=0), multiply(transa=114), multiply(m=-1), multiply(lda=1), multiply(layout=7)
multiply(alpha=0, first=math.nan), multiply(in_place=True)
for mode in (0x400, 0x800):
    assert ctypes.CDLL("libm.so.6").fesetround(mode) == 0
    multiply()
"""
    alone = python(OPENBLAS + calls)
    assert alone.stdout.startswith("2.0 2.0 2.0 2.0\n")
    with_us = python(OPENBLAS + calls, **preload, **settings)
    assert (with_us.stdout, with_us.stderr) == (alone.stdout, alone.stderr)
    assert set(logged(preload["GEMMDOCK_LOG"])) == {"blas"}


def test_scipy_multiplies_empty_operands_as_it_does_alone(python, preload):
    code = """
import numpy as np
from scipy.linalg.blas import sgemm
for m, n, k in [(2, 2, 0), (0, 2, 2), (2, 0, 2)]:
    try:
        print(sgemm(1, np.ones((m, k), "f"), np.ones((k, n), "f"), 2, np.ones((m, n), "f")))
    except ValueError as error:
        print(error)
"""
    assert python(code, **preload).stdout == python(code).stdout


def test_a_plugin_that_fails_half_way_leaves_the_call_to_the_programs_blas(python, preload, build):
    process = python(OPENBLAS + "multiply()", **preload, GEMMDOCK_PLUGIN=build / "tests/host_mocks/cpu_failure.so")
    assert process.stdout == python(OPENBLAS + "multiply()").stdout
    assert "gave up on purpose" in process.stderr


def test_a_fork_is_safe_at_any_moment(run, build, tmp_path):
    (tmp_path / "settings.yaml").write_text("accuracy: strict")
    for microseconds in range(0, 12_000, 150):
        settings = {"GEMMDOCK_CONFIG": "settings.yaml", "GEMMDOCK_LOG": "log.csv"} if microseconds % 300 else {}
        assert run(build / "tests/bin/blas_forking_client", microseconds, **settings).stderr == ""


THREADS = """
import pathlib, numpy as np, scipy.linalg.blas, threadpoolctl
a = np.ones((600, 600), "f")
def count():
    print(1 + sum(name.read_text() == "gemmdock-cpu\\n" for name in pathlib.Path("/proc/self/task").glob("*/comm")))
"""


@pytest.mark.parametrize("variable", ["OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"])
def test_a_variable_limits_the_threads(python, preload, variable):
    assert python(THREADS + "a @ a.copy(), count()", **preload, **{variable: 1}).stdout == "1\n"
    assert logged(preload["GEMMDOCK_LOG"]) == {"cpu_simd": 1}


# The last is the way of scikit-learn and Numba, whose own libraries link no BLAS.
PRODUCTS = ["a @ a.copy()", "scipy.linalg.blas.sgemm(1, a, a)", "through_cython_blas()"]
CYTHON_BLAS = """
import ctypes, scipy.linalg.cython_blas
def through_cython_blas():
    api, capsule = ctypes.pythonapi, ctypes.py_object(scipy.linalg.cython_blas.__pyx_capi__["sgemm"])
    api.PyCapsule_GetName.restype, api.PyCapsule_GetPointer.restype = ctypes.c_char_p, ctypes.c_void_p
    sgemm = ctypes.CFUNCTYPE(None)(api.PyCapsule_GetPointer(capsule, api.PyCapsule_GetName(capsule)))
    n, one, c = ctypes.byref(ctypes.c_int(600)), ctypes.byref(ctypes.c_float(1)), a.copy()
    sgemm(b"N", b"N", n, n, n, one, a.ctypes, n, a.ctypes, n, one, c.ctypes, n)
"""


@pytest.mark.parametrize("product", PRODUCTS)
def test_threadpoolctl_limits_the_threads_while_it_says(python, preload, tmp_path, product):
    (tmp_path / "settings.yaml").write_text("cpu_threads: 3")
    code = f"""
for limit in (1, 2):
    with threadpoolctl.threadpool_limits(limit):
        {product}
        __import__("time").sleep(0.2)  # A thread names itself.
        count()
"""
    assert python(THREADS + CYTHON_BLAS + code, **preload, GEMMDOCK_CONFIG="settings.yaml").stdout == "1\n2\n"
    assert logged(preload["GEMMDOCK_LOG"]) == {"cpu_simd": 2}


@pytest.mark.parametrize("config", ["", "accuracy: strict", "workspace_cap: 1"])
def test_a_product_leaves_the_program_free_to_load_its_own_cpp_runtime(run, preload, tmp_path, config):
    run("cc", "-shared", "-Wl,-soname,libstdc++.so.6", "-xc", "-", "-o", "libstdc++.so.6", stdin="int newer_runtime;")
    source = """
        #include <dlfcn.h>
        void cblas_sgemm(int, int, int, int, int, int, float, float*, int, float*, int, float, float*, int);
        static float a[250000], c[250000];
        int main(void) {
          cblas_sgemm(101, 111, 111, 500, 500, 500, 1, a, 500, a, 500, 0, c, 500);
          return !dlsym(dlopen("libstdc++.so.6", RTLD_NOW), "newer_runtime");
        }"""
    run("cc", "-xc", "-", "-o", "program", "-Wl,--enable-new-dtags,-rpath,$ORIGIN", "-lopenblas", "-ldl", stdin=source)
    (tmp_path / "settings.yaml").write_text(config)
    run("./program", **preload, GEMMDOCK_CONFIG="settings.yaml" if config else "")
    assert logged(preload["GEMMDOCK_LOG"]) == {"blas" if "cap" in config else "cpu_simd": 1}


@pytest.mark.parametrize(
    ("package", "file", "selection"),
    [
        ("scipy", "linalg/tests/test_blas.py", ""),
        ("numpy", "_core/tests/test_multiarray.py", "(Matmul or Dot or test_dot or Inner) and not huge and not big"),
    ],
)
def test_passes_the_installed_tests_of(python, run, preload, package, file, selection):
    tests = Path(importlib.util.find_spec(package).origin).parent / file
    run(
        sys.executable,
        "-m",
        "pytest",
        "-qx",
        "-p",
        "no:cacheprovider",
        "-c",
        os.devnull,
        "-k",
        selection,
        tests,
        **preload,
    )
    assert logged(preload["GEMMDOCK_LOG"])["cpu_simd"] > 0
