"""The program on a real GPU."""

import shutil
import subprocess

import pytest

pytestmark = [pytest.mark.gpu, pytest.mark.usefixtures("has_gpu")]

GPU = {"GEMMDOCK_DEVICE": "cuda"}


@pytest.fixture
def has_hopper(report):
    return any(device.get("compute_capability") == "9.0" for device in report("devices")["devices"])


@pytest.fixture
def needs_hopper(has_hopper):
    if not has_hopper:
        pytest.skip("needs a Hopper GPU")


def test_every_variant_conforms(report):
    results = report("check", "all", **GPU)["results"]
    assert [result for result in results if not result["conforms"]] == []
    assert sum(result["passed"] > 0 for result in results) >= 10


def test_cublas_keeps_the_promises_of_every_routine(report):
    (result,) = report("check", "cublas/fp32", "--only=complex,routines,solves", **GPU)["results"]
    assert result["passed"] > 400


def test_no_variant_touches_memory_outside_its_operands(build):
    if shutil.which("compute-sanitizer") is None:
        pytest.skip("needs compute-sanitizer")
    check = ["check", "all", "--device=cuda", "--quick", "--only=results,alignment", "--exact-buffers", "--in-process"]
    command = ["compute-sanitizer", "--report-api-errors=no", build / "bin/gemmdock", *check]
    process = subprocess.run(command, capture_output=True, text=True, check=False)
    if "Device not supported" in process.stdout:
        pytest.skip("compute-sanitizer does not support this device")
    assert process.returncode == 0, process.stdout + process.stderr
    assert "ERROR SUMMARY: 0 errors" in process.stdout


@pytest.mark.parametrize("mode", ["cold", "warm", "graph"])
def test_timing_stays_above_the_floor(report, mode):
    shapes = ["--shape=64", "--shape=2048", "--shape=8192x8x8192"]
    rows = report("run", *shapes, "--plugin=auto,cublas", "--mode", mode, "--time=0.01", "--details", **GPU)["results"]
    assert all(row["valid"] and row["seconds"] > row["floor_seconds"] for row in rows)
    assert 0 < rows[0]["kernels"][0]["occupancy"] <= 1


def test_a_bare_kernel_is_checked_and_tuned(report, source):
    tiled = source / "examples/kernels/tiled.cu"
    assert [result["passed"] > 30 for result in report("check", tiled, "--quick", **GPU)["results"]] == [True] * 3
    (result,) = report("tune", "--plugin", tiled, "--shape=300x200x100", "--time=0.01", **GPU)["results"]
    assert result["winner"].startswith(f"{tiled}/TILE")


def test_a_fault_on_the_device_costs_one_row(measure, source):
    plugins = [f"--plugin={source}/tests/tools/cli/kernels/faulty.cu/FAULT{fault}" for fault in (1, 2, 3, 0)]
    illegal, endless, reads_c, good = measure("--shape=64", *plugins, "--timeout=3", status=1, **GPU)
    assert "ILLEGAL_ADDRESS" in illegal["cause"]
    assert "timed out" in endless["cause"]
    assert "reads C" in reads_c["cause"]
    assert good["valid"]


def test_work_on_another_stream_is_flagged(measure, build):
    rows = measure("--shape=16", "--shape=2048", "--plugin", build / "tests/tools/cli/other_stream.so", status=1, **GPU)
    assert ["another stream" in row["cause"] for row in rows] == [True, True]


def test_every_tier_is_right_across_tiles_and_epilogues(measure, has_hopper):
    plugins = "ampere_split"
    if has_hopper:
        plugins += ",hopper_split/pair,hopper_split/single,hopper_fused,hopper_fused/shallow_128x128"
    shapes = [
        "700x600x2300,beta=1",
        "1500x1280x900,NT",  # Its tiles' slices meet within the launch.
        "1300x2001x72,bias=row",
        "652x520x200,bias=row,activation=relu",
        "644x520x200x3,TN,beta=-1,bias=column,activation=relu",
        "901x901x400,NT,same_operand=true,beta=1,bias=row",
        "512x512x300,TN,same_operand=true,offset_b=4",
    ]
    arguments = [f"--shape={shape}" for shape in shapes]
    rows = measure(*arguments, "--data=ordinary,hard", f"--plugin={plugins}", "--validate=whole", **GPU)
    assert {row["status"] for row in rows if not row["vendor"]} == {"ok"}


