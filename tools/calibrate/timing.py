"""Times the plans that could win, and writes a file of timings.

The file is JSON lines: the GPU, and then for each problem its timings as [variant, choices, microseconds].
"""

import ctypes
import json
import sys
import time
from pathlib import Path

import numpy as np
import shapes
import table
from models import CHOICES, CLASSES, TRIAL_COLUMNS, VARIANT, CalibrationError, Device, Floats, Integers, Models, require

SAMPLE_SECONDS = 100e-6
MOST_CALLS = 24
ROUNDS = 3
MOST_FAILURES = 50  # After a fault of the GPU, every problem fails.
# How far above the best estimate a variant's first, second, third and fourth plans may lie, and still be timed.
REACH = np.array([2.0, 1.5, 1.35, 1.25])
# The others have this chance, if they are short, so that a model that is far too gloomy gets corrected.
VARIANT_CHANCE, PLAN_CHANCE = 0.1, 0.25
SHORT_SECONDS = 500e-6


class Stopwatch:
    def __init__(self, models: Models, buffer_floats: int) -> None:
        self.library = ctypes.CDLL(str(models.folder / "libcalibrate_stopwatch.so"))
        self.handle, self.device = ctypes.c_void_p(), Device()
        # The tensor cores' clock depends on the data.
        values = np.random.default_rng(0).standard_normal(min(buffer_floats, 2**22 + 1), np.float32)
        first = np.zeros(TRIAL_COLUMNS, np.int64)
        first[:4], first[VARIANT] = 1, models.names.index("small/direct")
        name = ctypes.create_string_buffer(256)
        arguments = (values, len(values), buffer_floats, first, ctypes.byref(self.handle), self.device, name, len(name))
        require(self.library.calibrate_open, bytes(models.folder / "plugins"), *arguments)
        self.gpu = name.value.decode()

    def sample(self, trials: Integers, ranks: Integers, calls: Integers) -> Floats:
        seconds = np.zeros(len(trials))
        require(self.library.calibrate_sample, self.handle, trials, ranks, calls, len(trials), seconds)
        return seconds

    def time(self, trials: Integers, ranks: Integers, estimates: Floats) -> Floats:
        """The median of a few rounds, of which the first may also load kernels and grow the workspace."""
        calls = np.clip(SAMPLE_SECONDS / estimates, 1, MOST_CALLS).astype(np.int64)
        seconds: Floats = np.median([self.sample(trials, ranks, calls) for _ in range(ROUNDS)], axis=0)
        return seconds


def worth_timing(
    models: Models, trials: Integers, estimates: Floats, generator: np.random.Generator
) -> tuple[Integers, Integers]:
    """The indices of the plans to time, and the rank of each within its variant."""
    best = np.zeros(len(trials))
    for accuracy in CLASSES:
        serves = models.serves(trials, accuracy)
        best[serves] = np.maximum(best[serves], estimates[serves].min())
    chosen = [(int(index), 0) for index in np.flatnonzero(models.serves(trials, "fp32", baseline=True))]
    for variant in np.unique(trials[best > 0, VARIANT]):
        order = np.flatnonzero(trials[:, VARIANT] == variant)
        order = order[np.argsort(estimates[order])]
        near = order[: len(REACH)]
        plans = list(near[estimates[near] <= REACH[: len(near)] * best[near]])
        others = [index for index in order[len(plans) :] if estimates[index] < SHORT_SECONDS]
        if others and generator.random() < (PLAN_CHANCE if plans else VARIANT_CHANCE):
            plans.append(generator.choice(others) if plans else others[0])
        chosen += [(index, rank) for rank, index in enumerate(plans)]
    indices, ranks = np.array(chosen).T
    return indices, ranks


def collect(models: Models, path: Path, *, seed: int, seconds: float, most_problems: int, buffer_floats: int) -> int:
    """Returns the number of problems that it timed."""
    models.use(table.read(table.nearest(0)))  # Any table serves to learn what the GPU is.
    stopwatch = Stopwatch(models, buffer_floats)
    device = stopwatch.device
    models.use(table.read(table.nearest(device.compute_capability)))
    generator = np.random.default_rng(seed)
    deadline = time.monotonic() + seconds
    problems = shapes.draw(seed, buffer_floats // 2)
    count = failures = 0
    with path.open("w", buffering=1) as file:
        print(json.dumps({"gpu": stopwatch.gpu, "device": device.fields()}), file=file)
        while count < most_problems and time.monotonic() < deadline:
            problem = next(problems)
            trials = models.plans(device, problem)
            estimates = models.estimate(device, trials)
            indices, ranks = worth_timing(models, trials, estimates, generator)
            try:
                measured = stopwatch.time(trials[indices], ranks, estimates[indices])
            except CalibrationError as error:
                failures += 1
                if failures > MOST_FAILURES:
                    raise
                print(f"calibrate: skipped {problem}: {error}", file=sys.stderr)
                continue
            timings = [
                (models.names[trial[VARIANT]], trial[CHOICES].tolist(), round(1e6 * taken, 3))
                for trial, taken in zip(trials[indices], measured, strict=True)
            ]
            print(json.dumps({"problem": problem, "timings": timings}, separators=(",", ":")), file=file)
            count += 1
    return count
