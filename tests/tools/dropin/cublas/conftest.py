import json
import sys
from pathlib import Path

import pytest


@pytest.fixture
def program(run, build):
    """Runs Python code in mock_world's namespace, with the drop-in preloaded."""

    def run_code(code, *launcher, **variables):
        defaults = {
            "BUILD": build,
            "PYTHONPATH": Path(__file__).parent / "mocks",
            "LD_PRELOAD": build / "lib/libgemmdock_cublas.so",
            "GEMMDOCK_PLUGIN_PATH": build / "tests/support/fake_cuda/plugins",
        }
        return run(*launcher, sys.executable, "-BSc", f"from mock_world import *\n{code}", **(defaults | variables))

    return run_code


@pytest.fixture
def outcomes(program):
    """Evaluates each call in one silent process."""

    def evaluate(calls, **variables):
        process = program(f"import json; print(json.dumps([{', '.join(calls)}]))", **variables)
        assert process.stderr == ""
        return dict(zip(calls, json.loads(process.stdout), strict=True))

    return evaluate
