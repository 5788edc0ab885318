"""What differs between NumPy, PyTorch and CuPy. None is imported here: whoever has its arrays has imported it."""

import sys
from contextlib import AbstractContextManager, nullcontext
from typing import Any

# DLPack's stream number for "do not synchronise". The product runs on the library's own current stream.
_NO_SYNCHRONISATION = -1


class Library:
    """NumPy's behaviour, from which the others depart."""

    name = "numpy"
    array_type = "ndarray"

    @property
    def module(self) -> Any:
        return sys.modules[self.name]

    def owns(self, array: object) -> bool:
        return isinstance(array, getattr(sys.modules.get(self.name), self.array_type, ()))

    def device(self, array: Any) -> str:
        return "cpu"

    def fault(self, array: Any, *, is_written: bool) -> str | None:
        if hasattr(array, "mask"):
            return "is a masked array, whose mask would be ignored"
        if not array.flags.aligned or any(stride % array.itemsize for stride in array.strides):
            return f"is not aligned to {array.itemsize} bytes; pass a copy"
        return "is read-only" if is_written and not array.flags.writeable else None

    def device_scope(self, array: Any) -> AbstractContextManager[object]:
        return nullcontext()

    def empty(self, shape: list[int], like: Any) -> Any:
        return self.module.empty(shape, dtype=like.dtype)

    def stream(self, array: Any) -> int:
        return 0

    def is_conjugate(self, array: Any) -> bool:
        """Whether the array stands for the conjugate of what it exports."""
        return False

    def export(self, array: Any) -> object:
        return array

    def mark_written(self, array: Any) -> None:
        pass


class _Torch(Library):
    name = "torch"
    array_type = "Tensor"

    def device(self, array: Any) -> str:
        return str(array.device)

    def fault(self, array: Any, *, is_written: bool) -> str | None:
        if not (array.is_cuda or array.is_cpu):
            return f"is on the device {array.device}, which is neither the CPU nor a CUDA GPU"
        if array.layout != self.module.strided:
            return f"has the layout {array.layout}, and is not dense"
        if array.requires_grad and self.module.is_grad_enabled():
            return "requires a gradient, which gemmdock.matmul does not record; detach it or use torch.no_grad()"
        if is_written and array.is_conj():
            return "is a lazily conjugated view"
        return "is a lazily negated view; call resolve_neg() on it" if array.is_neg() else None

    def device_scope(self, array: Any) -> AbstractContextManager[object]:
        return self.module.cuda.device(array.device) if array.is_cuda else nullcontext()

    def empty(self, shape: list[int], like: Any) -> Any:
        return like.new_empty(shape)

    def stream(self, array: Any) -> int:
        return int(self.module.cuda.current_stream().cuda_stream) if array.is_cuda else 0

    def is_conjugate(self, array: Any) -> bool:
        return bool(array.is_conj())

    def export(self, array: Any) -> object:
        stored = array.conj() if array.is_conj() else array
        return self.module.utils.dlpack.to_dlpack(stored.detach() if stored.requires_grad else stored)

    def mark_written(self, array: Any) -> None:
        # Autograd then notices if a tensor that it saved was overwritten.
        if not array.is_inference():
            self.module.autograd.graph.increment_version(array)


class _CuPy(Library):
    name = "cupy"

    def device(self, array: Any) -> str:
        return f"cuda:{array.device.id}"

    def fault(self, array: Any, *, is_written: bool) -> str | None:
        is_aligned = all(offset % array.itemsize == 0 for offset in (array.data.ptr, *array.strides))
        return None if is_aligned else f"is not aligned to {array.itemsize} bytes; pass a copy"

    def device_scope(self, array: Any) -> AbstractContextManager[object]:
        scope: AbstractContextManager[object] = self.module.cuda.Device(array.device.id)
        return scope

    def stream(self, array: Any) -> int:
        return int(self.module.cuda.get_current_stream().ptr)

    def export(self, array: Any) -> object:
        return array.__dlpack__(stream=_NO_SYNCHRONISATION)


_LIBRARIES = (Library(), _Torch(), _CuPy())


def library_of(name: str, array: object) -> Library:
    for library in _LIBRARIES:
        if library.owns(array):
            return library
    kind = type(array)
    raise TypeError(f"{name} is a {kind.__module__}.{kind.__qualname__}, not a NumPy, PyTorch or CuPy array")
