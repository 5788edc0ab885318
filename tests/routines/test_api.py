"""The C API's routines on the CPU."""

import csv
import ctypes
import sys
from pathlib import Path

import numpy as np
import pytest
from exact import FUNCTIONS, Case, cases, forms, poisoned_trmm

INVALID_ARGUMENT, NOT_SUPPORTED, NO_FALLBACK = 1, 3, 16


class Options(ctypes.Structure):
    _fields_ = (
        ("size", ctypes.c_uint32),
        ("unused", ctypes.c_uint32 * 11),
        ("workspace_cap", ctypes.c_uint64),
        ("cpu_threads", ctypes.c_uint64),
    )


@pytest.fixture(scope="module")
def library(build):
    loaded = ctypes.CDLL(build / "lib/libgemmdock.so")
    loaded.gemmdock_last_error.restype = ctypes.c_char_p
    return loaded


@pytest.fixture
def level3(library):
    """Returns the status, the message of a failure, and the report's variant and workspace."""

    def run_case(case, workspace_cap=0, **changes):
        handle, report = ctypes.c_void_p(), (ctypes.c_uint64 * 6)(48)
        options = Options(size=ctypes.sizeof(Options), workspace_cap=workspace_cap)
        assert library.gemmdock_create(ctypes.byref(options), ctypes.byref(handle)) == 0
        status = library.gemmdock_level3_ex(handle, ctypes.byref(case.call(report=ctypes.addressof(report), **changes)))
        text = (library.gemmdock_last_error() if status else ctypes.string_at(report[1])).decode()
        library.gemmdock_destroy(handle)
        return status, text, report[2]

    return run_case


def cblas_arguments(case):
    call, size, pointer = case.call(), ctypes.c_int64, ctypes.c_void_p
    case.kept = [case.scalar(case.alpha), case.scalar(case.beta)]
    by_address = case.function in {"cgemm", "ctrsm"}
    alpha, beta = (pointer(value.ctypes.data) if by_address else ctypes.c_float(value[0]) for value in case.kept)
    a, b, c = ((pointer(getattr(call, name)), size(getattr(call, f"ld{name}"))) for name in "abc")
    m, n, k = size(case.m), size(case.n), size(case.k)
    if case.routine == "gemm":
        return call.transpose_a, call.transpose_b, m, n, k, alpha, *a, *b, beta, *c
    if case.routine == "symm":
        return call.side, call.uplo, m, n, alpha, *a, *b, beta, *c
    if case.routine in {"trmm", "trsm"}:
        return call.side, call.uplo, call.transpose_a, call.diag, m, n, alpha, *a, *b
    return call.uplo, call.transpose_a, n, k, alpha, *a, *(() if case.routine in {"syrk", "herk"} else b), beta, *c


@pytest.mark.parametrize("function", FUNCTIONS)
@pytest.mark.parametrize("row_major", [False, True])
def test_each_function_takes_the_arguments_of_cblas(library, function, row_major):
    for case in cases(function, 37, 70, 11, row_major=row_major):
        assert getattr(library, f"gemmdock_{function}")(None, row_major, *cblas_arguments(case), None) == 0
        case.check()


@pytest.mark.parametrize("function", FUNCTIONS)
def test_a_call_stays_within_a_low_cap(level3, function):
    for case in list(cases(function, 150, 130, 140))[::3]:
        status, _, workspace = level3(case, 120_000)
        assert status == 0
        assert 0 < workspace <= 120_000
        case.check()


def test_with_no_workspace_the_baseline_takes_the_whole_call_if_it_may(level3):
    case = Case("cgemm", 20, 30, 40)
    before = case.c.copy()
    status, message, _ = level3(case, 1, flags=NO_FALLBACK)
    assert (status, "workspace cap" in message) == (NOT_SUPPORTED, True)
    np.testing.assert_array_equal(case.c, before)
    assert level3(case, 1)[1].startswith("openblas/")
    case.check()


@pytest.mark.parametrize("function", FUNCTIONS)
def test_a_plugin_of_the_first_abi_serves_what_it_can_or_leaves_c(level3, build, function):
    case = Case(function, 40, 35, 9, side="L")
    before, plugin = case.c.copy(), next(build.glob("tests/compatibility/**/v1_plugin.so"))
    status, text, _ = level3(case, plugin=bytes(plugin))
    if "rk" in function or "r2k" in function:
        assert (status, "takes no transposes" in text) == (NOT_SUPPORTED, True)
        np.testing.assert_array_equal(case.c, before)
    else:
        assert (status, text.startswith("cpu_simd")) == (0, False)
        case.check()


