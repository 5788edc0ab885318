"""libgemmdock_cublas.so over a mock cuBLAS and the fake driver."""

import csv
import re
import shutil
import subprocess
from concurrent.futures import ThreadPoolExecutor

import pytest

ENTRIES = [
    f"cublas{name}{suffix}"
    for name in (
        "Sgemm_v2",
        "SgemmEx",
        "SgemmBatched",
        "SgemmStridedBatched",
        "GemmEx",
        "GemmBatchedEx",
        "GemmStridedBatchedEx",
    )
    for suffix in ("", "_64")
]


def read_log(path):
    return list(csv.DictReader(path.read_text().splitlines()))


def test_fp32_calls_are_served(outcomes):
    calls = [f"gemm('{entry}')" for entry in ENTRIES] + [
        "gemm(pointer_mode=1)",
        "gemm(math_mode=16)",
        "gemm('cublasGemmEx', compute=FLOAT32, algorithm=99)",
        *(f"gemm('cublasGemmEx', algorithm={algorithm})" for algorithm in (0, 23, 100, 115)),
        "matmul(epilogue=2, first_of_a=math.nan)",
        *(f"matmul(epilogue={epilogue})" for epilogue in (1, 2, 4, 6, 32, 36)),
        "matmul(beta=2)",
        "matmul(separate_c=True)",
        "matmul(a_order=1)",
        "matmul(d_order=1)",
    ]
    assert outcomes(calls) == dict.fromkeys(calls, "gemmdock")


def test_all_else_reaches_cublas_unchanged_and_the_log_says_why(outcomes, tmp_path):
    reasons = {f"gemm('{entry}', math_mode=3)": "TF32 was asked for" for entry in ENTRIES} | {
        "gemm(math_mode=1)": "another math mode",
        "gemm(m=1)": "no gain expected",
        "gemm(lda=1)": "invalid arguments",
        "gemm(transa=3)": "invalid arguments",
        "gemm(handle=0)": "invalid arguments",
        "gemm(alpha=0)": "invalid arguments",
        "gemm(alpha=floats([0]))": "no product",
        "gemm('cublasGemmEx', a_type=FLOAT16)": "not FP32",
        "gemm('cublasGemmEx', compute=77)": "TF32 was asked for",
        "gemm('cublasGemmEx', algorithm=24)": "an algorithm was named",
        "matmul(data=FLOAT16)": "not FP32",
        "matmul(attributes={0: 77})": "TF32 was asked for",
        "matmul(attributes={2: 2})": "alpha is a vector",
        "matmul(attributes={3: 1})": "invalid arguments",
        "matmul(attributes={17: 8})": "another option",
        "matmul(epilogue=164)": "another epilogue",
        "matmul(epilogue=4, attributes={26: FLOAT16})": "not FP32",
        "matmul(beta=1, separate_c=True)": "C differs from D",
    }
    calls = [*reasons, "gemm(m=1 )", "gemm(n=0)", "gemm('cublasSgemmStridedBatched', batch=0)", "matmul(nested=True)"]
    assert outcomes(calls) == dict.fromkeys(calls, "cublas")
    assert outcomes(list(reasons), GEMMDOCK_LOG="log.csv") == dict.fromkeys(reasons, "cublas")
    logged = [row["reason"] for row in read_log(tmp_path / "log.csv") for _ in range(int(row["count"]))]
    assert sorted(logged) == sorted(reasons.values())


@pytest.mark.parametrize("switch", ["GEMMDOCK_DISABLE", "NVIDIA_TF32_OVERRIDE", "GEMMDOCK_DISABLE_DLSYM"])
def test_a_switch_forwards(outcomes, switch):
    assert outcomes(["gemm()"], **{switch: 0}) == {"gemm()": "gemmdock"}
    assert set(outcomes(["gemm()", "matmul()"], **{switch: 1}).values()) == {"cublas"}


def test_calls_for_tf32_are_fp32_calls_when_it_is_turned_off(outcomes):
    calls = ["gemm(math_mode=3)", "gemm('cublasGemmEx', compute=77)", "matmul(attributes={0: 77})"]
    assert set(outcomes(calls, NVIDIA_TF32_OVERRIDE=0).values()) == {"gemmdock"}


