"""The packages of `./dev package`, in conda environments that hold nothing of ours. All slow: they are built first."""

import json
import re
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

pytestmark = pytest.mark.slow

SYSTEM_LIBRARY = re.compile(r"(lib(c|m|dl|pthread|rt|gcc_s)|ld-linux-x86-64)\.so")
VALIDATE = [
    "run",
    "--shape=96x80x64",
    "--device=cpu",
    "--plugin=cpu_simd",
    "--plugin=openblas",
    "--time=0.05",
    "--json",
]


@pytest.fixture(scope="module")
def packages(source, build, need):
    need(shutil.which("micromamba"), "micromamba")
    command = ["env", f"GEMMDOCK_BUILD_DIR={build}", source / "dev", "package"]
    lines = subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout.splitlines()
    return {path.suffix: path for path in (Path(line.split(maxsplit=1)[1]) for line in lines)}


@pytest.fixture
def install(packages, run, tmp_path):
    """Makes a conda environment with the wheel, and returns a `run` that sees no other programs."""

    def create(*specifications):
        prefix = tmp_path / "conda"
        run("micromamba", "create", "-qy", "--override-channels", "-c", "conda-forge", "-p", prefix, *specifications)
        run(sys.executable, "-m", "pip", "--python", prefix / "bin/python", "install", "--no-index", packages[".whl"])
        return lambda *command, **options: run(*command, PATH=prefix / "bin", PYTHONPATH="", **options)

    return create


@pytest.fixture
def tree(packages, run, tmp_path):
    run("tar", "xf", packages[".gz"])
    (root,) = tmp_path.glob("gemmdock-*")
    return root


def validated(process):
    return [row["plugin"] for row in json.loads(process.stdout)["results"] if row["valid"]]


def test_the_wheel_is_small_and_needs_only_the_c_library(packages, source, run, tmp_path):
    wheel = packages[".whl"]
    assert wheel.name.endswith("-cp310-abi3-manylinux_2_28_x86_64.whl")
    assert wheel.stat().st_size < 50e6
    zipfile.ZipFile(wheel).extractall(tmp_path)
    files = {file: file.read_bytes() for file in tmp_path.rglob("*") if file.is_file()}
    assert [file for file, content in files.items() if f"{source}/".encode() in content] == []
    binaries = [file for file, content in files.items() if content.startswith(b"\x7fELF")]
    headers = run("readelf", "--dynamic", *binaries).stdout
    needed = set(re.findall(r"NEEDED.*\[(.*)\]", headers))
    assert {name for name in needed if not SYSTEM_LIBRARY.match(name)} == {"libgemmdock.so.1"}
    assert all(
        entry.startswith("$ORIGIN") for path in re.findall(r"PATH\).*\[(.*)\]", headers) for entry in path.split(":")
    )
    assert "OpenBLAS" in (tmp_path / "gemmdock/share/doc/gemmdock/licenses/scipy-openblas32/LICENSE.txt").read_text()


@pytest.mark.parametrize("version", ["3.10", "3.11", "3.12", "3.14"])
def test_one_wheel_serves_each_python(install, source, version):
    run = install(f"python={version}", "numpy")
    assert "largest error" in run("python", source / "examples/python/multiply.py").stdout
    process = run("gemmdock", *VALIDATE, LD_DEBUG="files")
    assert validated(process) == ["cpu_simd", "openblas"]
    assert "libgemmdock_openblas.so" in process.stderr
    assert not re.search(r"file=(libopenblas|libyaml-cpp|libfmt)", process.stderr)


@pytest.mark.parametrize("plugin", ["cpu_simd", "openblas"])
def test_the_drop_in_leaves_a_program_its_own_libraries(install, source, tmp_path, plugin):
    run = install("python=3.12", "numpy", "libblas=*=*openblas")
    (tmp_path / "config.yaml").write_text(f"select: [{{use: {plugin}}}]")
    client = source / "tests/tools/dropin/blas/numpy_client.py"
    options = ["--config=config.yaml", f"--plugin={plugin}", "--device=cpu", "--log=calls.csv"]
    process = run("gemmdock", "exec", *options, "--", "python", client, 600, "fork", LD_DEBUG="bindings")
    assert process.stdout == "parent right\nchild right\nparent right\n"
    assert f"{plugin}/" in (tmp_path / "calls.csv").read_text()
    # Whatever passes between the program's files and ours, other than through the C library.
    bindings = re.findall(r"binding file (\S+) \[\d+\] to (\S+) \[\d+\]: \w+ symbol `(\w+)'", process.stderr)
    crossing = {
        symbol
        for user, owner, symbol in bindings
        if ("/gemmdock/lib/" in user) != ("/gemmdock/lib/" in owner) and not SYSTEM_LIBRARY.match(Path(owner).name)
    }
    assert "cblas_sgemm" in crossing
    # The BLAS's names, our API's for the Python package, and a variable of the C library that a program holds itself.
    expected = re.compile(r"cblas_\w+|[a-z][a-z2]+_|dlsym|gemmdock_(?!openblas)\w+|stderr")
    assert {name for name in crossing if not expected.fullmatch(name)} == set()


def test_the_tarball_stands_alone(tree, run):
    assert validated(run(tree / "bin/gemmdock", *VALIDATE)) == ["cpu_simd", "openblas"]
    assert "nvidia" not in run("readelf", "--dynamic", tree / "bin/gemmdock").stdout  # Nothing outside its folder.


@pytest.mark.parametrize("driver", [12000, 12040, 13000])
def test_every_kernel_loads_on_a_simulated_driver(tree, build, run, need, driver):
    folder = build / "tests/support/fake_cuda"
    need((folder / "libcuda.so.1").exists(), "the CUDA Toolkit")
    process = run(tree / "bin/gemmdock", "doctor", "--json", LD_LIBRARY_PATH=folder, FAKE_CUDA_DRIVER_VERSION=driver)
    (kernels,) = (check for check in json.loads(process.stdout)["checks"] if check["name"] == "kernels")
    assert kernels["ok"]
    assert re.fullmatch(r"\d\d+ plugins load", kernels["detail"])
