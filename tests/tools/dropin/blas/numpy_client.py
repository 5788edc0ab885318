"""Multiplies with NumPy, in a forked child too if asked, and knows nothing of gemmdock."""

import os
import sys
from pathlib import Path

import numpy as np

size = int(sys.argv[1])
generator = np.random.default_rng(0)
a = generator.integers(-8, 9, (size, size + 1)).astype(np.float32)
b = generator.integers(-8, 9, (size + 2, size + 1)).astype(np.float32)
probe = generator.integers(1, 1000, size + 2).astype(np.float64)


def report(who):
    is_right = np.array_equal((a @ b.T) @ probe, a @ (b.T @ probe))
    print(who, "right" if is_right else "wrong", flush=True)


report("parent")
if "fork" in sys.argv:
    if os.fork() == 0:
        report("child")
        sys.exit()
    os.wait()
    report("parent")
if "libcuda" in Path("/proc/self/maps").read_text():
    print("cuda is loaded")
