"""`gemmdock doctor`."""

import shutil

import pytest


@pytest.fixture
def doctor(report):
    return lambda *arguments, **options: {
        check["name"]: check for check in report("doctor", *arguments, **options)["checks"]
    }


def failures(checks):
    """Without those that depend on what this machine has installed."""
    return {name for name, check in checks.items() if not check["ok"]} - {"cublas", "nvcc", "profiler"}


def test_a_sound_machine_passes(doctor, fake_gpu):
    checks = doctor(**fake_gpu)
    assert (
        " ".join(checks) == "settings driver gpu plugins kernels cublas openblas nvcc profiler gpu_product cpu_product"
    )
    assert failures(checks) == set()
    assert "sm_90" in checks["gpu"]["detail"]
    assert "is right with emulated/" in checks["gpu_product"]["detail"]


@pytest.mark.parametrize(
    ("variables", "failing", "cause"),
    [
        ({"FAKE_CUDA_DRIVER_VERSION": 11080}, "driver gpu kernels gpu_product", "supports CUDA 11.8, but the kernels"),
        ({"FAKE_CUDA_FAILING_CALL": 0}, "driver gpu kernels gpu_product", "cannot start"),
        ({"FAKE_CUDA_REFUSES_IMAGES": 1}, "kernels gpu_product", "cannot be loaded"),
        ({"FAKE_CUDA_CAPABILITY_MAJOR": 7}, "kernels", "no plugin has kernels for sm_70"),
        ({"GEMMDOCK_PLUGIN_PATH": ""}, "gpu_product", "is right. Mend"),  # The fake GPU's kernels do nothing.
    ],
)
def test_a_fault_of_the_gpu_is_named_and_the_cpu_is_enough(doctor, fake_gpu, variables, failing, cause):
    checks = doctor(**fake_gpu | variables)
    assert set(failing.split()) <= failures(checks) <= {*failing.split(), "gpu_product"}
    assert cause in checks[failing.split()[0]]["detail"]


def test_a_plugin_that_crashes_or_is_damaged_is_reported(doctor, write, build, tmp_path):
    shutil.copy(build / "tests/tools/cli/broken.so", tmp_path)
    write("damaged.so", "no library")
    config = write("c.yaml", "select: [{use: broken/crashes}]")
    checks = doctor("--plugin-folder=.", "--config", config, status=3, CUDA_VISIBLE_DEVICES="")
    assert "damaged.so" in checks["plugins"]["detail"]
    assert "crash" in checks["cpu_product"]["detail"]


def test_a_bad_config_is_a_failed_check(doctor, write):
    checks = doctor(status=2, GEMMDOCK_CONFIG=write("c.yaml", "acuracy: fp32"))
    assert 'c.yaml:1: unknown key "acuracy"' in checks["settings"]["detail"]
    assert checks["cpu_product"]["ok"]


def test_the_program_alone_says_that_it_cannot_multiply(run, build, tmp_path):
    (tmp_path / "bin").mkdir()
    lines = run(shutil.copy(build / "bin/gemmdock", tmp_path / "bin"), "doctor", status=3).stdout.splitlines()
    (plugins,) = (line for line in lines if line.split()[1] == "plugins")
    assert plugins.startswith("FAIL")
    assert "reinstall" in plugins
