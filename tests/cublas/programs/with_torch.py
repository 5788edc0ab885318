"""PyTorch's products, each against FP64. Every case has its own m, by which the log shows who served it."""

import torch
import torch.nn.functional as F

torch.manual_seed(0)
failures = []


def normal(*shape):
    return torch.randn(*shape, device="cuda")


def check(function, *inputs, limit=2e-6):
    result = function(*inputs)
    truth = function(*(tensor.double() for tensor in inputs))
    error = ((result - truth).norm() / truth.norm()).item()
    if not error < limit:
        failures.append((function, inputs[-1].shape, error))


def gradient(x, weight, bias):
    weight = weight.clone().requires_grad_()
    F.linear(x, weight, bias).square().sum().backward()
    return weight.grad


def gelu_layer(bias, x, weight):
    if x.dtype == torch.float32:
        return torch._addmm_activation(bias, x, weight, use_gelu=True)
    return F.gelu(x @ weight + bias, approximate="tanh")


def replayed(a, b):
    stream, graph, source = torch.cuda.Stream(), torch.cuda.CUDAGraph(), torch.zeros_like(a)
    stream.wait_stream(torch.cuda.current_stream())
    with torch.cuda.stream(stream):
        a[:8, :8] @ b[:8, :8]  # PyTorch cannot make its cuBLAS handle during capture.
    with torch.cuda.graph(graph, stream=stream):
        result = source @ b
    source.copy_(a)
    graph.replay()
    return result.clone()


def on_streams(a, b):
    streams = [torch.cuda.Stream() for _ in range(4)]
    torch.cuda.synchronize()
    parts = []
    for scale, stream in enumerate(streams * 2):
        with torch.cuda.stream(stream):
            parts.append((a * scale) @ b)
    torch.cuda.synchronize()
    return torch.stack(parts)


x = normal(2048, 1024)
check(torch.mm, x, normal(1024, 2001))
check(torch.bmm, normal(8, 512, 512), normal(8, 512, 1002))
check(F.linear, x, normal(2008, 1024), normal(2008))
check(gradient, x, normal(2016, 1024), normal(2016))
check(lambda c, a, b: torch.addmm(c, a, b, beta=0.5, alpha=2), normal(2048, 2003), x, normal(1024, 2003))
check(torch._addmm_activation, normal(2024), x, normal(1024, 2024))
check(replayed, x, normal(1024, 2004))
check(on_streams, x, normal(1024, 2005))
check(torch.linalg.solve, normal(2048, 2048) + 200 * torch.eye(2048, device="cuda"), x)

bias, weight = normal(2032), normal(1024, 2032) / 32
check(gelu_layer, bias, x, weight)

check(lambda a, b: a.half() @ b.half() if a.dtype == torch.float32 else a @ b, x, normal(1024, 2006), limit=1e-3)
torch.backends.cuda.matmul.allow_tf32 = True
check(torch.mm, x, normal(1024, 2007), limit=1e-3)
assert not failures, failures
