"""Calls each of cuBLAS's functions for complex products and the other routines, and expects exact results. It passes
with cuBLAS alone, and so shows that the drop-in reads the arguments as cuBLAS does."""

import ctypes
import itertools

import numpy as np
from exact import FUNCTIONS, cases

COMPLEX64, COMPUTE_32F, INVALID_VALUE, NOT_SUPPORTED = 4, 68, 7, 15

cublas, lt, driver = (ctypes.CDLL(name) for name in ("libcublas.so.13", "libcublasLt.so.13", "libcuda.so.1"))


def invoke(function, *arguments):
    return function(*(ctypes.c_int64(argument) for argument in arguments))


def require(function, *arguments):
    assert invoke(function, *arguments) == 0, function.__name__


def made(function, *arguments, first=True):
    result = ctypes.c_int64()
    require(function, *((ctypes.addressof(result), *arguments) if first else (*arguments, ctypes.addressof(result))))
    return result.value


require(driver.cuInit, 0)
require(driver.cuCtxSetCurrent, made(driver.cuDevicePrimaryCtxRetain, 0))
handle, lt_handle, stream = made(cublas.cublasCreate_v2), made(lt.cublasLtCreate), made(driver.cuStreamCreate, 1)
require(cublas.cublasSetStream_v2, handle, stream)
ARENA = made(driver.cuMemAlloc_v2, 2**28)


class OnGpu:
    def __init__(self, case, device_scalars=False):
        self.case, self.next = case, ARENA
        self.a, self.c = self.upload(case.a), self.upload(case.c)
        self.b = self.c if case.b is case.c else self.upload(case.b)
        self.scalars = [case.scalar(case.alpha), case.scalar(case.beta)]
        self.alpha, self.beta = (self.upload(one) if device_scalars else one.ctypes.data for one in self.scalars)
        require(cublas.cublasSetPointerMode_v2, handle, device_scalars)

    def upload(self, array):
        address, self.next = self.next, self.next + (array.nbytes // 256 + 1) * 256
        require(driver.cuMemcpyHtoDAsync_v2, address, array.ctypes.data, array.nbytes, stream)
        return address

    def result(self):
        found = np.empty_like(self.case.c)
        require(driver.cuMemcpyDtoHAsync_v2, found.ctypes.data, self.c, found.nbytes, stream)
        require(driver.cuStreamSynchronize, stream)
        return found

    def matrix(self, letter, name):
        host, address = getattr(self.case, letter), getattr(self, letter)
        if "Batched" in name and "Strided" not in name:
            address = self.upload(address + host[0].nbytes * np.arange(len(host)))
        return [address, *[COMPLEX64] * ("Ex" in name), host.shape[2], *[host[0].size] * ("Strided" in name)]

    def arguments(self, name):
        case, call = self.case, self.case.call()
        a, b, c = (self.matrix(letter, name) for letter in "abc")
        uplo = "LU".index(case.uplo)
        if case.routine == "gemm":
            last = [case.batch] * ("Batched" in name) + [COMPUTE_32F, -1] * name.startswith("Gemm")
            return [
                call.transpose_a,
                call.transpose_b,
                case.m,
                case.n,
                case.k,
                self.alpha,
                *a,
                *b,
                self.beta,
                *c,
                *last,
            ]
        if case.routine == "symm":
            return [call.side, uplo, case.m, case.n, self.alpha, *a, *b, self.beta, *c]
        if case.routine in {"trmm", "trsm"}:
            return [
                call.side,
                uplo,
                call.transpose_a,
                call.diag,
                case.m,
                case.n,
                self.alpha,
                *a,
                *b,
                *c * (case.routine == "trmm"),
            ]
        return [
            uplo,
            call.transpose_a,
            case.n,
            case.k,
            self.alpha,
            *a,
            *b * (case.routine in {"syrkx", "syr2k"}),
            self.beta,
            *c,
        ]


def run_captured(function, arguments):
    require(driver.cuStreamBeginCapture_v2, stream, 0)
    require(function, handle, *arguments)
    graph = made(driver.cuStreamEndCapture, stream, first=False)
    executable = made(driver.cuGraphInstantiateWithFlags, graph, 0)
    require(driver.cuGraphLaunch, executable, stream)
    require(driver.cuStreamSynchronize, stream)
    require(driver.cuGraphExecDestroy, executable)
    require(driver.cuGraphDestroy, graph)


def check_function(name, function):
    batch = 2 if "Batched" in name else 1
    for index, case in enumerate(cases(function, 270, 141, 50, batch=batch, in_place=name.endswith("_64"))):
        gpu, entry = OnGpu(case, device_scalars=index % 2 == 1), getattr(cublas, f"cublas{name}")
        arguments = gpu.arguments(name)
        if index == 0:
            for place, value in (0, 9), (1, 9), (arguments.index(case.n), -1), (arguments.index(case.a.shape[2]), 1):
                status = invoke(entry, handle, *arguments[:place], value, *arguments[place + 1 :])
                assert status in {INVALID_VALUE, NOT_SUPPORTED}, (place, status)
            np.testing.assert_array_equal(gpu.result(), case.c)
        run_captured(entry, arguments) if index % 4 >= 2 else require(entry, handle, *arguments)
        case.check(gpu.result())


def check_matmul(case):
    gpu, description = OnGpu(case), made(lt.cublasLtMatmulDescCreate, COMPUTE_32F, COMPLEX64)
    for attribute, letter in zip((3, 4), case.transpose, strict=True):
        value = np.array(["NTC".index(letter)], np.int32)
        require(lt.cublasLtMatmulDescSetAttribute, description, attribute, value.ctypes.data, 4)
    a, b, c = (
        made(lt.cublasLtMatrixLayoutCreate, COMPLEX64, x.shape[2] - 3, x.shape[1], x.shape[2])
        for x in (case.a, case.b, case.c)
    )
    require(
        lt.cublasLtMatmul,
        lt_handle,
        description,
        gpu.alpha,
        gpu.a,
        a,
        gpu.b,
        b,
        gpu.beta,
        gpu.c,
        c,
        gpu.c,
        c,
        0,
        0,
        0,
        stream,
    )
    case.check(gpu.result())


NAMES = {f"{name.title().replace('2K', '2k')}{'' if name == 'ssyrkx' else '_v2'}": name for name in FUNCTIONS}
NAMES |= {f"Cgemm{method}{form}": "cgemm" for method in ("", "3m") for form in ("Ex", "Batched", "StridedBatched")}
NAMES |= dict.fromkeys(["Cgemm3m", "GemmEx", "GemmBatchedEx", "GemmStridedBatchedEx"], "cgemm")
faults = []
for (entry_name, its_function), suffix in itertools.product(NAMES.items(), ("", "_64")):
    try:
        check_function(entry_name + suffix, its_function)
    except AssertionError as fault:
        faults.append(f"{entry_name}{suffix}: {' '.join(str(fault).split())[:200]}")
assert not faults, "\n".join(faults)
for product in cases("cgemm", 130, 70, 50):
    check_matmul(product)
print(f"{2 * len(NAMES) + 1} functions are right")
