"""Serves one function of a user's file to python_function.cpp: a JSON reply for each JSON request on a socket."""

import ctypes
import importlib
import importlib.util
import inspect
import json
import mmap
import os
import signal
import socket
import sys
import time
import traceback
from collections.abc import Callable
from pathlib import Path
from typing import Any

Message = dict[str, Any]

POISON = 0x7FA5A5A5  # What the validator takes for an element that was never written.
PR_SET_PDEATHSIG = 1
LONGEST_HOLD_SECONDS = 0.005
CYCLES_PER_SECOND = 2e9
LONGEST_ERROR = 8000


class UnusableError(Exception):
    """The file cannot be served, for a reason that needs no traceback."""


def load_function(path: str, entry: str) -> Callable[..., Any]:
    sys.path.append(str(Path(path).resolve().parent))
    spec = importlib.util.spec_from_file_location("gemmdock_kernel", path)
    if spec is None or spec.loader is None:
        raise UnusableError("it is not a Python file")
    module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
    sys.argv = [path]
    spec.loader.exec_module(module)
    function: Callable[..., Any] | None = getattr(module, entry, None)
    if not callable(function):
        names = [name for name, value in vars(module).items() if getattr(value, "__module__", "") == spec.name]
        raise UnusableError(f'it has no {entry}(a, b); choose with --settings "entry=NAME" from: {", ".join(names)}')
    try:
        if inspect.isfunction(function):
            inspect.signature(function).bind("a", "b")
    except TypeError as error:
        raise UnusableError(f"{entry}{inspect.signature(function)} must take two tensors: {error}") from None
    return function


class Server:
    def __init__(self, torch: Any, function: Callable[..., Any], memory: int) -> None:
        self.torch, self.function, self.memory = torch, function, memory
        self.operands: list[tuple[Any, Any]] = []
        self.turn = 0
        self.on_gpu = False
        self.host_seconds_per_call = LONGEST_HOLD_SECONDS

    def wait(self) -> None:
        if self.on_gpu:
            self.torch.cuda.synchronize()

    def multiply(self, m: int, n: int, k: int, gpu: "int | None") -> Message:
        torch = self.torch
        self.on_gpu = gpu is not None
        device = "cuda" if self.on_gpu else "cpu"
        if self.on_gpu:
            torch.cuda.set_device(gpu)
        sizes = [m * k, k * n, m * n]
        shared = torch.frombuffer(mmap.mmap(self.memory, 4 * sum(sizes)), dtype=torch.float32).split(sizes)
        self.operands = []
        a, b = shared[0].view(m, k).to(device, copy=True), shared[1].view(k, n).to(device, copy=True)
        self.operands, before = [(a, b)], (a.clone(), b.clone())
        # The allocator hands this block to the function next, in place of one that may hold an earlier, right result.
        torch.full((m, n), POISON, dtype=torch.int32, device=device)
        self.wait()
        c = self.function(a, b)
        self.wait()
        if not isinstance(c, torch.Tensor) or c.shape != (m, n) or c.dtype != torch.float32:
            found = f"{c.dtype} {tuple(c.shape)}" if isinstance(c, torch.Tensor) else type(c).__name__
            raise UnusableError(f"it returns {found}, not a float32 tensor of shape {(m, n)}")
        shared[2].view(m, n).copy_(c)
        if all(
            torch.equal(old.view(torch.int32), new.view(torch.int32)) for old, new in zip(before, (a, b), strict=True)
        ):
            return {}
        shared[0].copy_(a.flatten())
        shared[1].copy_(b.flatten())
        return {"changed_inputs": True}

    def call(self, calls: int) -> float:
        """Returns the host's time."""
        start = time.perf_counter()
        for _ in range(calls):
            self.turn = (self.turn + 1) % len(self.operands)
            self.function(*self.operands[self.turn])
        return time.perf_counter() - start

    def time(self, calls: int, copies: int) -> Message:
        a, b = self.operands[0]
        self.operands += [(a.clone(), b.clone()) for _ in range(copies - len(self.operands))]
        if not self.on_gpu:
            return {"seconds": self.call(calls)}
        cuda = self.torch.cuda
        start, stop = cuda.Event(enable_timing=True), cuda.Event(enable_timing=True)
        # Holds the stream back while the calls are queued, so that the interpreter's speed leaves no gaps in it.
        hold = min(2 * self.host_seconds_per_call * (calls + 2), LONGEST_HOLD_SECONDS)
        cuda._sleep(int(hold * CYCLES_PER_SECOND))
        self.call(1 if calls > 1 else 0)
        start.record()
        self.host_seconds_per_call = self.call(calls) / calls
        stop.record()
        stop.synchronize()
        done = time.perf_counter()
        self.wait()
        straggling = time.perf_counter() - done
        return {"seconds": start.elapsed_time(stop) / 1000, "straggling_seconds": straggling}

    def profile(self, calls: int, **_: int) -> Message:
        with self.torch.cuda.profiler.profile():
            self.call(calls)
            self.wait()
        return {}

    def answer(self, request: Message, path: str) -> Message:
        try:
            with self.torch.no_grad():
                reply: Message = getattr(self, request.pop("request"))(**request)
        except Exception as error:
            lines = [frame.lineno for frame in traceback.extract_tb(error.__traceback__) if same(frame.filename, path)]
            cause = str(error) if isinstance(error, UnusableError) else f"{type(error).__name__}: {error}"
            # An illegal address spoils the context for good.
            ends = self.on_gpu and "CUDA" in cause
            return {"error": ((f"line {lines[-1]}: " if lines else "") + cause)[:LONGEST_ERROR], "ends": ends}
        return reply


def same(first: str, second: str) -> bool:
    return Path(first).absolute() == Path(second).absolute()


def describe_failure(error: BaseException, path: str) -> str:
    if isinstance(error, UnusableError):
        return f"{path}: {error}"
    frames = error.__traceback__
    while frames is not None and not same(frames.tb_frame.f_code.co_filename, path):
        frames = frames.tb_next
    text = "".join(traceback.format_exception(type(error), error, frames))
    return f"{path} cannot be imported:\n{text.rstrip()[-LONGEST_ERROR:]}"


def serve(path: str, entry: str, device: str, connection: str, memory: str) -> None:
    # An endless kernel must end with the worker that is killed for it.
    ctypes.CDLL(None).prctl(PR_SET_PDEATHSIG, signal.SIGKILL)
    link = socket.socket(fileno=int(connection))
    link.set_inheritable(False)

    def send(message: Message) -> None:
        link.send(json.dumps(message).encode())

    try:
        torch = importlib.import_module("torch")
    except ImportError as error:
        advice = "install it, or set GEMMDOCK_PYTHON to an interpreter that has it"
        return send({"error": f"{path} needs PyTorch, which {sys.executable} lacks ({error}): {advice}", "lacks": True})
    if device == "cuda" and not torch.cuda.is_available():
        return send({"error": f"{path}: the PyTorch of {sys.executable} finds no GPU; see --device", "lacks": True})
    send({})
    try:
        server = Server(torch, load_function(path, entry), int(memory))
    except (Exception, SystemExit) as error:
        return send({"error": describe_failure(error, path)})
    send({})
    while request := link.recv(4096):
        send(server.answer(json.loads(request), path))
    return None


if __name__ == "__main__":
    # With -c the working folder comes first, where a kernel named triton.py would hide the package.
    sys.path = [folder for folder in sys.path if folder]
    serve(*sys.argv[1:])
    sys.stdout.flush()
    os._exit(0)
