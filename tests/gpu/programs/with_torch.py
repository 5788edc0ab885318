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


def compiled(mode):
    """A layer's output and its weight's gradient, compiled in FP32 and eager in FP64."""

    def layer(x, weight, bias):
        return torch.tanh(F.linear(x, weight, bias) / 32)

    def steps(x, weight, bias):
        forward = torch.compile(layer, mode=mode, dynamic=False) if x.dtype == torch.float32 else layer
        weight = weight.clone().requires_grad_()
        for scale in (3, 2, 1):  # With CUDA graphs these warm up, capture and replay.
            weight.grad = None
            output = forward(x * scale, weight, bias)
            output.square().sum().backward()
        return torch.cat([output.detach().flatten(), weight.grad.flatten()])

    return steps


x = normal(2048, 1024)
check(torch.mm, x, normal(1024, 2001))
check(torch.bmm, normal(8, 512, 512), normal(8, 512, 1002))
check(F.linear, x, normal(2008, 1024), normal(2008))
check(gradient, x, normal(2016, 1024), normal(2016))
check(lambda c, a, b: torch.addmm(c, a, b, beta=0.5, alpha=2), normal(2048, 2003), x, normal(1024, 2003))
check(torch._addmm_activation, normal(2024), x, normal(1024, 2024))
check(replayed, x, normal(1024, 2004))
check(on_streams, x, normal(1024, 2005))
check(compiled("default"), x, normal(2040, 1024), normal(2040))
check(compiled("reduce-overhead"), x, normal(2056, 1024), normal(2056))
check(torch.linalg.solve, normal(2048, 2048) + 200 * torch.eye(2048, device="cuda"), x)

bias, weight = normal(2032), normal(1024, 2032) / 32
check(gelu_layer, bias, x, weight)

check(lambda a, b: a.half() @ b.half() if a.dtype == torch.float32 else a @ b, x, normal(1024, 2006), limit=1e-3)
torch.backends.cuda.matmul.allow_tf32 = True
check(torch.mm, x, normal(1024, 2007), limit=1e-3)
assert not failures, failures
