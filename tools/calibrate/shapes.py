"""Draws the problems to time."""

import csv
import math
import random
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

BENCHMARK = Path(__file__).resolve().parents[2] / "configs/shapes.csv"
MOST_MULTIPLY_ADDS = 2**37


class Problem(NamedTuple):
    m: int
    n: int
    k: int
    batch: int = 1
    transpose_a: int = 0
    transpose_b: int = 0
    beta: int = 0


# A weight, and the ranges of m, n, k and the batch, from which each is drawn log-uniformly. Half swap m and n.
FAMILIES = {
    "any": (6, (1, 16384), (1, 16384), (1, 16384), (1, 1)),
    "medium": (3, (128, 2048), (128, 2048), (128, 4096), (1, 1)),
    "large": (1, (768, 12288), (768, 12288), (256, 12288), (1, 1)),
    "shallow": (2, (256, 32768), (256, 8192), (1, 512), (1, 1)),
    "tall": (1, (32768, 2**22), (2, 128), (2, 128), (1, 1)),
    "deep": (2, (4, 1024), (4, 1024), (4096, 2**21), (1, 1)),
    "skinny": (2, (1024, 32768), (2, 192), (512, 16384), (1, 1)),
    "vector": (2, (128, 32768), (1, 1), (128, 32768), (1, 1)),
    "small batch": (3, (2, 128), (2, 128), (2, 128), (16, 65536)),
    "batch": (2, (16, 1536), (1, 1536), (16, 2048), (2, 256)),
}


def benchmark_sizes() -> set[tuple[int, ...]]:
    with BENCHMARK.open() as file:
        return {tuple(int(row[key]) for key in ("m", "n", "k", "batch")) for row in csv.DictReader(file)}


def draw(seed: int, most_floats: int) -> Iterator[Problem]:
    """Yields problems for ever: none twice, none of the benchmark's, and none with over `most_floats` in or out."""
    generator = random.Random(seed)
    seen = benchmark_sizes()
    families = [family[1:] for family in FAMILIES.values() for _ in range(family[0])]

    def size(bounds: tuple[int, int], multiple: int) -> int:
        value = math.exp(generator.uniform(math.log(bounds[0]), math.log(bounds[1])))
        step = min(multiple, 1 << int(math.log2(value)))
        return round(value / step) * step

    while True:
        *sides, batches = generator.choice(families)
        multiple = generator.choice([1, 1, 4, 64, 64])  # Programs favour round sizes, and the rest are unaligned.
        m, n, k = (size(bounds, multiple) for bounds in sides)
        batch = size(batches, 1)
        if generator.random() < 0.5:
            m, n = n, m
        is_too_large = max((m + n) * k, m * n) * batch > most_floats or m * n * k * batch > MOST_MULTIPLY_ADDS
        if is_too_large or (m, n, k, batch) in seen:
            continue
        seen.add((m, n, k, batch))
        yield Problem(m, n, k, batch, generator.randrange(2), generator.randrange(2), int(generator.random() < 0.2))