@pytest.mark.parametrize(("major", "server"), [(9, "gemmdock"), (10, "cublas")])
def test_cublas_keeps_the_calls_that_it_can_emulate(outcomes, major, server):
    assert outcomes(["gemm()"], CUBLAS_EMULATE_SINGLE_PRECISION=1, FAKE_CUDA_CAPABILITY_MAJOR=major) == {
        "gemm()": server
    }


def test_a_named_algorithm_counts_before_ampere(program, tmp_path):
    program("gemm('cublasGemmEx', algorithm=5)", FAKE_CUDA_CAPABILITY_MAJOR=7, GEMMDOCK_LOG="log.csv")
    assert [row["reason"] for row in read_log(tmp_path / "log.csv")] == ["an algorithm was named"]


def test_a_call_declined_on_one_gpu_is_offered_again_on_another(program):
    code = """
def driver_calls():
    calls_of = driver._ZN8gemmdock4fake8calls_ofEPKc
    before = calls_of(b"cuStreamIsCapturing")
    assert gemm(m=1) == "cublas"
    return calls_of(b"cuStreamIsCapturing") - before
assert driver_calls() > 0 and driver_calls() == 0
use_gpu(1)
assert driver_calls() > 0 and driver_calls() == 0
"""
    program(code)


def test_a_look_up_reaches_the_cublas_that_it_would_have_found(program):
    code = """
assert not hasattr(ctypes.CDLL(None), "cublasSgemm_v2")  # No cuBLAS is in the global scope yet.
assert gemm() == "gemmdock"
old, new = load("client_12.so"), load("client_13.so")
def status(client, scope, version):
    return client.client_multiply_by_look_up(ctypes.c_void_p(scope), words(version, 3, 0))
assert (status(old, None, 12), status(new, None, 13)) == (112, 113)
assert status(old, cublas._handle, 13) == 113
ctypes.CDLL("libcublas.so.12", mode=os.RTLD_GLOBAL)
assert status(new, None, 12) == gemm(source=ctypes.CDLL(None)) == 112
"""
    program(code)


def test_each_library_reaches_the_cublas_that_it_links(program):
    code = """
for version in (13, 12):
    client, c = load(f"client_{version}.so"), floats([0] * 4)
    assert client.client_sees_its_dependencies()
    assert client.client_multiply(words(version, 3, 0), 2, floats([2] * 4), floats([3] * 4), c) == 100 + version
    assert client.client_multiply(words(version, 0, 0), 2, floats([2] * 4), floats([3] * 4), c) == 0 and c[3] == 12
assert gemm() == "gemmdock"
assert gemm(source=load("libcublas.so.12")) == 112  # It refuses the other version's handle.
assert not hasattr(driver, "cublasSgemm_v2")
"""
    program(code)


def test_it_works_when_opened_by_the_program(outcomes, build):
    source = f"source=ctypes.CDLL('{build}/lib/libgemmdock_cublas.so')"
    assert list(outcomes([f"gemm({source})", f"gemm(m=1, {source})"], LD_PRELOAD="").values()) == ["gemmdock", "cublas"]


def test_a_program_that_never_multiplies_loads_nothing_more(run, build):
    process = run("cat", "/proc/self/maps", LD_PRELOAD=build / "lib/libgemmdock_cublas.so", GEMMDOCK_CONFIG="missing")
    assert process.stderr == ""
    assert "libgemmdock_cublas.so" in process.stdout
    assert not re.search(r"libgemmdock\.so|libcuda|libstdc\+\+", process.stdout)


def test_a_bad_installation_warns_once_and_forwards(program, build, tmp_path):
    (tmp_path / "bad.yaml").write_text("acuracy: fp32")
    for name in ("libgemmdock_cublas.so", "libgemmdock.so.1"):
        shutil.copy(build / "lib" / name, tmp_path)
    for variables, cause in [
        ({"GEMMDOCK_CONFIG": "bad.yaml"}, 'bad.yaml:1: unknown key "acuracy"'),
        ({"LD_PRELOAD": tmp_path / "libgemmdock_cublas.so", "GEMMDOCK_PLUGIN_PATH": ""}, "no GPU plugin"),
    ]:
        process = program("assert gemm() == gemm() == matmul() == 'cublas'", **variables)
        assert len(process.stderr.splitlines()) == 1
        assert cause in process.stderr


