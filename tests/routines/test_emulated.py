"""The kernels of lowering, on the emulator."""

import ctypes

import numpy as np
import pytest
from exact import FUNCTIONS, Case, cases, forms, poisoned_trmm


@pytest.fixture(scope="module")
def emulate(build):
    function = ctypes.CDLL(build / "tests/routines/libemulated_lowering.so").run_emulated
    return lambda case, cap=2**30, **changes: function(ctypes.byref(case.call(**changes)), ctypes.c_uint64(cap))


def on_device(case, **values):
    case.kept = {name: case.scalar(values.get(name, getattr(case, name))) for name in ("alpha", "beta")}
    if case.function not in {"cgemm", "ctrsm"}:
        for parts in case.kept.values():
            parts[1] = np.nan
    return {f"device_{name}": parts.ctypes.data for name, parts in case.kept.items()}


@pytest.mark.parametrize("function", FUNCTIONS)
def test_every_form(emulate, function):
    for index, case in enumerate(cases(function, 150, 35, 70) if "tr" in function else cases(function, 35, 70, 9)):
        emulate(case, **(on_device(case) if index % 5 == 3 else {}))
        case.check()


@pytest.mark.parametrize("function", ["strsm", "ctrsm"])
def test_a_full_block_on_either_side(emulate, function):
    for case in Case(function, 128, 33, 0, uplo="U"), Case(function, 33, 128, 0, side="R", diag="U"):
        assert emulate(case) == 0 or case.is_complex
        case.check()


@pytest.mark.parametrize("function", [name for name in FUNCTIONS if name != "strsm"])
def test_in_pieces(emulate, function):
    for case in list(cases(function, 70, 66, 50))[1::7]:
        assert 0 < emulate(case, 48_000, **on_device(case)) <= 48_000
        case.check()


@pytest.mark.parametrize("function", FUNCTIONS)
def test_an_alpha_of_zero_on_the_device_keeps_a_and_b_out(emulate, function):
    case = Case(function, 9, 7, 5, alpha=0)
    case.a[:] = np.nan
    case.b[:, :, :-3] = np.nan
    emulate(case, **on_device(case))
    case.check()


def test_batches(emulate):
    case = Case("cgemm", 5, 6, 7, "CT", batch=3)
    arrays = {f"{name}_array": np.array([one.ctypes.data for one in getattr(case, name)]) for name in "abc"}
    emulate(case, **{name: array.ctypes.data for name, array in arrays.items()})
    case.check()
    shared = Case("cgemm", 5, 6, 7, "NC", beta=0, batch=3)
    emulate(shared, stride_a=0, stride_b=0)
    shared.expected[:] = shared.expected[0]
    shared.check()


def test_the_zeros_of_a_triangle_meet_no_inf_or_nan(emulate):
    for order, form in [*((21, form) for form in forms("strmm")), (300, {"side": "L"}), (300, {"side": "R"})]:
        case = poisoned_trmm(order, 34, **form)
        emulate(case)
        case.check()


@pytest.mark.parametrize("function", ["strsm", "ctrsm"])
@pytest.mark.parametrize("scale", [2.0**-140, 2.0**120])
def test_a_diagonal_whose_reciprocal_is_out_of_range(emulate, function, scale):
    case = Case(function, 20, 2, 0, alpha=1)
    case.a *= scale
    case.b *= scale
    emulate(case)
    case.check()


def test_a_singular_triangle_spoils_only_the_rows_that_depend_on_it(emulate):
    case = Case("strsm", 50, 2, 0)
    case.a[0, 20, 20] = 0
    emulate(case)
    assert np.array_equal(case.c[0, :, :20], case.expected[0, :, :20])
    assert not np.isfinite(case.c[0, :, 20:]).any()
