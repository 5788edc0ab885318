"""Each way to install gives a tree that does the main job, away from the checkout and the build folder."""

import json
import os
import re
import shutil
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

import pytest

EXAMPLE_OUTPUT = "58 64\n139 154\n"


@pytest.fixture(scope="module")
def prefix(build, tmp_path_factory):
    """An installed tree that has since been moved."""
    folder = tmp_path_factory.mktemp("install")
    subprocess.run(["cmake", "--install", build, "--prefix", folder / "first"], check=True, capture_output=True)
    return (folder / "first").rename(folder / "moved préfix")


@pytest.fixture
def expect_main_job(run, build):
    def expect(program, root):
        listing = json.loads(run(program, "plugins", "--json", PYTHONPATH="").stdout)
        assert listing["rejected"] == []
        assert all(os.path.realpath(plugin["path"]).startswith(str(root.resolve())) for plugin in listing["plugins"])
        options = ["--shape=96x80x64", "--device=cpu", "--plugin=cpu_simd", "--plugin=openblas", "--time=0.05"]
        report = run(program, "run", *options, "--json", PYTHONPATH="")
        rows = json.loads(report.stdout)["results"]
        assert [(row["plugin"], row["valid"]) for row in rows] == [("cpu_simd", True), ("openblas", True)]

        binaries = [*root.rglob("*.so"), *root.rglob("bin/gemmdock")]
        headers = run("readelf", "--dynamic", *[file for file in binaries if file.read_bytes()[:4] == b"\x7fELF"])
        assert str(build) not in "".join(line for line in headers.stdout.splitlines() if "PATH" in line)
        return {plugin["name"] for plugin in listing["plugins"]}

    return expect


def built_plugins(build):
    return {file.stem for file in (build / "lib/gemmdock/plugins").glob("*.so")}


def test_a_bare_system_gets_the_packages_that_the_manual_lists(source, run, tmp_path):
    for name, script in (("apt-get", 'echo "$@"'), ("sudo", 'exec "$@"')):
        (tmp_path / name).write_text(f"#!/bin/sh\n{script}\n")
        (tmp_path / name).chmod(0o755)
    (tmp_path / "env").symlink_to(shutil.which("env"))
    script = 'root=.; source "$0"; PATH=$PWD; install_build_dependencies'
    messages = run("bash", "-c", script, source / "scripts/dependencies.sh", CXX="").stderr
    installed = messages.split("--no-install-recommends")[1].split()
    listed = re.search(r"apt-get install (.*?)\ncmake", (source / "docs/install.md").read_text(), re.DOTALL)[1]
    assert installed == listed.replace("\\", "").split()
    assert "make" in installed  # CMake's default generator needs it.


def test_a_moved_prefix_works(prefix, build, expect_main_job):
    assert expect_main_job(prefix / "bin/gemmdock", prefix) == built_plugins(build)
    assert (prefix / "share/gemmdock/configs/shapes.csv").is_file()
    assert (prefix / "share/doc/gemmdock/LICENSE").is_file()
    assert [file.name for file in (prefix / "lib").iterdir() if not (build / "lib" / file.name).exists()] == []


def test_no_built_file_looks_for_libraries_in_the_working_folder(build, run):
    files = [build / "bin/gemmdock", *(build / "lib").rglob("*.so"), *(build / "python/gemmdock").glob("*.so")]
    paths = re.findall(r"PATH\).*\[(.*)\]", run("readelf", "--dynamic", *files).stdout)
    assert paths
    assert [path for path in paths if not all(entry.startswith(("/", "$ORIGIN")) for entry in path.split(":"))] == []


def test_exec_preloads_the_installed_blas(prefix, run):
    assert (
        f"{prefix}/lib/libgemmdock_blas.so"
        in run(prefix / "bin/gemmdock", "exec", "--", "cat", "/proc/self/maps").stdout
    )


def build_examples(run, prefix):
    run("cmake", "-S", prefix / "share/doc/gemmdock/examples", "-B", ".", f"-DCMAKE_PREFIX_PATH={prefix}", "-GNinja")
    run("cmake", "--build", ".")


def test_find_package_builds_the_examples(prefix, run):
    build_examples(run, prefix)
    assert run("./multiply_c").stdout == EXAMPLE_OUTPUT


