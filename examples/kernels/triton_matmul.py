"""A Triton kernel: `gemmdock compare cublas triton_matmul.py --shape 4096`."""

# gemmdock: accuracy=tf32
# mypy: disable-error-code="import-not-found, misc"

import torch
import triton
import triton.language as tl


@triton.jit
def product(
    a: tl.tensor, b: tl.tensor, c: tl.tensor, m: int, n: int, k: int, tile: tl.constexpr, depth: tl.constexpr
) -> None:
    rows = tl.program_id(0) * tile + tl.arange(0, tile)[:, None]
    columns = tl.program_id(1) * tile + tl.arange(0, tile)[None, :]
    sums = tl.zeros((tile, tile), tl.float32)
    for first in range(0, k, depth):
        terms = first + tl.arange(0, depth)
        left = tl.load(a + rows * k + terms[None, :], (rows < m) & (terms[None, :] < k), 0.0)
        right = tl.load(b + terms[:, None] * n + columns, (terms[:, None] < k) & (columns < n), 0.0)
        sums = tl.dot(left, right, sums)
    tl.store(c + rows * n + columns, sums, (rows < m) & (columns < n))


def matmul(a: torch.Tensor, b: torch.Tensor) -> torch.Tensor:
    (m, k), n = a.shape, b.shape[1]
    c = torch.empty((m, n), device=a.device)
    product[triton.cdiv(m, 128), triton.cdiv(n, 128)](a, b, c, m, n, k, tile=128, depth=32, num_warps=8)
    return c
