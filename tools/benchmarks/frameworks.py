"""Times unchanged programs. Run it with and without `gemmdock exec --`, and compare: one JSON object a line."""

# ruff: noqa: PLC0415 (each part needs only its own framework)
import argparse
import bisect
import csv
import itertools
import json
import statistics
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

Call = Callable[[], object]

SIZE = 4096
SHAPES = Path(__file__).resolve().parents[2] / "configs" / "shapes.csv"


def report(name: str, **figures: float) -> None:
    print(json.dumps({"name": name, **figures}), flush=True)


def seconds(call: Call, wait: Callable[[object], object], calls: int = 10, rounds: int = 5) -> float:
    """The median wall time of a call, host time included."""
    times = []
    for _ in range(rounds + 1):
        start = time.perf_counter()
        for _ in range(calls):
            result = call()
        wait(result)
        times.append((time.perf_counter() - start) / calls)
    return statistics.median(times[1:])


def time_torch(_options: argparse.Namespace) -> None:
    import torch

    def wait(_result: object) -> None:
        torch.cuda.synchronize()

    a, b = torch.randn(2, SIZE, SIZE, device="cuda")
    layer = torch.nn.Linear(SIZE, SIZE, device="cuda").requires_grad_(False)
    report("torch.mm", seconds=seconds(lambda: a @ b, wait))
    report("torch.nn.Linear", seconds=seconds(lambda: layer(a), wait))


def time_shapes(_options: argparse.Namespace) -> None:
    import torch

    def time_shape(transa: bool, transb: bool, sizes: list[int]) -> float:
        m, n, k, batch = sizes
        # PyTorch is row-major, so it asks cuBLAS for the transposed product.
        left = torch.randn(batch, k, n, device="cuda").mT if transb else torch.randn(batch, n, k, device="cuda")
        right = torch.randn(batch, m, k, device="cuda").mT if transa else torch.randn(batch, k, m, device="cuda")
        left, right, out = left.squeeze(0), right.squeeze(0), torch.empty(batch, n, m, device="cuda").squeeze(0)
        calls = max(1, min(100, int(1e11 / (m * n * k * batch))))
        return seconds(lambda: torch.matmul(left, right, out=out), lambda _: torch.cuda.synchronize(), calls, 3)

    for row in csv.DictReader(SHAPES.read_text().splitlines()):
        sizes = [int(row[name]) for name in ("m", "n", "k", "batch")]
        report(" ".join(row.values()), seconds=time_shape(row["transa"] == "T", row["transb"] == "T", sizes))


def time_cupy(_options: argparse.Namespace) -> None:
    import cupy

    a, b = cupy.random.default_rng(0).standard_normal((2, SIZE, SIZE), dtype=cupy.float32)
    report("cupy @", seconds=seconds(lambda: a @ b, lambda _: cupy.cuda.Device().synchronize()))


def time_jax(_options: argparse.Namespace) -> None:
    import jax
    import numpy as np

    a, b = map(jax.device_put, np.random.default_rng(0).standard_normal((2, SIZE, SIZE), dtype=np.float32))
    dot = jax.jit(lambda left, right: jax.numpy.dot(left, right, precision="highest"))
    report("jax dot", seconds=seconds(lambda: dot(a, b), jax.block_until_ready))


def time_gpt2(options: argparse.Namespace) -> None:
    import gpt2
    import torch

    trainer = gpt2.Trainer()
    for steps in sorted({0, options.steps}):
        if steps > 0 and options.weights is not None and options.weights.exists():
            trainer.model.load_state_dict(torch.load(options.weights))
        else:
            while trainer.steps < steps:
                trainer.step()
            if steps > 0 and options.weights is not None:
                torch.save(trainer.model.state_dict(), options.weights)
        torch.manual_seed(steps)
        error = trainer.gradient_error()
        step_seconds = seconds(trainer.step, lambda _: torch.cuda.synchronize(), calls=1, rounds=3)
        report(f"GPT-2 after {steps} steps", seconds=step_seconds, loss=trainer.step().item(), gradient_error=error)


def measure_largest_tensor(_options: argparse.Namespace) -> None:
    import torch

    def fits(mebibytes: int) -> bool:
        try:
            return torch.empty(mebibytes << 20, dtype=torch.uint8, device="cuda") is not None
        except torch.OutOfMemoryError:
            return False
        finally:
            torch.cuda.empty_cache()

    a = torch.randn(16384, 16384, device="cuda")
    report("torch.mm at 16384", seconds=seconds(lambda: a @ a, lambda _: torch.cuda.synchronize(), 1, 3))
    sizes = range(torch.cuda.mem_get_info()[1] >> 20)
    report("largest tensor", mebibytes=bisect.bisect(sizes, False, key=lambda size: not fits(size)) - 1)


def measure_graphs(_options: argparse.Namespace) -> None:
    import torch

    def measure(name: str, calls: list[Call]) -> None:
        stream, graphs = torch.cuda.Stream(), [torch.cuda.CUDAGraph() for _ in calls]
        torch.cuda.synchronize()
        before = torch.cuda.mem_get_info()[0] + torch.cuda.memory_reserved()
        for graph, call in zip(graphs, calls, strict=True):
            with torch.cuda.stream(stream):
                call()
            with torch.cuda.graph(graph, stream=stream, pool=graphs[0].pool() if graph is not graphs[0] else None):
                call()
        times = [seconds(graph.replay, lambda _: torch.cuda.synchronize(), 3, 1) for graph in graphs]
        held = before - torch.cuda.mem_get_info()[0] - torch.cuda.memory_reserved()
        report(name, mebibytes_outside_torch=held >> 20, first=times[0], slowest=max(times), total=sum(times))

    a, b, c = torch.randn(3, SIZE, SIZE, device="cuda")
    measure("100 graphs of one product", [lambda: torch.mm(a, b, out=c)] * 100)
    layers = torch.nn.Sequential(*(torch.nn.Linear(*sizes) for sizes in itertools.pairwise((2048, 8192, 2048, 32000))))
    layers, rows = layers.cuda().requires_grad_(False), torch.randn(2048, 2048, device="cuda")
    measure("three layers at 64 batch sizes", [partial(layers, rows[:size]) for size in range(2048, 0, -32)])


