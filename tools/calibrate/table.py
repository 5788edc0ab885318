"""Reads and writes a table of constants, which is a C++ header."""

import re
import textwrap
from pathlib import Path

# "group.constant" to its value, in the order of the struct Costs.
Table = dict[str, float]

FOLDER = Path(__file__).resolve().parents[2] / "plugins/costs"
HEADER = """\
// Written by tools/calibrate from timings on: {gpus}. See docs/calibration.md.
#pragma once

#include "plugins/costs/costs.hpp"

// clang-format off
inline constexpr gemmdock::plugin::Costs kSm{capability}Costs{{
{groups}}};
// clang-format on
"""


def path_of(capability: int) -> Path:
    return FOLDER / f"sm_{capability}.hpp"


def nearest(capability: int) -> Path:
    return min(sorted(FOLDER.glob("sm_*.hpp")), key=lambda path: abs(int(path.stem[3:]) - capability))


def read(path: Path) -> Table:
    return {
        f"{group}.{name}": float(value)
        for group, body in re.findall(r"\.(\w+) = \{([^{}]*)\}", path.read_text())
        for name, value in re.findall(r"\.(\w+)\s*=\s*([^,\s]+)", body)
    }


def gpus_of(path: Path) -> list[str]:
    return [gpu for names in re.findall(r"timings on: (.*)\. See", path.read_text()) for gpu in names.split(", ")]


def group_of(name: str) -> str:
    return name.partition(".")[0]


def rounded(value: float) -> float:
    """Timings do not support a fourth digit."""
    return float(f"{value:.3g}")


def write(path: Path, table: Table, capability: int, gpus: list[str]) -> None:
    groups: dict[str, list[str]] = {}
    for key, value in table.items():
        group, name = key.split(".")
        groups.setdefault(group, []).append(f".{name}~=~{value:g}")  # No line may break at a "~".
    lines = [
        textwrap.fill(f"    .{group} = {{{', '.join(fields)}}}", 118, subsequent_indent=" " * 8, break_on_hyphens=False)
        for group, fields in groups.items()
    ]
    body = ",\n".join(lines).replace("~", " ")
    path.write_text(HEADER.format(gpus=", ".join(gpus), capability=capability, groups=body))