@pytest.mark.usefixtures("needs_hopper")
def test_fused_plans_of_several_launches_are_right(measure):
    """A last wave that is cut finer, and operands that are aligned or packed first."""
    shapes = [
        "1536x1536x1100,TN,bias=row",
        "2048x2048x1100,NT,same_operand=true,beta=1",
        "1023x1025x2051,NT",
        "701x701x1003,TN,same_operand=true",
        "701x699x1003,TT,beta=-1,bias=column,activation=relu",
        "260x260x901x5,TN,stride_b=0",
        "6000x250x1001,NT,beta=1",
        "250x6001x1000,TN,bias=row",
    ]
    data = "--data=normal,outliers,spread8,small_among_large,decaying,non_finite"
    run = (*(f"--shape={shape}" for shape in shapes), data, "--plugin=hopper_fused/128x128", "--details")
    rows = [row for row in measure(*run, "--validate=whole", **GPU) if not row["vendor"]]
    assert [row["status"] for row in rows] == ["ok"] * 48
    assert {"fused_align", "fused_pack"} <= {kernel["name"] for row in rows for kernel in row["kernels"]}


@pytest.mark.usefixtures("needs_hopper")
def test_tma_takes_batches_whose_matrices_interleave(measure):
    """Attention's heads and sliding windows have a stride below the leading dimension."""
    shapes = [
        "256x256x64x12,TN,lda=768,stride_a=64,ldb=768,stride_b=64",
        "256x128x64x12,ldc=3072,stride_c=256",
        "64x256x256x12,lda=768,stride_a=64,ldc=768,stride_c=64",
        "132x96x200x8,stride_a=4",
    ]
    arguments = [f"--shape={shape}" for shape in shapes]
    plugins = "--plugin=hopper_fused,hopper_fused/shallow_128x128,hopper_split"
    rows = measure(*arguments, "--data=normal,decaying", plugins, "--validate=whole", **GPU)
    assert [row["status"] for row in rows if not row["vendor"]] == ["ok"] * 24


@pytest.mark.usefixtures("needs_hopper")
def test_lines_packed_beside_the_product_are_right(measure):
    """Each family meets the workspace that the one before it left."""
    arguments = ["--shape=2601x2300x330,NT,beta=1", "--shape=2300x2600x200,TN", "--validate=quick"]
    rows = measure(*arguments, "--data=ordinary,hard", "--plugin=hopper_split/pair,hopper_split/single", **GPU)
    assert {row["status"] for row in rows if not row["vendor"]} == {"ok"}


@pytest.mark.usefixtures("needs_hopper")
def test_tensor_maps_follow_each_call_s_addresses_and_layout(measure, report):
    """Cold mode gives each call other buffers, and a graph must keep its own copy of the maps."""
    shapes = [
        "260x131x200,beta=1",
        "260x131x200,beta=1,lda=272,offset_b=4",
        "131x260x200x3,TN,stride_b=0,bias=row,activation=relu",
        "260x260x36,TN,same_operand=true",
        "1x1x1,lda=4,ldb=4",
    ]
    run = ("run", "--plugin=tma_wgmma,warp_specialized", "--data=integers,non_finite", "--validate=whole", "--time=0")
    for mode in ("cold", "graph"):
        rows = report(*run, f"--mode={mode}", *(f"--shape={shape}" for shape in shapes), **GPU)["results"]
        assert [row["status"] for row in rows if not row["vendor"]] == ["ok"] * 20
    (row,) = measure("--plugin=tma_wgmma", "--shape=64,lda=65", status=2, **GPU)
    assert "16 bytes" in row["cause"]
