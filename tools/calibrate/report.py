"""What a table costs on some timings."""

import numpy as np
from dataset import Dataset, Groups
from models import CLASSES, PROBLEM, VARIANT, Floats, Mask, Models
from shapes import Problem
from table import Table

NOISE = 1.05


def lowest(estimates: Floats, groups: Groups) -> Mask:
    """One row of each group, unless all its estimates are NaN."""
    is_lowest = estimates == groups.least(estimates)
    order = np.where(is_lowest, np.arange(len(estimates)), np.inf)
    first: Mask = is_lowest & (order == groups.least(order))
    return first


def excess(ratios: Floats) -> float:
    """How far their geometric mean is above 1."""
    return float(np.expm1(np.log(ratios).mean()))


def untimed_share(models: Models, data: Dataset, estimates: Floats) -> float:
    """Of the problems, those for which the host would choose a plan that was not timed."""
    groups = Groups(data.problems)
    timed = groups.least(np.where(models.serves(data.trials, "fp32"), estimates, np.nan))
    count = 0
    for row in groups.starts:
        device = data.devices[data.files[row]]
        plans = models.plans(device, Problem(*data.trials[row, PROBLEM]))
        count += models.estimate(device, plans[models.serves(plans, "fp32")]).min() < timed[row]
    return count / len(groups.starts)


def measure(models: Models, data: Dataset, table: Table) -> dict[str, float]:
    """Shares, for which lower is better. A choice is the lowest estimate among the plans that were timed."""
    models.use(table)
    estimates, seconds = data.estimate(models), data.seconds
    problems = Groups(data.problems)
    variants = Groups(data.problems * len(models.names) + data.trials[:, VARIANT])
    is_planned = lowest(estimates, variants)
    figures = {}
    for accuracy in CLASSES:
        serves = models.serves(data.trials, accuracy)
        chosen = lowest(np.where(serves, estimates, np.nan), problems)
        for rival, rows in (("variant", serves & is_planned), ("plan", serves)):
            best = problems.least(np.where(rows, seconds, np.nan))
            figures[f"{accuracy}: time over the best {rival}"] = excess(seconds[chosen] / best[chosen])
        figures[f"{accuracy}: mean error of the estimate"] = float(np.abs(np.log(estimates / seconds))[chosen].mean())
        is_baseline = models.serves(data.trials, accuracy, baseline=True)
        if is_baseline.any():
            is_served = (estimates < problems.least(np.where(is_baseline, estimates, np.nan)))[chosen]
            gains = (problems.least(np.where(is_baseline, seconds, np.nan)) / seconds)[chosen]
            figures[f"{accuracy}: served at a loss of over 5%"] = float(np.mean(is_served & (gains < 1 / NOISE)))
            figures[f"{accuracy}: time forgone by forwarding"] = excess(np.where(is_served, 1, np.fmax(gains, 1)))
    figures["fp32: choices that were not timed"] = untimed_share(models, data, estimates)
    return figures


def comparison(models: Models, parts: dict[str, Dataset], tables: dict[str, Table]) -> str:
    columns = {
        f"{part}, {name}": measure(models, data, table)
        for part, data in parts.items()
        for name, table in tables.items()
    }
    rows = {"": [f"{heading:>18}" for heading in columns]}
    rows["problems"] = [f"{len(np.unique(data.problems)):18}" for data in parts.values() for _ in tables]
    for figure in next(iter(columns.values())):
        rows[figure] = [f"{column[figure]:18.2%}" for column in columns.values()]
    return "\n".join(f"{label:42}{''.join(cells)}" for label, cells in rows.items())
