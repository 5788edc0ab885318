"""JAX's products at its highest precision, each against FP64."""

import jax
import numpy as np

jax.config.update("jax_default_matmul_precision", "highest")
generator = np.random.default_rng(0)


def check(function, *shapes):
    inputs = [generator.standard_normal(shape, dtype=np.float32) for shape in shapes]
    truth = function(*(array.astype(np.float64) for array in inputs))
    assert np.linalg.norm(np.asarray(jax.jit(function)(*inputs)) - truth) < 2e-6 * np.linalg.norm(truth)


check(lambda a, b: a @ b, (2048, 1024), (1024, 2000))
check(lambda a, b, bias: a @ b + bias, (2048, 1024), (1024, 2008), (2008,))
