"""CuPy's products, each against FP64."""

import cupy

generator = cupy.random.default_rng(0)


def check(function, *shapes):
    inputs = [generator.standard_normal(shape, dtype=cupy.float32) for shape in shapes]
    truth = function(*(array.astype(cupy.float64) for array in inputs)).get()
    difference = function(*inputs).get() - truth
    assert (difference**2).sum() < 2e-6**2 * (truth**2).sum()


check(cupy.matmul, (2048, 1024), (1024, 2001))
check(cupy.matmul, (8, 512, 512), (8, 512, 1002))
check(cupy.matmul, (4, 1, 512, 512), (3, 512, 1003))
