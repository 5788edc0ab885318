"""Why a kernel is slow, and which level of the ladder cures it."""

import shutil

import pytest

GPU = {"GEMMDOCK_DEVICE": "cuda"}
RUN = ("--plugin=emulated/lean", "--shape=8", "--profile")
METRICS = {
    "kernel": "Kernel Name",
    "gpu": "CC",
    "sectors": "l1tex__t_sectors_pipe_lsu_mem_global_op_ld.sum",
    "requests": "l1tex__t_requests_pipe_lsu_mem_global_op_ld.sum",
    "sector_use": "smsp__sass_average_data_bytes_per_sector_mem_global_op_ld.pct",
    "wavefronts": "l1tex__data_pipe_lsu_wavefronts_mem_shared.sum",
    "conflicts": "l1tex__data_bank_conflicts_pipe_lsu_mem_shared.sum",
    "copy_conflicts": "l1tex__data_bank_conflicts_pipe_lsu_mem_shared_op_ldgsts.sum",
    "copies": "smsp__inst_executed_op_ldgsts.sum",
    "fp32": "sm__pipe_fma_cycles_active.avg.pct_of_peak_sustained_elapsed",
    "tensor": "sm__pipe_tensor_cycles_active.avg.pct_of_peak_sustained_elapsed",
    "tensor_cycles": "sm__pipe_tensor_cycles_active.sum",
    "tensor_instructions": "sm__inst_executed_pipe_tensor.sum",
} | {name: f"smsp__average_warps_issue_stalled_{name}_per_issue_active.ratio" for name in ("barrier", "wait")}


@pytest.fixture
def fake_ncu(write, tmp_path, fake_gpu):
    """Returns the environment in which ncu prints this text."""

    def install(text):
        ncu = tmp_path / write("bin/ncu", f"#!/bin/sh\necho '{text}'")
        ncu.chmod(0o755)
        return fake_gpu | {"PATH": ncu.parent}

    return install


def table(**counters):
    rows = (["ID", *map(METRICS.get, counters)], [""] * (1 + len(counters)), [0, *counters.values()])
    return "\n".join(",".join(f'"{field}"' for field in row) for row in rows)


def test_a_profile_reaches_the_text_the_json_and_the_report(gemmdock, measure, tmp_path, fake_ncu):
    variables = fake_ncu(table(kernel="k<1, 2>", sectors="16,500", requests="1,000", sector_use=12.5))
    (row,) = measure(*RUN, "--html=r.html", **variables)
    assert (row["profile"]["sectors_per_request"], row["profile"]["ladder_level"]) == (16.5, "coalesced")
    assert "k&#60;1, 2&#62;" in (tmp_path / "r.html").read_text()
    assert "lean: uncoalesced global loads" in gemmdock("run", *RUN, "--time=0", **variables).stdout
    assert "no permission" in gemmdock("run", *RUN, "--time=0", **fake_ncu("ERR_NVGPUCTRPERM")).stderr


@pytest.mark.parametrize(
    ("counters", "level"),
    [
        ({"fp32": 60, "wait": 1}, "async_copy"),
        ({"fp32": 60, "wait": 1, "copies": 9}, "warp_tiled"),
        ({"fp32": 75, "wait": 1, "copies": 9}, "tf32_mma"),
        ({"tensor": 40, "tensor_cycles": 6, "conflicts": 33, "copy_conflicts": 33}, "tma_wgmma"),
        ({"tensor": 40, "tensor_cycles": 6, "conflicts": 50, "copy_conflicts": 10}, "register_blocked"),
        ({"tensor": 40, "tensor_cycles": 6, "barrier": 1, "gpu": "8.0"}, None),
        ({"tensor": 55, "tensor_cycles": 64, "barrier": 1}, "warp_specialized"),
        ({"tensor": 60, "tensor_cycles": 64, "wait": 1}, None),
    ],
)
def test_a_profile_names_the_level_that_the_kernel_lacks(measure, fake_ncu, counters, level):
    usual = {"kernel": "k", "gpu": "9.0", "wavefronts": 100, "tensor_instructions": 1}
    (row,) = measure(*RUN, **fake_ncu(table(**usual | counters)))
    assert row["profile"]["ladder_level"] == level


@pytest.mark.gpu
@pytest.mark.usefixtures("has_gpu")
def test_the_profile_names_the_cause(measure, source):
    if shutil.which("ncu") is None:
        pytest.skip("needs Nsight Compute")
    plugins = f"--plugin=naive,{source}/tests/tools/cli/kernels/bank_conflicts.cu"
    naive, conflicts = (row["profile"]["cause"] for row in measure(plugins, "--shape=1024", "--profile", **GPU))
    assert (naive, conflicts) == ("uncoalesced global loads", "bank conflicts in shared memory")
