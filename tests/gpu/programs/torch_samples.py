"""PyTorch's own samples for its products, forwards and backwards, against FP64 with its own FP32 tolerances."""

import importlib
import sys
import unittest

import torch
from torch.utils._pytree import tree_leaves, tree_map_only

sys.modules.setdefault("expecttest", unittest)  # PyTorch imports it for a base class, which the samples do not use.
op_db = importlib.import_module("torch.testing._internal.common_methods_invocations").op_db

NAMES = {"mm", "addmm", "bmm", "baddbmm", "nn.functional.linear", "einsum", "matmul"}


def results(operator, sample, dtype):
    inputs = tree_map_only(
        torch.Tensor, lambda x: x.detach().to(dtype).requires_grad_(), (sample.input, sample.args, sample.kwargs)
    )
    output = operator(inputs[0], *inputs[1], **inputs[2])
    leaves = [leaf for leaf in tree_leaves(inputs) if isinstance(leaf, torch.Tensor)]
    weights = torch.arange(output.numel(), device="cuda", dtype=dtype).reshape(output.shape) % 3 - 1
    return output, *torch.autograd.grad(output, leaves, weights, materialize_grads=True)


torch.manual_seed(0)
operators = [operator for operator in op_db if operator.name in NAMES]
assert {operator.name for operator in operators} == NAMES
count = 0
for operator in operators:
    for plain in operator.reference_inputs("cuda", torch.float32):
        for sample in (plain, plain.noncontiguous()):
            truths = results(operator, sample, torch.float64)
            for result, truth in zip(results(operator, sample, torch.float32), truths, strict=True):
                # The absolute tolerance is for values near 1, and the samples' reach 9.
                scale = truth.nan_to_num(0, 0, 0).abs().max().clamp(min=1).item() if truth.numel() else 1
                torch.testing.assert_close(result, truth.float(), rtol=1.3e-6, atol=1e-5 * scale, equal_nan=True)
            count += 1
print(count, "samples")
