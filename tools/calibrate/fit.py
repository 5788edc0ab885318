"""Fits a table to timings, by damped Gauss-Newton steps in the logarithms of its constants.

The loss has three terms: the time lost by choosing the lowest estimate, the error of each estimate, and the distance
from the first table, which holds a constant still where the timings say little about it.
"""

from collections.abc import Collection

import numpy as np
import table
from dataset import Dataset, Groups
from models import CLASSES, VARIANT, Floats, Models
from table import Table

# The choice is made smooth: a plan's chance falls by a factor of e with each such share that its estimate rises.
SOFTNESS = 0.03
ERROR_WEIGHT = 1.5
OUTLIER = 0.05  # An error counts as its square up to about here, and then linearly.
# A baseline's estimate that is too high makes the drop-in serve a call at a loss. One too low only forgoes a gain.
BASELINE_TOO_LOW_WEIGHT = 0.05
LONG_CALL_SECONDS = 20e-6  # Such a loss weighs more in a longer call.
DISTANCE_WEIGHT = 0.2  # Against the sum of the other terms over all problems.
NUDGE = 0.01


class Loss:
    """Of the logarithms of the estimates."""

    def __init__(self, models: Models, data: Dataset) -> None:
        self.measured = np.log(data.seconds)
        self.is_baseline = models.is_baseline[data.trials[:, VARIANT]]
        self.stakes = 1 + data.seconds / LONG_CALL_SECONDS
        self.contests = []
        for accuracy in CLASSES:
            rows = np.flatnonzero(models.serves(data.trials, accuracy))
            groups = Groups(data.problems[rows])
            self.contests.append((rows, groups, self.measured[rows] - groups.least(self.measured[rows])))
        # The errors that matter most are those of the plans that come near to winning.
        nearness = np.where(self.is_baseline, 1, 0.02)
        for rows, _, regrets in self.contests:
            nearness[rows] = np.maximum(nearness[rows], np.exp(-3 * regrets))
        self.weights = ERROR_WEIGHT * nearness / Groups(data.problems).sum(nearness)

    def weights_at(self, errors: Floats) -> Floats:
        return self.weights * np.where(self.is_baseline, np.where(errors < 0, BASELINE_TOO_LOW_WEIGHT, self.stakes), 1)

    @staticmethod
    def chances(estimates: Floats, groups: Groups) -> Floats:
        odds = np.exp((groups.least(estimates) - estimates) / SOFTNESS)
        return odds / groups.sum(odds)

    def value(self, estimates: Floats) -> float:
        errors = estimates - self.measured
        lost = sum(self.chances(estimates[rows], groups) @ regrets for rows, groups, regrets in self.contests)
        return float(lost + self.weights_at(errors) @ (np.hypot(errors, OUTLIER) - OUTLIER))

    def derivatives(self, estimates: Floats, jacobian: Floats) -> tuple[Floats, Floats]:
        """The gradient, and a positive stand-in for the Hessian."""
        errors = estimates - self.measured
        gradient = jacobian.T @ (self.weights_at(errors) * errors / np.hypot(errors, OUTLIER))
        # A step must not overshoot into the steep side of a baseline's loss.
        hessian = jacobian.T * (self.weights_at(errors + OUTLIER) / np.hypot(errors, OUTLIER)) @ jacobian
        for rows, groups, regrets in self.contests:
            chances = self.chances(estimates[rows], groups)
            excess = chances * (regrets - groups.sum(chances * regrets))
            slopes = (jacobian[rows] - groups.sum(chances[:, None] * jacobian[rows])) / SOFTNESS
            gradient -= slopes.T @ excess
            hessian += slopes.T * np.abs(excess) / 2 @ slopes
        return gradient, hessian


class Fit:
    def __init__(self, models: Models, data: Dataset, first: Table, groups: Collection[str] = ()) -> None:
        """Given any `groups`, it holds the constants of all others."""
        models.use(first)
        self.models, self.first = models, first
        self.data = data.where(~np.isnan(data.estimate(models)))  # A policy may no longer offer a plan.
        self.loss = Loss(models, self.data)
        self.names = [name for name in first if first[name] > 0 and (not groups or table.group_of(name) in groups)]
        self.origin = np.log([first[name] for name in self.names])
        self.limits = np.array([0 if "share" in name else np.inf for name in self.names])  # No share passes 1.

        # Most constants belong to one plugin, and so the others' estimates need not be made again.
        sample = self.data.where(np.arange(len(self.data.seconds)) % 7 == 0)
        before = self.estimates(self.origin, sample)
        self.reach = []
        for nudge in NUDGE * np.eye(len(self.names)):
            moved = sample.trials[self.estimates(self.origin + nudge, sample) != before, VARIANT]
            self.reach.append(np.isin(self.data.trials[:, VARIANT], moved))

    def table_at(self, point: Floats) -> Table:
        return self.first | dict(zip(self.names, np.exp(point).tolist(), strict=True))

    def estimates(self, point: Floats, data: Dataset) -> Floats:
        """A Stream-K plan can come and go with the constants. While it is gone, its estimate is taken as right."""
        self.models.use(self.table_at(point))
        seconds = data.estimate(self.models)
        return np.log(np.where(np.isnan(seconds), data.seconds, seconds))

    def value(self, point: Floats, estimates: Floats) -> float:
        return self.loss.value(estimates) + DISTANCE_WEIGHT * float(np.sum((point - self.origin) ** 2)) / 2

    def jacobian(self, point: Floats, estimates: Floats) -> Floats:
        jacobian = np.zeros((len(estimates), len(point)))
        for column, (nudge, rows) in enumerate(zip(NUDGE * np.eye(len(point)), self.reach, strict=True)):
            jacobian[rows, column] = self.estimates(point + nudge, self.data.where(rows)) - estimates[rows]
        jacobian[np.abs(jacobian) > 3 * NUDGE] = 0  # Such a jump is a change of plan, and not a slope.
        return jacobian / NUDGE

    def run(self, steps: int) -> Table:
        point = self.origin
        estimates = self.estimates(point, self.data)
        for _ in range(steps):
            gradient, hessian = self.loss.derivatives(estimates, self.jacobian(point, estimates))
            gradient += DISTANCE_WEIGHT * (point - self.origin)
            hessian += DISTANCE_WEIGHT * np.eye(len(point))
            is_stuck = (point >= self.limits) & (gradient < 0)
            for damping in (0, 1, 10, 100, 1000):
                step = np.linalg.solve(hessian + np.diag(damping + 1e9 * is_stuck), -gradient)
                trial = np.minimum(point + np.clip(step, -0.7, 0.7), self.limits)
                trial_estimates = self.estimates(trial, self.data)
                if self.value(trial, trial_estimates) < self.value(point, estimates):
                    point, estimates = trial, trial_estimates
                    break
            else:
                break
        return {name: table.rounded(value) for name, value in self.table_at(point).items()}
