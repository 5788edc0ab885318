import pytest


@pytest.fixture
def preload(build, tmp_path):
    return {"LD_PRELOAD": build / "lib/libgemmdock_blas.so", "GEMMDOCK_LOG": tmp_path / "calls.csv"}
