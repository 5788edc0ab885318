"""The matrix product."""

import os
from typing import Any, Literal, TypeVar

from gemmdock import _native
from gemmdock._arrays import Library, library_of

Accuracy = Literal["strict", "fp32", "tf32"]
ACCURACY_BITS: dict[Accuracy, int] = {"strict": 1, "fp32": 2, "tf32": 4}

_Array = TypeVar("_Array")


def _check(operands: dict[str, Any]) -> Library:
    first = operands["a"]
    library = library_of("a", first)
    for name, array in operands.items():
        if not library.owns(array):
            raise TypeError(f"a is a {library.name} array, but {name} is a {library_of(name, array).name} array")
        if array.dtype not in (library.module.float32, library.module.complex64):
            raise TypeError(f"{name} has the type {array.dtype}, not float32 or complex64; gemmdock converts nothing")
        if array.dtype != first.dtype:
            raise TypeError(f"a has the type {first.dtype}, but {name} has {array.dtype}; gemmdock converts nothing")
        if fault := library.fault(array, is_written=name == "out"):
            raise ValueError(f"{name} {fault}")
        if array is not first and library.device(array) != library.device(first):
            raise ValueError(f"a is on {library.device(first)}, but {name} is on {library.device(array)}")
    return library


def matmul(
    a: _Array,
    b: _Array,
    out: _Array | None = None,
    plugin: str | os.PathLike[str] | None = None,
    accuracy: Accuracy | None = None,
) -> _Array:
    """Returns a @ b for float32 or complex64 arrays of one library on one device, with NumPy's rules for shapes.

    Nothing is copied or converted. On a GPU the work is queued on the library's current stream.

    Args:
        out: Receives the result, and is returned. It must not overlap a or b.
        plugin: "plugin", "plugin/variant" or the path of a .so. By default, the fastest that is accurate enough.
        accuracy: The accuracy class. By default "fp32", unless the environment or the config says otherwise.

    Raises:
        TypeError: An operand is not a float32 or complex64 array, or the operands differ in type or library.
        ValueError: The shapes, strides or devices do not fit, or the plugin is unknown or declines.
    """
    if accuracy is not None and accuracy not in ACCURACY_BITS:
        raise ValueError(f"accuracy is {accuracy!r}, not one of {', '.join(ACCURACY_BITS)}")
    operands: dict[str, Any] = {"a": a, "b": b} if out is None else {"a": a, "b": b, "out": out}
    library = _check(operands)
    with library.device_scope(a):
        result: _Array = (
            library.empty(_native.product_shape(operands["a"].shape, operands["b"].shape), a) if out is None else out
        )
        _native.matmul(
            library.export(a),
            library.export(b),
            library.export(result),
            library.stream(a),
            "" if plugin is None else os.fspath(plugin),
            ACCURACY_BITS[accuracy] if accuracy else 0,
            library.is_conjugate(a),
            library.is_conjugate(b),
        )
    if out is not None:
        library.mark_written(out)
    return result
