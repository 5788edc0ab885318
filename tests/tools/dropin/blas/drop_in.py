"""Shared by the tests of the BLAS drop-in."""

import csv
from collections import Counter


def logged(path, column="served_by"):
    """Counts the calls by a column's value, or by plugin."""
    counts = Counter()
    with path.open() as log:
        for row in csv.DictReader(log):
            counts[row[column].split("/")[0]] += int(row["count"])
    return counts