@pytest.mark.parametrize(
    ("variables", "cause"),
    [
        ({"FAKE_CUDA_DRIVER_VERSION": 11080}, "the NVIDIA driver supports CUDA 11.8, but"),
        ({"FAKE_CUDA_REFUSES_IMAGES": 1}, "cannot be loaded on this sm_90 GPU"),
        ({"FAKE_CUDA_CAPABILITY_MAJOR": 7}, "built for another GPU"),
    ],
)
def test_when_no_kernel_loads_it_says_so_once_and_in_the_log(program, tmp_path, variables, cause):
    code = "assert gemm(m=1) == gemm() == gemm() == matmul() == 'cublas'"
    (message,) = program(code, GEMMDOCK_LOG="log.csv", **variables).stderr.splitlines()
    assert "no kernel can load" in message
    assert cause in message
    assert {row["reason"] for row in read_log(tmp_path / "log.csv")} == {"no kernel can load"}


@pytest.fixture
def summary(program, build):
    """The summary's lines with single spaces. Any time between two events is 1 ms."""

    def summarize(code, **variables):
        process = program(code, build / "bin/gemmdock", "exec", "--summary", "--", LD_PRELOAD="", **variables)
        return [" ".join(line.split()) for line in process.stderr.splitlines()]

    return summarize


@pytest.mark.parametrize("log", ["0", "log.csv"])
def test_the_summary_adds_up_the_processes_however_they_end(summary, tmp_path, log):
    code = """
import subprocess, sys
assert [gemm() for _ in range(10)] == ["gemmdock"] * 10
gemm(m=1), gemm(m=1), gemm(math_mode=3)
if os.fork() == 0:
    gemm(math_mode=3)
    sys.exit()
os.wait()
subprocess.run([sys.executable, "-BSc", "from mock_world import *; gemm(); gemm(); os._exit(0)"], check=True)
assert driver._ZN8gemmdock4fake7misusesEv() == 0
"""
    lines = summary(code, GEMMDOCK_LOG=log)[1:]
    label, milliseconds = lines.pop(12).removesuffix(" ms").split(": ")
    assert label == "GPU time lost (an estimate, against a model of cuBLAS)"
    assert 11.88 < float(milliseconds) < 11.99  # 12 x (1 ms - its launch of a few microseconds, which is fitted)
    assert lines == [
        "gemmdock summary",
        "products calls arithmetic share",
        "served 12 576 FLOP 80.0%",
        "forwarded 4 144 FLOP 20.0%",
        "TF32 was asked for 2 96 FLOP 13.3%",
        "no gain expected 2 48 FLOP 6.7%",
        "",
        "heaviest shapes calls arithmetic GPU time each in all served by",
        "2x3x4,TN 12 576 FLOP 1.00 ms 12.00 ms emulated/hungry",
        "2x3x4,TN 2 96 FLOP - - cublas (TF32 was asked for)",
        "1x3x4,TN 2 48 FLOP 1.00 ms 2.00 ms cublas (no gain expected)",
        "",
        "Recomputed by the range guard: 16.7%, by the sampled calls",
        "Peak workspace of a call: 1 MiB",
    ]
    if log != "0":
        assert {row["recomputed_share"] for row in read_log(tmp_path / log) if not row["reason"]} == {"0.167"}


@pytest.mark.parametrize(
    ("call", "advice"),
    [("gemm(math_mode=3)", "NVIDIA_TF32_OVERRIDE=0"), ("matmul(data=FLOAT16)", "another element type")],
)
def test_the_summary_says_why_nothing_was_served(summary, call, advice):
    verdict, cause = summary(call)[-2:]
    assert verdict == "gemmdock served no call."
    assert advice in cause


def test_the_summary_samples_few_calls_and_none_in_a_capture_or_after_a_reset(summary):
    code = """
def records():
    return driver._ZN8gemmdock4fake8calls_ofEPKc(b"cuEventRecord")
def forward():
    assert gemm(m=1) == "cublas"
forward()
driver.cuStreamBeginCapture_v2(None, 0)
forward(), forward()
assert records() == 0
driver.cuStreamEndCapture(None, ctypes.byref(ctypes.c_void_p()))
for _ in range(300):
    forward()
assert records() == 3 * 8, records()
driver._ZN8gemmdock4fake12reset_deviceEv()
"""
    assert "forwarded 303 7.27 kFLOP 100.0%" in summary(code)


