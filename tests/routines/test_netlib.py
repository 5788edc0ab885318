"""Netlib's level 3 testers, which Debian's libblas-test holds, as outside judges of the routines."""

import os
import re
from pathlib import Path

import pytest

INSTALLED = next((tester.parent for tester in Path("/usr/lib").glob("*/blas/xblat3s")), None)
TESTERS = Path(os.environ["NETLIB_TESTERS"]) if "NETLIB_TESTERS" in os.environ else INSTALLED
ROUTINES = {"s": ["SSYMM", "STRMM", "STRSM", "SSYRK", "SSYR2K"], "c": ["CGEMM", "CTRSM", "CHERK"]}


@pytest.fixture
def judge(run, need, build, tmp_path):
    """Returns the plugins that served the calls."""

    def run_tester(letter, sizes, block, **variables):
        need(TESTERS, "libblas-test")
        parameters = (TESTERS / f"{letter}blat3.in").read_text()
        parameters = re.sub(r"6( +NUMBER OF VALUES OF N)\n0 1 2 3 5 9", rf"{len(sizes.split())}\1\n{sizes}", parameters)
        parameters = re.sub(
            r"(?m)^(\w+ +)T PUT", lambda m: m[0] if m[1].strip() in ROUTINES[letter] else f"{m[1]}F PUT", parameters
        )
        process = run(
            TESTERS / f"xblat3{letter}",
            stdin=parameters,
            LD_LIBRARY_PATH=TESTERS,
            LD_PRELOAD=build / "tests/routines/libnetlib_adapter.so",
            GEMMDOCK_PLUGIN_PATH=build / "lib/gemmdock/plugins",
            NETLIB_BLOCK=block,
            **variables,
        )
        summary = (tmp_path / f"{letter}blat3.out").read_text()
        assert re.search(r"FOR N +" + sizes.replace(" ", " +"), summary)
        for routine in ROUTINES[letter]:
            assert f"{routine:6} PASSED THE TESTS OF ERROR-EXITS" in summary, summary
            assert f"{routine:6} PASSED THE COMPUTATIONAL TESTS" in summary, summary
        assert "*****" not in summary
        served = {plugin: int(count) for plugin, count in re.findall(r"served (\w+) (\d+)", process.stdout)}
        assert sum(served.values()) > 1000
        return set(served)

    return run_tester


@pytest.mark.parametrize("letter", "sc")
@pytest.mark.parametrize(("sizes", "block"), [("0 1 2 3 5 9", 2), ("1 17 65", 0)])
def test_on_the_cpu(judge, letter, sizes, block):
    assert judge(letter, sizes, block, GEMMDOCK_DEVICE="cpu") == {"cpu_simd", "host"}


@pytest.mark.gpu
@pytest.mark.parametrize("letter", "sc")
@pytest.mark.parametrize("plugin", ["auto", "hopper_split"])
def test_on_the_gpu(has_gpu, judge, letter, plugin):
    assert "cublas" not in judge(letter, "0 2 9 35", 16, GEMMDOCK_DEVICE="cuda", GEMMDOCK_PLUGIN=plugin)
