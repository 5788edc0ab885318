"""Timings from files, as arrays."""

import json
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from models import TRIAL_COLUMNS, CalibrationError, Device, Floats, Integers, Mask, Models

HELD_OUT_EVERY = 4


@dataclass
class Dataset:
    """The arrays have a row for each timing, in order of problem."""

    gpus: list[str]
    devices: list[Device]
    files: Integers
    problems: Integers
    trials: Integers
    seconds: Floats

    def where(self, rows: Mask) -> "Dataset":
        arrays = self.files[rows], self.problems[rows], self.trials[rows]
        return Dataset(self.gpus, self.devices, *arrays, self.seconds[rows])

    def split(self) -> tuple["Dataset", "Dataset"]:
        """The problems to fit, and those to hold out: by their sizes, so that each is on one side in every file."""
        sizes = self.trials[:, :4] @ [7919, 104729, 1299709, 15485863] % 1009
        return self.where(sizes % HELD_OUT_EVERY != 0), self.where(sizes % HELD_OUT_EVERY == 0)

    def estimate(self, models: Models) -> Floats:
        return np.concatenate(
            [models.estimate(device, self.trials[self.files == file]) for file, device in enumerate(self.devices)]
        )


def load(paths: list[Path], models: Models) -> Dataset:
    """Leaves out the timings of variants that are no longer built."""
    variants = {name: index for index, name in enumerate(models.names)}
    gpus, devices, rows, seconds = [], [], [], []
    problem = 0
    for file, path in enumerate(paths):
        try:
            header, *records = map(json.loads, path.read_text().splitlines())
            gpus.append(header["gpu"])
            devices.append(Device(**header["device"]))
            for record in records:
                problem += 1
                for name, choices, microseconds in record["timings"]:
                    if name in variants:
                        rows.append((file, problem, *record["problem"], variants[name], *choices))
                        seconds.append(1e-6 * microseconds)
        except (ValueError, KeyError, TypeError) as error:
            raise CalibrationError(f"{path} is not a file that `calibrate time` wrote: {error!r}") from error
    if len({device.compute_capability for device in devices}) > 1:
        raise CalibrationError(f"a table is for one architecture, but the timings are from {', '.join(gpus)}")
    columns = np.array(rows, np.int64).reshape(-1, 2 + TRIAL_COLUMNS)
    return Dataset(gpus, devices, columns[:, 0], columns[:, 1], columns[:, 2:], np.array(seconds))


class Groups:
    """Runs of equal keys. Each method gives every row its group's result."""

    def __init__(self, keys: Integers) -> None:
        is_first = np.diff(keys, prepend=-1) != 0
        self.starts = np.flatnonzero(is_first)
        self.index = np.cumsum(is_first) - 1

    def sum(self, values: Floats) -> Floats:
        sums: Floats = np.add.reduceat(values, self.starts)[self.index]
        return sums

    def least(self, values: Floats) -> Floats:
        least: Floats = np.fmin.reduceat(values, self.starts)[self.index]
        return least