def test_a_failure_half_way_is_repeated_by_cublas_only_if_c_was_no_input(program):
    process = program("assert (gemm(k=13, beta=0), gemm(k=13, beta=2), gemm()) == ('cublas', 13, 'gemmdock')")
    assert len(process.stderr.splitlines()) == 1


def test_many_processes_share_one_log(program, tmp_path):
    code = """
import sys
gemm(), gemm(), gemm(math_mode=2)
os.chdir("/")
if os.fork() == 0:
    sys.exit()
os.wait()
"""
    with ThreadPoolExecutor(6) as pool:
        list(pool.map(lambda _: program(code, GEMMDOCK_LOG="log.csv"), range(6)))
    rows = (tmp_path / "log.csv").read_text().splitlines()
    assert rows[0].startswith("transa,transb,m,n,k,batch,count,")
    pedantic = "T,N,2,3,4,1,1,cublasSgemm_v2,emulated/lean,,0.167,1"
    assert rows[1:] == ["T,N,2,3,4,1,2,cublasSgemm_v2,emulated/hungry,,0.167,1", pedantic] * 6


def test_the_log_never_spoils_another_file_or_the_program(program, tmp_path):
    (tmp_path / "data.csv").write_text("precious")
    for target in ("data.csv", "missing/log.csv"):
        assert "cannot write the log" in program("assert gemm() == 'gemmdock'", GEMMDOCK_LOG=target).stderr
    assert (tmp_path / "data.csv").read_text() == "precious"


def test_verify_measures_both_sides_and_keeps_our_result(program):
    code = """
for library in (cublas, lt):
    ctypes.c_int.in_dll(library, "mock_status").value = 0
assert {gemm() for _ in range(5)} == {"gemmdock"}
assert gemm("cublasGemmStridedBatchedEx", pointer_mode=1) == matmul(epilogue=6) == "gemmdock"
"""
    report = program(code, GEMMDOCK_VERIFY=1).stderr
    assert "4 calls checked against FP64, 0 over the fp32 bound" in report
    ours, mocks = re.search(r"worst error (\S+)u, beside cuBLAS's (\S+)u", report).groups()
    assert float(ours) == 0
    assert float(mocks) > 1e6  # The mock computes nothing.


def test_only_the_public_symbols_are_exported(build):
    def exported(name):
        table = subprocess.check_output(["nm", "-D", "--defined-only", "-j", build / "lib" / name], text=True)
        return set(table.split())

    others = [f"Cgemm{method}{form}" for method in ("", "3m") for form in ("Ex", "Batched", "StridedBatched")]
    others += [
        "Cgemm3m",
        "Ssyrkx",
        *(f"{name}_v2" for name in ("Cgemm", "Ssyrk", "Cherk", "Ssyr2k", "Ssymm", "Strmm", "Strsm", "Ctrsm")),
    ]
    routines = [f"cublas{name}{suffix}" for name in others for suffix in ("", "_64")]
    assert exported("libgemmdock_cublas.so") == {*ENTRIES, *routines, "cublasLtMatmul", "dlsym"}
    declared = re.findall(r"GEMMDOCK_API .*?(gemmdock_\w+)\(", (build / "include/gemmdock/gemmdock.h").read_text())
    assert exported("libgemmdock.so") == {"GEMMDOCK_1", *(f"{name}@@GEMMDOCK_1" for name in declared)}


def test_the_libraries_and_plugins_need_only_the_c_librarys_files(build):
    allowed = r"lib(c|m|dl|rt|pthread|gcc_s)\.so\.\d|ld-linux.*"
    plugins = list(build.glob("lib/gemmdock/plugins/*.so"))
    assert len(plugins) > 10
    for library in [*build.glob("lib/*.so"), *plugins]:
        needed = re.findall(r"NEEDED +(\S+)", subprocess.check_output(["objdump", "-p", library], text=True))
        assert [name for name in needed if not re.fullmatch(allowed, name)] == [], library
    for plugin in plugins:
        table = subprocess.check_output(["nm", "-D", "--defined-only", "-j", plugin], text=True)
        assert table.split() == ["gemmdock_plugin_entry"], plugin
