"""Checks that includes point one way."""

import re
from pathlib import Path

# In each stack, a file may include only its own layer and those before it. The longest prefix of a path is its layer.
STACKS = [
    "kernels/ plugins/ tools/calibrate/",
    """kernels/ core/support/ core/problem/ core/cuda/ core/config/ core/registry/ core/select/ core/lower/
    core/calllog/ core/verify/ core/ core/execute/engine. core/api/ tools/dropin/common/ tools/dropin/
    tools/workbench/problems/ tools/workbench/io/ tools/workbench/ tools/workbench/conformance/ CLI/ tools/
    tools/calibrate/""",
]
ORDERS = [["core/include/", *stack.split()] for stack in STACKS]
INCLUDE = re.compile(r'\s*#\s*include\s*["<]([^">]+)')


def layer_of(path: str) -> str:
    """Empty for what has none: tests, examples, public headers by their installed names, and other libraries."""
    return max((layer for order in ORDERS for layer in order if path.startswith(layer)), key=len, default="")


def check(files: list[Path], root: Path) -> str:
    faults = []
    for file in [file for file in files if file.is_relative_to(root)]:
        name = file.relative_to(root).as_posix()
        own = layer_of(name)
        allowed = {"", *(layer for order in ORDERS if own in order for layer in order[: order.index(own) + 1])}
        for number, line in enumerate(file.read_text().splitlines() if own else [], 1):
            target = match[1] if (match := INCLUDE.match(line)) else ""
            if target.startswith(("..", "tests/")) or layer_of(target) not in allowed:
                faults.append(f"{name}:{number}: {own} may not include {target}; see docs/architecture.md")
    return "\n".join(faults)
