"""Calls of every routine on small integers, whose results are exact. NaN fills all that a routine must leave alone."""

import ctypes
import itertools
from dataclasses import dataclass

import numpy as np

ROUTINES = ["gemm", "syrk", "syrkx", "syr2k", "herk", "symm", "trmm", "trsm"]
FUNCTIONS = ["cgemm", "ssyrk", "ssyrkx", "ssyr2k", "cherk", "ssymm", "strmm", "strsm", "ctrsm"]
PADDING = 3


class Call(ctypes.Structure):
    """gemmdock_call"""

    _fields_ = tuple(
        (name, kind)
        for kind, names in [
            (ctypes.c_int32, "size layout transpose_a transpose_b"),
            (ctypes.c_int64, "m n k a b c lda ldb ldc"),
            (ctypes.c_float, "alpha beta"),
            (ctypes.c_int64, "device_alpha device_beta batch stride_a stride_b stride_c stream"),
            (ctypes.c_int32, "memory accuracy"),
            (ctypes.c_char_p, "plugin"),
            (ctypes.c_int64, "recomputed_elements report"),
            (ctypes.c_int32, "flags activation"),
            (ctypes.c_int64, "bias stride_bias"),
            (ctypes.c_int32, "bias_axis reserved"),
            (ctypes.c_int64, "a_array b_array c_array"),
            (ctypes.c_int32, "max_cpu_threads reserved_2 routine type uplo side diag"),
            (ctypes.c_float, "alpha_imag beta_imag"),
            (ctypes.c_int32, "reserved_3"),
        ]
        for name in names.split()
    )


def operated(matrix, transpose):
    return matrix if transpose == "N" else (matrix if transpose == "T" else matrix.conj()).swapaxes(-1, -2)


def integer_product(a, b):
    """Not through a BLAS, whose threads would take longer than the sums."""
    return np.einsum("...ik,...kj", a, b)


@dataclass
class Case:
    function: str
    m: int
    n: int
    k: int
    transpose: str = "NN"
    uplo: str = "L"
    side: str = "L"
    diag: str = "N"
    alpha: complex = 2
    beta: complex = -1
    batch: int = 1
    row_major: bool = False
    in_place: bool = True  # Of TRMM.

    def __post_init__(self):
        self.routine, self.is_complex = self.function[1:], self.function[0] == "c"
        self.random = np.random.default_rng(self.m + 7 * self.n)
        if self.routine == "gemm":
            matrices = self.product()
        else:
            matrices = self.with_side() if self.routine in {"symm", "trmm", "trsm"} else self.update()
        self.a, self.b, self.c, self.expected = map(self.stored, matrices)
        if self.routine == "trsm" or (self.routine == "trmm" and self.in_place):
            self.c = self.b

    def integers(self, rows, columns):
        real, imaginary = self.random.integers(-2, 3, (2, self.batch, rows, columns)).astype(float)
        return real + 1j * imaginary if self.is_complex else real

    def with_c(self, sums):
        c = self.integers(*sums.shape[1:])
        return (c if self.beta else c * np.nan), self.alpha * sums + self.beta * c

    def triangle(self, order):
        return np.tri(order, dtype=bool) if self.uplo == "L" else np.tri(order, dtype=bool).T

    def product(self):
        a, b = self.integers(self.m, self.k), self.integers(self.k, self.n)
        return operated(a, self.transpose[0]), operated(b, self.transpose[1]), *self.with_c(integer_product(a, b))

    def update(self):
        a = self.integers(self.n, self.k)
        b = a if self.routine in {"syrk", "herk"} else self.integers(self.n, self.k)
        sums = integer_product(a, operated(b, "C"))
        c, expected = self.with_c(sums + operated(sums, "T") if self.routine == "syr2k" else sums)
        expected = np.where(np.eye(self.n), expected.real, expected)
        outputs = [np.where(self.triangle(self.n), matrix, -7) for matrix in (c, expected)]
        return operated(a, self.transpose[0]), operated(b, self.transpose[0]), *outputs

    def with_side(self):
        order = self.m if self.side == "L" else self.n
        is_read, diagonal = self.triangle(order), np.eye(order, dtype=bool)
        units = [1] if self.diag == "U" else [-1, 2, *([1j] if self.is_complex else [])]
        a = np.where(diagonal, self.random.choice(units, order), self.integers(order, order))
        if self.routine == "symm":
            full = np.where(is_read, a, operated(a, "T"))
        else:
            full = operated(np.where(is_read, a, 0), self.transpose[0])
        a = np.where(is_read & ~(diagonal & (self.diag == "U")), a, np.nan)
        b = self.integers(self.m, self.n)
        sums = integer_product(full, b) if self.side == "L" else integer_product(b, full)
        if self.routine == "trsm":
            return a, sums, sums, self.alpha * b
        return a, b, *(self.with_c(sums) if self.routine == "symm" else (sums * np.nan, self.alpha * sums))

    def stored(self, matrix):
        """Indexed by matrix, line and place in the line."""
        lines = matrix if self.row_major else matrix.swapaxes(1, 2)
        padded = np.pad(lines, [(0, 0), (0, 0), (0, PADDING)], constant_values=np.nan)
        return padded.astype(np.complex64 if self.is_complex else np.float32, order="C")

    def scalar(self, value):
        return np.array([value.real, value.imag], np.float32)

    def call(self, **changes):
        call = Call(ctypes.sizeof(Call), self.row_major, *map("NTC".index, self.transpose), self.m, self.n, self.k)
        fields = {"routine": ROUTINES.index(self.routine), "type": self.is_complex, "batch": self.batch}
        fields |= {"uplo": "?LU".index(self.uplo), "side": self.side == "R", "diag": self.diag == "U"}
        for name, value in ("alpha", self.alpha), ("beta", self.beta):
            fields |= {name: value.real, f"{name}_imag": value.imag}
        for name, matrix in zip("abc", (self.a, self.b, self.c), strict=True):
            fields |= {name: matrix.ctypes.data, f"ld{name}": matrix.shape[2], f"stride_{name}": matrix[0].size}
        for name, value in (fields | changes).items():
            getattr(call, name)
            setattr(call, name, value)
        return call

    def check(self, result=None):
        np.testing.assert_array_equal(self.c if result is None else result, self.expected, str(self))


