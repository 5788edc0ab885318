"""Fixtures for the tests of the gemmdock program."""

import json

import pytest


@pytest.fixture
def gemmdock(run, build):
    """Runs the program on the CPU, unless the test names another device."""

    def run_program(*arguments, **options):
        return run(build / "bin/gemmdock", *arguments, **{"GEMMDOCK_DEVICE": "cpu"} | options)

    return run_program


@pytest.fixture
def report(gemmdock):
    """Returns the JSON that a command prints."""
    return lambda *arguments, **options: json.loads(gemmdock(*arguments, "--json", **options).stdout)


@pytest.fixture
def measure(report):
    """Returns the rows of a run that spends little time on timing."""
    return lambda *arguments, **options: report("run", *arguments, "--time=0", "--mode=warm", **options)["results"]


@pytest.fixture(scope="session")
def broken(build):
    return lambda variant: f"{build}/tests/tools/cli/broken.so/{variant}"


@pytest.fixture
def fake_gpu(build):
    """The environment in which the program finds a GPU whose memory is the host's."""
    folder = build / "tests/support/fake_cuda"
    if not (folder / "libcuda.so.1").exists():
        pytest.skip("needs the CUDA Toolkit")
    return {"LD_LIBRARY_PATH": folder, "GEMMDOCK_PLUGIN_PATH": folder / "plugins", "GEMMDOCK_DEVICE": "cuda"}


@pytest.fixture
def write(tmp_path):
    def write_file(name, content):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return name

    return write_file
