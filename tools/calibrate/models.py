"""The policies' cost models, as models.cpp offers them."""

import ctypes
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from shapes import Problem
from table import Table

Floats = NDArray[np.float64]
Integers = NDArray[np.int64]
Mask = NDArray[np.bool_]

# A trial is a row of integers, as the struct Trial: a problem, a variant, and the choices that name a plan.
PROBLEM, VARIANT, CHOICES, TRIAL_COLUMNS = slice(0, 7), 7, slice(8, 11), 11
CLASSES = {"fp32": 2, "strict": 1}
BASELINE_FLAG = 2


class CalibrationError(Exception):
    pass


class Device(ctypes.Structure):
    """gemmdock_device."""

    _fields_ = (
        *((name, ctypes.c_uint32) for name in ("size", "backend", "compute_capability", "multiprocessors")),
        *((name, ctypes.c_uint32) for name in ("shared_bytes_per_block", "shared_bytes_per_multiprocessor")),
        *((name, ctypes.c_uint32) for name in ("threads_per_multiprocessor", "cpu_threads", "capturing", "reserved")),
        *((name, ctypes.c_uint64) for name in ("l2_bytes", "workspace_cap")),
        *((name, ctypes.c_double) for name in ("clock_hz", "memory_bytes_per_second")),
        *((name, ctypes.c_double) for name in ("fp32_flops", "fp16_tensor_flops")),
    )

    def fields(self) -> dict[str, float]:
        return {field[0]: getattr(self, field[0]) for field in self._fields_}


def call(function: Any, result: Any, *arguments: Any) -> Any:
    """Calls a C function, with arrays and structs as pointers, and integers as 64 bits."""

    def convert(argument: Any) -> Any:
        if isinstance(argument, np.ndarray):
            return np.ascontiguousarray(argument).ctypes.data_as(ctypes.c_void_p)
        if isinstance(argument, Device):
            return ctypes.byref(argument)
        return ctypes.c_int64(argument) if isinstance(argument, int) else argument

    function.restype = result
    return function(*map(convert, arguments))


def require(function: Any, *arguments: Any) -> None:
    """Calls a C function that returns null or an error."""
    if error := call(function, ctypes.c_char_p, *arguments):
        raise CalibrationError(error.decode())


class Models:
    def __init__(self, build: Path) -> None:
        self.folder = build.resolve() / "calibrate"
        plugins = sorted(self.folder.glob("plugins/*.so"))
        if not plugins:
            raise CalibrationError(f"no plugins in {self.folder}: run `cmake --build {build} -t calibrate`")
        self.library = ctypes.CDLL(str(self.folder / "libcalibrate_models.so"))
        for plugin in plugins:
            require(self.library.calibrate_load, bytes(plugin))
        self.names: list[str] = []
        traits = []
        classes, flags = np.zeros(1, np.uint32), np.zeros(1, np.uint32)
        while name := call(self.library.calibrate_variant, ctypes.c_char_p, len(self.names), classes, flags):
            self.names.append(name.decode())
            traits.append((classes[0], flags[0]))
        self.classes, all_flags = np.array(traits).T
        self.is_baseline: Mask = all_flags & BASELINE_FLAG != 0

    def serves(self, trials: Integers, accuracy: str, *, baseline: bool = False) -> Mask:
        """Which trials are of our own variants in this class, or else of its baseline."""
        variants: Mask = (self.classes & CLASSES[accuracy] != 0) & (self.is_baseline == baseline)
        return variants[trials[:, VARIANT]]

    def use(self, table: Table) -> None:
        if not call(self.library.calibrate_set_costs, ctypes.c_bool, np.array([*table.values()], float), len(table)):
            raise CalibrationError("the table does not match the struct Costs that was built: build again")

    def plans(self, device: Device, problem: Problem) -> Integers:
        """A trial for each plan of each variant."""
        trials = np.zeros((4096, TRIAL_COLUMNS), np.int64)
        trials[0, PROBLEM] = problem
        count = call(self.library.calibrate_plans, ctypes.c_int64, device, trials[0].copy(), trials, len(trials))
        # Forcing a plan can change the panel that it was for, and then it is not offered.
        plans: Integers = trials[:count][~np.isnan(self.estimate(device, trials[:count]))]
        return plans

    def estimate(self, device: Device, trials: Integers) -> Floats:
        """In seconds; NaN for a plan that its policy does not offer."""
        seconds = np.zeros(len(trials))
        call(self.library.calibrate_estimate, None, device, trials, len(trials), seconds)
        return seconds