def forms(function):
    """Every transpose, triangle, side and diagonal."""
    routine, is_complex = function[1:], function[0] == "c"
    transposes = {"herk": "NC", "symm": "N"}.get(routine, "NTC" if is_complex else "NT")
    if routine == "gemm":
        return [{"transpose": a + b} for a in transposes for b in transposes]
    sides = "LR" if routine in {"symm", "trmm", "trsm"} else "L"
    diagonals = "NU" if routine in {"trmm", "trsm"} else "N"
    return [
        {"transpose": transpose + "N", "uplo": uplo, "side": side, "diag": diag}
        for transpose, uplo, side, diag in itertools.product(transposes, "LU", sides, diagonals)
    ]


def scalars(function):
    """Real ones, a beta of zero, and complex ones where the function takes them."""
    last = {"alpha": 1 - 1j, "beta": 2j} if function in {"cgemm", "ctrsm"} else {"alpha": -1, "beta": 1}
    return [{"alpha": 2, "beta": -1}, {"alpha": 1, "beta": 0}, last]


def cases(function, m, n, k, **fields):
    """Each form once, with the scalars in turn."""
    for index, form in enumerate(forms(function)):
        yield Case(function, m, n, k, **(form | scalars(function)[(index + index // 3) % 3] | fields))


def poisoned_trmm(order, columns, **fields):
    """A TRMM whose B holds Inf and NaN, which must reach only the elements that the triangle takes them to."""
    case = Case("strmm", *((order, columns) if fields["side"] == "L" else (columns, order)), 0, **fields)
    b, a = (matrix[0, :, :-PADDING].T for matrix in (case.b, case.a))
    b, a = (b, operated(a, case.transpose[0])) if case.side == "L" else (b.T, operated(a, case.transpose[0]).T)
    b[order // 2, 0], b[0, 1], b[-1, 1], b[:, -1] = np.inf, -np.inf, np.nan, np.nan
    a = np.where(np.eye(order) * (case.diag == "U"), 1, a)
    with np.errstate(invalid="ignore"):
        expected = case.alpha * np.where(np.isnan(a)[:, :, None], 0, a[:, :, None] * b).sum(axis=1)
    case.expected = case.stored((expected if case.side == "L" else expected.T)[None])
    return case
