"""Complex products and solvers in PyTorch and CuPy, each against FP64."""

import cupy
import torch

torch.manual_seed(0)


def normal(*shape, dtype=torch.complex64):
    return torch.randn(*shape, device="cuda", dtype=dtype)


def check(function, *inputs, limit=1e-6):
    truth = function(*(x.to(torch.complex128 if x.is_complex() else torch.float64) for x in inputs))
    error = ((function(*inputs) - truth).norm() / truth.norm()).item()
    assert error < limit, (function, error)


def with_cupy(a, b):
    return torch.from_dlpack(cupy.matmul(cupy.from_dlpack(a), cupy.from_dlpack(b)))


check(torch.matmul, normal(1024, 1024), normal(1024, 2001))
check(lambda a, b: a.mH @ b, normal(8, 512, 512), normal(8, 512, 602))
check(
    lambda c, a, b: torch.addmm(c, a, b.mH, alpha=1j, beta=2 - 1j),
    normal(1024, 2003),
    normal(1024, 1024),
    normal(2003, 1024),
)
check(with_cupy, normal(1024, 1024), normal(1024, 2004))
check(with_cupy, normal(8, 512, 512), normal(8, 512, 605))

for dtype in torch.float32, torch.complex64:
    x = normal(4096, 4096, dtype=dtype)
    dominant = x + 300 * torch.eye(4096, device="cuda")
    check(lambda a, b: torch.linalg.solve_triangular(a, b, upper=True), dominant, x)
    check(torch.linalg.inv, dominant, limit=1e-5)
    for upper in False, True:
        check(lambda a, upper=upper: torch.linalg.cholesky(a, upper=upper), dominant + dominant.mH, limit=1e-5)