@pytest.mark.gpu
def test_the_cuda_example_runs(prefix, run, has_gpu):
    build_examples(run, prefix)
    assert "0 wrong" in run("./multiply_cuda").stdout


def test_pkg_config_builds_the_c_example(prefix, source, run, need, tmp_path):
    need(shutil.which("pkg-config"), "pkg-config")
    # pkg-config cannot quote every character of a path.
    root = shutil.copytree(prefix, tmp_path / "plain", symlinks=True)
    shutil.copy(source / "examples/c/multiply.c", tmp_path / "my_program.c")
    (recipe,) = (line for line in (source / "docs/install.md").read_text().splitlines() if line.startswith("cc "))
    run("sh", "-c", recipe, PKG_CONFIG_PATH=root / "lib/pkgconfig")
    assert run("./a.out").stdout == EXAMPLE_OUTPUT


def pack(run, build, generator, folder, pattern):
    run("cpack", "--config", build / "CPackConfig.cmake", "-G", generator, "-B", folder)
    (package,) = folder.glob(pattern)
    return package


def test_the_tarball_works(build, run, expect_main_job, tmp_path):
    run("tar", "xf", pack(run, build, "TGZ", tmp_path / "packages", "*.tar.gz"))
    (root,) = tmp_path.glob("gemmdock-*")
    assert expect_main_job(root / "bin/gemmdock", root) == built_plugins(build)


def test_the_deb_works_and_names_its_dependencies(build, run, need, expect_main_job, tmp_path):
    need(shutil.which("dpkg-shlibdeps") and shutil.which("file"), "dpkg-dev and file")
    package = pack(run, build, "DEB", tmp_path / "packages", "*.deb")
    depends = run("dpkg-deb", "--field", package, "Depends").stdout
    assert all(name in depends for name in ("libopenblas0", "libyaml-cpp", "libstdc++6"))
    assert "cuda" not in depends
    run("dpkg-deb", "--extract", package, "root")
    assert expect_main_job(tmp_path / "root/usr/bin/gemmdock", tmp_path / "root") == built_plugins(build)


@pytest.fixture
def expect_working_package(run, need, source, expect_main_job, tmp_path):
    """Installs a requirement into a new environment, which sees this one's NumPy, and uses it."""
    need(find_spec("scikit_build_core") and find_spec("nanobind"), "scikit-build-core and nanobind")

    def expect(*requirement):
        environment = tmp_path / "environment"
        run(sys.executable, "-m", "venv", "--without-pip", environment)
        python = environment / "bin/python"
        (packages,) = environment.glob("lib/python*/site-packages")
        borrowed = {Path(find_spec(name).origin).parent.parent for name in ("numpy", "pip", "scikit_build_core")}
        (packages / "borrowed.pth").write_text("\n".join(map(str, borrowed)))

        run(python, "-m", "pip", "install", "--no-build-isolation", "--no-index", *requirement, PYTHONPATH="")
        assert "largest error" in run(python, source / "examples/python/multiply.py", PYTHONPATH="").stdout
        root = Path(run(python, "-c", "import gemmdock; print(gemmdock.prefix())", PYTHONPATH="").stdout.strip())
        assert root == packages / "gemmdock"
        assert (root / "py.typed").is_file()
        assert (root / "lib/cmake/gemmdock/gemmdock-config.cmake").is_file()
        return expect_main_job(environment / "bin/gemmdock", root)

    return expect


def test_the_wheel_works(run, source, build, expect_working_package, tmp_path):
    settings = [f"cmake.source-dir={source}/tests/tools/package/prebuilt", f"cmake.define.FINISHED_BUILD={build}"]
    options = ["--no-build-isolation", "--no-index", *(f"--config-settings={setting}" for setting in settings)]
    run(sys.executable, "-m", "pip", "wheel", *options, source)
    (wheel,) = tmp_path.glob("gemmdock-*.whl")
    assert expect_working_package(wheel) == built_plugins(build)


@pytest.mark.slow
def test_pip_builds_the_last_commit_from_a_git_url(source, expect_working_package):
    assert "cpu_simd" in expect_working_package(f"git+{source.as_uri()}")
