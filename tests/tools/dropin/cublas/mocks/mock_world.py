"""A program's view of the mock cuBLAS and the fake driver, both opened locally, as Python opens its libraries."""

import ctypes
import math
import os
from pathlib import Path

BUILD = Path(os.environ["BUILD"])
FORWARDED = 113
FLOAT32, FLOAT16, COMPUTE_32F = 0, 2, 68

driver = ctypes.CDLL(str(BUILD / "tests/support/fake_cuda/libcuda.so.1"))


def use_gpu(index):
    context = ctypes.c_void_p()
    driver.cuDevicePrimaryCtxRetain(ctypes.byref(context), index)
    driver.cuCtxPushCurrent_v2(context)


driver.cuInit(0)
use_gpu(0)


def load(name):
    return ctypes.CDLL(str(BUILD / "tests/tools/dropin/cublas" / name))


cublas, lt = load("libcublas.so.13"), load("libcublasLt.so.13")


def floats(values):
    return (ctypes.c_float * len(values))(*values)


def words(*values):
    return (ctypes.c_int64 * len(values))(*map(word, values))


def word(value):
    return value if isinstance(value, int) else ctypes.addressof(value)


def product(a, b, m, n, k):
    return [sum(a(i, p) * b(p, j) for p in range(k)) for j in range(n) for i in range(m)]


def outcome(library, function, arguments, c, expected):
    """Who served the call. Fails unless gemmdock's result is right, or cuBLAS got the arguments and C unchanged."""
    before = list(c)
    status = function(*(ctypes.c_int64(word(argument)) for argument in arguments))
    if status == 0:
        pairs = zip(c, expected, strict=True) if expected else []
        assert all(math.isclose(x, y, abs_tol=1e-5) for x, y in pairs), (list(c), expected)
        return "gemmdock"
    if status != FORWARDED:
        return status
    for given, received in zip(arguments, (ctypes.c_int64 * 23).in_dll(library, "mock_arguments"), strict=False):
        assert (word(given) - received) % 2**32 == 0
    assert list(c) == before or math.isnan(c[0])
    return "cublas"


def gemm(name="cublasSgemm_v2", m=2, k=4, beta=1, math_mode=0, pointer_mode=0, source=cublas, **changes):
    """2 A^T B + beta C, with n = 3."""
    n, batch = 3, 2 if "Batched" in name else 1
    a, b, c = (floats([i % 5 - 1 for i in range(size * batch)]) for size in (m * k, k * n, m * n))
    expected = []
    for z in range(batch):
        sums = product(lambda i, p, z=z: a[z * m * k + i * k + p], lambda p, j, z=z: b[z * k * n + j * k + p], m, n, k)
        expected += [2 * value + beta * c[z * m * n + index] for index, value in enumerate(sums)]

    arguments = {"handle": words(13, math_mode, pointer_mode), "transa": 2, "transb": 0, "m": m, "n": n, "k": k}
    for letter, matrix, leading in (("a", a, k), ("b", b, k), ("c", c, m)):
        if letter != "b":
            arguments["alpha" if letter == "a" else "beta"] = floats([2 if letter == "a" else beta])
        stride = len(matrix) // batch
        has_arrays = batch > 1 and "Strided" not in name
        arguments[letter] = words(word(matrix), word(matrix) + 4 * stride) if has_arrays else matrix
        arguments |= {f"{letter}_type": FLOAT32} if "Ex" in name else {}
        arguments[f"ld{letter}"] = leading
        arguments |= {f"stride_{letter}": stride} if "Strided" in name else {}
    arguments |= {"batch": batch} if batch > 1 else {}
    arguments |= {"compute": COMPUTE_32F, "algorithm": -1} if name.startswith("cublasGemm") else {}
    assert changes.keys() <= arguments.keys()
    return outcome(cublas, getattr(source, name), list((arguments | changes).values()), c, expected)


def routine(name, *choices, math_mode=0, order=2, leading=4):
    """The fake GPU's kernels compute nothing, so this shows only who takes a call, and what cuBLAS is given."""
    a, b, c = (floats([1] * 2 * 4 * 4) for _ in range(3))
    inputs = [a, leading] + [b, 4] * (name[1:].startswith(("gemm", "syrkx", "syr2k", "symm", "trmm")))
    beta = [] if name[1:3] == "tr" else [floats([0, 0])]
    sizes = [order] * (3 if "gemm" in name else 2)
    arguments = [words(13, math_mode, 0), *choices, *sizes, floats([1, 0]), *inputs, *beta, c, 4]
    return outcome(cublas, getattr(cublas, f"cublas{name}"), arguments, c, None)


def large_routine(name, *choices, order):
    """The same on matrices that are not there, for the real plugins."""
    a, b, c = (index << 40 for index in (1, 2, 3))
    sizes, more = ([order] * 3, [b, order, floats([0, 0])]) if "gemm" in name else ([order] * 2, [])
    arguments = [words(13, 0, 0), *choices, *sizes, floats([1, 0]), a, order, *more, c, order]
    return outcome(cublas, getattr(cublas, f"cublas{name}"), arguments, [], None)


def matmul(
    epilogue=1,
    beta=0,
    separate_c=False,
    a_order=0,
    d_order=0,
    data=FLOAT32,
    nested=False,
    attributes=None,
    first_of_a=-3,
):
    """epilogue(A B + beta C), with m = 2, n = 3 and k = 4."""
    a, b, d, bias = (
        floats([first_of_a, *range(-2, 5)]),
        floats([i % 3 - 1 for i in range(12)]),
        floats([1] * 6),
        floats([1, -2]),
    )
    sums = product(lambda i, p: a[i * 4 + p if a_order else p * 2 + i], lambda p, j: b[j * 4 + p], 2, 3, 4)
    expected = [value + beta + (bias[index % 2] if epilogue & 4 else 0) for index, value in enumerate(sums)]
    if epilogue & 2:
        expected = [max(0, x) for x in expected]
    if epilogue & 32:
        expected = [x / 2 * (1 + math.tanh(math.sqrt(2 / math.pi) * (x + 0.044715 * x**3))) for x in expected]
    if d_order:
        expected = expected[::2] + expected[1::2]

    def layout(rows, columns, order):
        return words(data, order, rows, columns, columns if order else rows, 1, 0, 0, 0)

    values = {0: COMPUTE_32F, 6: 2, 7: epilogue, 8: bias, 26: -1} | (attributes or {})
    description, d_layout = words(*(values.get(index, 0) for index in range(40))), layout(2, 3, d_order)
    arguments = [1, description, floats([1]), a, layout(2, 4, a_order), b, layout(4, 3, 0), floats([beta])]
    arguments += [floats([1] * 6) if separate_c else d, layout(2, 3, d_order), d, d_layout, 0, 0, 0, 0]
    function = (lambda *_: cublas.mock_nested_matmul(words(*arguments))) if nested else lt.cublasLtMatmul
    return outcome(lt, function, arguments, d, expected)