def test_complex_batches(level3):
    for case in cases("cgemm", 5, 6, 7, batch=3):
        assert level3(case)[0] == 0
        case.check()
    for case in cases("cgemm", 5, 6, 7, batch=3):
        arrays = {f"{name}_array": np.array([one.ctypes.data for one in getattr(case, name)]) for name in "abc"}
        assert level3(case, **{name: array.ctypes.data for name, array in arrays.items()})[0] == 0
        case.check()
    case = Case("cgemm", 5, 6, 7, batch=3)
    ends = {name: getattr(case, name)[-1] for name in "abc"}
    strides = {f"stride_{name}": -end.size for name, end in ends.items()}
    assert level3(case, **strides, **{name: end.ctypes.data for name, end in ends.items()})[0] == 0
    case.check()


def test_a_complex_alpha_neither_overflows_nor_underflows_in_a(level3):
    for scale in 2.0**-100, 2.0**100:
        case = Case("cgemm", 4, 5, 6, alpha=(1 + 1j) * scale, beta=0)
        case.a *= scale
        case.b /= scale
        assert level3(case)[0] == 0
        case.check()


@pytest.mark.parametrize("in_place", [False, True])
def test_the_zeros_of_a_triangle_meet_no_inf_or_nan(level3, in_place):
    for form in forms("strmm"):
        case = poisoned_trmm(21, 4, in_place=in_place, **form)
        assert level3(case)[0] == 0
        case.check()


@pytest.mark.parametrize("function", FUNCTIONS)
def test_an_alpha_of_zero_reads_neither_a_nor_b(level3, function):
    case = Case(function, 6, 5, 4, alpha=0, in_place=False)
    assert level3(case, a=0, b=0)[:2] == (0, "")
    case.check()


def test_a_singular_triangle_gives_inf_or_nan(level3):
    case = Case("strsm", 80, 3, 0)
    case.a[0, 40, 40] = 0
    assert level3(case)[0] == 0
    assert np.array_equal(case.c[0, :, :40], case.expected[0, :, :40])
    assert not np.isfinite(case.c[0, :, 40:]).any()


@pytest.mark.parametrize(
    ("function", "changes", "cause"),
    [
        ("ssyrk", {"routine": 8}, "routine is 8"),
        ("ssyrk", {"type": 1}, "type is complex64, which syrk does not take"),
        ("cherk", {"type": 0}, "type is float32, which herk does not take"),
        ("ssyrk", {"uplo": 0}, "uplo is 0"),
        ("strsm", {"batch": 2}, "trsm takes one matrix"),
        ("strsm", {"c": 0}, "b is null"),
        ("strmm", {"ldb": 7}, "c is the same matrix as b"),
        ("cgemm", {"activation": 1}, "only a real gemm takes"),
        ("cgemm", {"stride_c": 1, "batch": 2}, "overlap"),
    ],
)
def test_an_invalid_call_names_its_fault_and_leaves_c(level3, function, changes, cause):
    case = Case(function, 6, 5, 4)
    before = case.c.copy()
    status, message, _ = level3(case, **changes)
    assert (status, cause in message) == (INVALID_ARGUMENT, True), message
    np.testing.assert_array_equal(case.c, before)


def test_the_function_for_sgemm_refuses_other_routines(library):
    assert library.gemmdock_sgemm_ex(None, ctypes.byref(Case("ssyrk", 2, 2, 2).call())) == INVALID_ARGUMENT
    assert b"gemmdock_level3_ex" in library.gemmdock_last_error()


def test_a_log_gains_the_columns_of_routines_and_keeps_its_rows(run, build, source, tmp_path):
    def log(case):
        function = f"ctypes.CDLL('{build}/lib/libgemmdock.so').gemmdock_level3_ex"
        code = f"from exact import *; case = {case}; {function}(None, ctypes.byref(case.call()))"
        run(sys.executable, "-Bc", code, GEMMDOCK_LOG="log.csv", PYTHONPATH=Path(__file__).parent)
        return list(csv.DictReader((tmp_path / "log.csv").read_text().splitlines()))

    (tmp_path / "log.csv").write_bytes((source / "tests/compatibility/v1/calls.csv").read_bytes())
    old = log("Case('sgemm', 2, 3, 4)")
    assert [len(row) for row in old] == [12] * 3
    log("Case('ctrsm', 2, 3, 0, 'CN', 'U', 'R', 'U')")
    rows = log("Case('sgemm', 2, 3, 4)")
    plain = dict.fromkeys(["routine", "type", "uplo", "side", "diag"], "")
    assert rows[:3] + rows[4:] == [row | plain for row in [*old, old[2]]]
    assert [rows[3][key] for key in ["transa", "k", *plain]] == [
        "C",
        "3",
        "trsm",
        "complex64",
        "upper",
        "right",
        "unit",
    ]
