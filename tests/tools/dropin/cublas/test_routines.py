"""Who takes a call of a routine other than SGEMM, over a mock cuBLAS and the fake driver."""

import csv

# The arguments before the sizes, and what the log must make of them: transa, routine, type, uplo, side and diag.
CALLS = {
    "Cgemm_v2": ("2, 0", "C,gemm,complex64,,,"),
    "Cgemm3m": ("1, 2", "T,gemm,complex64,,,"),
    "Ssyrk_v2": ("1, 2", "T,syrk,float32,upper,,"),
    "Cherk_v2": ("0, 2", "C,herk,complex64,lower,,"),
    "Ssyrkx": ("0, 1", "T,syrkx,float32,lower,,"),
    "Ssyr2k_v2": ("1, 0", "N,syr2k,float32,upper,,"),
    "Ssymm_v2": ("1, 0", "N,symm,float32,lower,right,"),
    "Strmm_v2": ("0, 1, 0, 0", "N,trmm,float32,upper,left,nonunit"),
    "Strsm_v2": ("1, 0, 0, 0", "N,trsm,float32,lower,right,nonunit"),
    "Ctrsm_v2": ("0, 0, 2, 1", "C,trsm,complex64,lower,left,unit"),
}


def calls_with(more):
    return [
        f"routine('{name}{suffix}', {choices}, {more})"
        for name, (choices, _) in CALLS.items()
        for suffix in ("", "_64")
    ]


def logged(tmp_path):
    return list(csv.DictReader((tmp_path / "log.csv").read_text().splitlines()))


def test_each_is_served_and_logged(outcomes, tmp_path):
    assert set(outcomes(calls_with("order=3"), GEMMDOCK_LOG="log.csv", GEMMDOCK_PLUGIN="emulated/lean").values()) == {
        "gemmdock"
    }
    rows = logged(tmp_path)
    assert len(rows) == 2 * len(CALLS)
    for row in rows:
        cells = ",".join(row[key] for key in ("transa", "routine", "type", "uplo", "side", "diag"))
        assert (cells, row["m"], row["k"]) == (CALLS[row["function"][6:].removesuffix("_64")][1], "3", "3")


def test_what_is_invalid_or_not_fp32_reaches_cublas_unchanged(outcomes, tmp_path):
    invalid = ["routine('Ssyrk_v2', 2, 0)", "routine('Cherk_v2', 0, 1)", "routine('Cgemm_v2', 3, 0)"]
    invalid += ["routine('Strsm_v2', 2, 0, 0, 0)", "routine('Strsm_v2', 0, 0, 0, -1)", *calls_with("leading=1")]
    calls = [*invalid, *calls_with("math_mode=3"), *calls_with("order=-1"), *calls_with("order=0")]
    assert set(outcomes(calls, GEMMDOCK_LOG="log.csv").values()) == {"cublas"}
    reasons = [row["reason"] for row in logged(tmp_path) for _ in range(int(row["count"]))]
    assert sorted(reasons) == ["TF32 was asked for"] * 2 * len(CALLS) + ["invalid arguments"] * len(invalid)


def test_a_call_with_no_gain_is_forwarded(outcomes, tmp_path):
    calls = calls_with("order=2")
    assert set(outcomes(calls, GEMMDOCK_LOG="log.csv").values()) == {"cublas"}
    assert {row["reason"] for row in logged(tmp_path)} == {"no gain expected"}


def test_a_rule_can_leave_a_routine_to_cublas(outcomes, build, tmp_path):
    (tmp_path / "rule.yaml").write_text("select: [{when: {m: {min: 2048}, k: {min: 2048}}, use: cublas}]")
    calls = [f"large_routine('Strsm_v2', 0, 0, 0, 0, order={order})" for order in (2047, 2048)]
    found = outcomes(calls, GEMMDOCK_CONFIG="rule.yaml", GEMMDOCK_PLUGIN_PATH=build / "lib/gemmdock/plugins")
    assert list(found.values()) == ["gemmdock", "cublas"]


def test_a_call_that_lacked_memory_is_tried_again_only_later(program, build):
    code = """
limit = lambda mebibytes: driver._ZN8gemmdock4fake18limit_device_bytesEm(ctypes.c_uint64(mebibytes << 20))
multiply = lambda: large_routine("Cgemm_v2", 0, 0, order=1024)
limit(200), print(multiply()), limit(4096), print(*[multiply() for _ in range(65)])
"""
    process = program(code, GEMMDOCK_PLUGIN_PATH=build / "lib/gemmdock/plugins")
    assert process.stdout.split() == ["cublas"] * 64 + ["gemmdock"] * 2


def test_verify_sees_the_wrong_results_of_kernels_that_do_nothing(program):
    process = program(
        "ctypes.c_int.in_dll(cublas, 'mock_status').value = 0; routine('Ssyrk_v2', 0, 0, order=3)",
        GEMMDOCK_VERIFY=1,
        GEMMDOCK_PLUGIN="emulated/lean",
    )
    assert "1 calls checked against FP64, 1 over the fp32 bound" in process.stderr
    assert "at ssyrk 3x3x3" in process.stderr
