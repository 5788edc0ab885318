"""Multiplies NumPy arrays. PyTorch and CuPy arrays work the same way, and stay on their GPU."""

import numpy as np

import gemmdock

generator = np.random.default_rng(0)
inputs = generator.standard_normal((8, 128, 256), dtype=np.float32)
weights = generator.standard_normal((512, 256), dtype=np.float32)

# A batch times a transposed view, with no copy of either.
outputs = gemmdock.matmul(inputs, weights.T)

exact = inputs.astype(np.float64) @ weights.T.astype(np.float64)
print(f"shape {outputs.shape}, largest error {np.abs(outputs - exact).max():.1e}")
print("plugins:", ", ".join(plugin.name for plugin in gemmdock.plugins()))