def time_inverse_root(_options: argparse.Namespace) -> None:
    """An iteration whose matrices near the identity, so that the range guard, and the log's count of it, are busy."""
    import torch

    identity, data = torch.eye(1024, device="cuda"), torch.randn(16, 1024, 2048, device="cuda")
    start = data @ data.mT / 2048 / 3

    def iterate() -> None:
        m = start
        for _ in range(15):
            t = 1.25 * identity - 0.25 * m
            t = t @ t
            m = t @ t @ m

    report("inverse root", seconds=seconds(iterate, lambda _: torch.cuda.synchronize(), 1, 5))


def time_real_data(_options: argparse.Namespace) -> None:
    import torch

    def time_call(name: str, call: Call) -> None:
        report(name, seconds=seconds(call, lambda _: torch.cuda.synchronize(), 5, 3))

    def time_product(name: str, a: torch.Tensor, b: torch.Tensor) -> None:
        time_call(name, lambda: a @ b)

    torch.manual_seed(0)
    torch.set_default_device("cuda")
    a, b = torch.randn(2, SIZE, SIZE)
    points, places = torch.rand(2 * SIZE, 2), torch.arange(SIZE)
    kernel = torch.exp(-(torch.cdist(points, points) ** 2) / (2 * 0.05**2))
    square, covariance = kernel[:SIZE, :SIZE].contiguous(), 0.9 ** (places - places[:, None]).abs()
    one_hot = torch.eye(SIZE)[torch.randint(SIZE, (SIZE,))]
    time_product("Gaussian kernel, squared", square, square)
    time_product("Gaussian kernel, k = 64", kernel[:, :64].contiguous(), kernel[:64])
    time_product("AR(1) covariance, squared", covariance, covariance)
    time_product("softmax x one-hot", torch.softmax(4 * a, 1), one_hot)
    time_product("silu x zeros", torch.nn.functional.silu(8 * a), torch.zeros_like(b))
    time_product("silu x sparse", torch.nn.functional.silu(8 * a), b * (torch.rand_like(b) < 0.001))
    rows, weights = torch.randn(2, SIZE, 256)
    time_call("bias and ReLU", lambda: torch._addmm_activation(a[0], rows, weights.T))


def time_beside_busy_block(_options: argparse.Namespace) -> None:
    import torch

    torch.set_default_device("cuda")
    places = torch.arange(SIZE)
    products = {
        "square": (torch.randn(SIZE, SIZE), torch.randn(SIZE, SIZE)),
        "tall": (torch.randn(48000, 2048), torch.randn(2048, 512)),
        "batch": (torch.randn(64, 512, 512), torch.randn(64, 512, 512)),
        "one wave": (torch.randn(3072, 8192), torch.randn(8192, 768)),
        "decaying": (0.9 ** (places - places[:, None]).abs(),) * 2,
    }
    own, other = torch.cuda.Stream(), torch.cuda.Stream()
    torch.cuda.synchronize()

    def time_products(company: str) -> None:
        with torch.cuda.stream(own):
            for name, (a, b) in products.items():
                median = seconds(partial(torch.matmul, a, b), lambda _: own.synchronize(), 10, 3)
                report(f"{name}, {company}", seconds=median)

    time_products("alone")
    with torch.cuda.stream(other):
        torch.cuda._sleep(3 * 10**9)
    time_products("beside a busy block")
    if other.query():
        raise RuntimeError("the busy block ended before the products did")


def time_solvers(_options: argparse.Namespace) -> None:
    import torch

    a = torch.randn(2 * SIZE, 2 * SIZE, device="cuda")
    dominant = a + a.T + 600 * torch.eye(2 * SIZE, device="cuda")
    z = torch.randn(SIZE, SIZE, device="cuda", dtype=torch.complex64)
    calls: dict[str, Call] = {
        "complex matmul": lambda: z @ z,
        "inv": lambda: torch.linalg.inv(a),
        "solve_triangular": lambda: torch.linalg.solve_triangular(dominant, a, upper=True),
        "upper cholesky": lambda: torch.linalg.cholesky(dominant, upper=True),
        "lower cholesky": lambda: torch.linalg.cholesky(dominant),
    }
    for name, call in calls.items():
        report(name, seconds=seconds(call, lambda _: torch.cuda.synchronize(), 2, 3))


PARTS = {
    "torch": time_torch,
    "shapes": time_shapes,
    "cupy": time_cupy,
    "jax": time_jax,
    "gpt2": time_gpt2,
    "memory": measure_largest_tensor,
    "graphs": measure_graphs,
    "root": time_inverse_root,
    "data": time_real_data,
    "solvers": time_solvers,
    "shared": time_beside_busy_block,
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="+", choices=PARTS)
    parser.add_argument("--steps", type=int, default=400, help="how long GPT-2 trains before it is timed again")
    parser.add_argument("--weights", type=Path, help="the trained weights: one run writes them, the next reads them")
    arguments = parser.parse_args()
    for part in arguments.parts:
        PARTS[part](arguments)
