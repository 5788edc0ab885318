"""Fast FP32 matrix multiplication on NumPy, PyTorch and CuPy arrays."""

from gemmdock import _native
from gemmdock._command import Comparison, compare, prefix
from gemmdock._matmul import Accuracy, matmul
from gemmdock._plugins import Plugin, Variant, plugins

__all__ = ["Accuracy", "Comparison", "Plugin", "Variant", "compare", "matmul", "plugins", "prefix"]
__version__: str = _native.version()
