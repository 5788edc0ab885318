"""Kernel files as people write them: bare, behind a launcher, in C or C++, and in Python."""

import importlib.util
import sys

import pytest

GPU = {"GEMMDOCK_DEVICE": "cuda"}
LOOPS = """
  for (int i = 0; i < M; ++i)
    for (int j = 0; j < N; ++j) {{
      float sum = 0;
      for (int p = 0; p < K; ++p) sum += A[i * K + p] * B[p * N + j];
      C[i * N + j] = {};
    }}
"""
PLAIN = "(const float* A, const float* B, float* C, int M, int N, int K)"
SCALED = "(int M, int N, int K, float alpha, const float* A, const float* B, float beta, float* C)"


def function(signature=PLAIN, result="sum", name="sgemm"):
    return f"void {name}{signature} {{{LOOPS.format(result)}}}\n"


@pytest.fixture(autouse=True)
def _own_cache(monkeypatch, tmp_path):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    monkeypatch.setenv("GEMMDOCK_PYTHON", sys.executable)


@pytest.fixture
def has_torch():
    if importlib.util.find_spec("torch") is None:
        pytest.skip("needs PyTorch")


def test_a_function_is_found_among_others_and_its_sizes_are_told_from_its_indices(gemmdock, write):
    swapped = function().translate(str.maketrans("NK", "KN")).replace("(const float* A", "(const float* /* { */ A")
    code = f'#define OPEN {{\nnamespace mine {{ static {swapped} }}\nint main() {{ return "}}"[1]; }}'
    process = gemmdock("run", "--plugin", write("my $file.cpp", code), "--shape=3x5x7", GEMMDOCK_DEVICE="auto")
    assert "mine::sgemm(A, B, C, M, K, N) computes C (M x K) from A (M x N) and B (N x K)" in process.stderr


def test_column_major_and_square_functions(measure, write):
    code = function().replace("i * K + p", "p * M + i").replace("p * N + j", "j * K + p")
    by_columns = write("columns.c", code.replace("i * N + j", "j * M + i"))
    assert measure("--plugin", by_columns, "--settings=layout=column", "--shape=3x5x7")[0]["valid"]
    square = write("square.c", "#define M N\n#define K N\n" + function("(float* A, float* B, float* C, int N)"))
    rows = measure("--plugin", square, "--shape=5", "--shape=5x5x4", status=2)
    assert [row["status"] for row in rows] == ["ok", "declined"]


def test_a_build_is_kept_until_the_file_or_a_header_changes(measure, write, tmp_path):
    kernel = write("a folder/k.c", '#include "scale.h"\n' + function(result="SCALE * sum"))
    for scale, status, libraries in ((1, 0, 1), (1, 0, 1), (2, 1, 2)):
        write("a folder/scale.h", f"#define SCALE {scale}\n")
        measure("--plugin", kernel, "--shape=4", status=status)
        assert len(list(tmp_path.glob("cache/gemmdock/kernels/*/*.so"))) == libraries


def test_a_file_that_reads_c_is_timed_but_not_valid_unless_it_says_so(measure, report, write, broken):
    kernel = write("k.c", function(SCALED, "alpha * sum + beta * C[i * N + j]"))
    (row,) = measure("--plugin", kernel, "--shape=9", status=1)
    assert (row["valid"], row["seconds"] > 0, "reads_c=true" in row["cause"]) == (False, True, True)
    compare = ("compare", "openblas", kernel, "--shape=9", "--time=0")
    assert report(*compare, status=1)["results"][0]["speedup"] > 0
    assert report(*compare, "--settings=reads_c=true")["results"][0]["valid"]

    (result,) = report("check", kernel, "--quick", status=1)["results"]
    (failure,) = result["failures"]
    assert failure["cases"] == result["failed"] > 10
    (declared,) = report("check", kernel, "--quick", "--settings=reads_c=true")["results"]
    assert declared["passed"] == result["passed"] + result["failed"]
    assert report("check", kernel, "--only=offsets", "--settings=reads_c=true")["results"][0]["passed"] == 3

    adds = write("adds.c", function(result="sum + C[i * N + j]"))
    for wrong in (adds, broken("reads_c")):
        (row,) = measure("--plugin", wrong, "--shape=9", "--settings=reads_c=true", status=1)
        assert row["seconds"] is None


def test_check_names_a_fault_once_and_goes_on_to_the_other_groups(report, broken):
    options = ("--quick", "--only=results,alignment")
    (nan,) = report("check", broken("one_nan"), *options, status=1)["results"]
    assert [failure["cases"] for failure in nan["failures"]] == [5 + 5]
    (crashes,) = report("check", broken("crashes"), *options, status=1)["results"]
    assert (crashes["failed"], len(crashes["failures"])) == (3, 1)


def test_bad_files_get_a_message_that_names_the_fault(gemmdock, write):
    for code, settings, message in (
        (function(result="oops"), "", "k.c:6:"),
        (function() + function(name="other"), "", "could be other(A, B, C, M, N, K) or sgemm(A, B, C, M, N, K)"),
        (function(), "entry=sgem", 'did you mean "sgemm"'),
        ("void f(float* x, float* y, float* z, int p, int q, int r) {}", "", "of f(x, y, z, p, q, r) by their names"),
        (function().replace("float* C", "double* C"), "", "parameter 3 of sgemm is double*"),
        ("int main() {}", "", "no function takes three matrices"),
        (function(), "reads_c=maybe", '--settings: unknown value "maybe"'),
        (function(), "require=1>2", "1>2 does not hold"),
    ):
        assert message in gemmdock("run", "--plugin", write("k.c", code), "--settings", settings + " ", status=2).stderr
    assert "compiler no-cc" in gemmdock("run", "--plugin", write("k.c", function()), status=3, CC="no-cc").stderr


def test_a_missing_python_or_pytorch_is_named(gemmdock, write, tmp_path):
    run = ("run", "--plugin", write("k.py", ""))
    assert "no-python is missing" in gemmdock(*run, status=3, GEMMDOCK_PYTHON="no-python").stderr
    write("site/torch.py", "raise ImportError('absent')")
    assert "needs PyTorch" in gemmdock(*run, status=3, PYTHONPATH=tmp_path / "site").stderr
    write("site/torch.py", "")
    for code, message in (("\ndef matmul(a, b:", 'k.py", line 2'), ("def mine(a, b): ...", '"entry=NAME" from: mine')):
        write("k.py", code)
        assert message in gemmdock(*run, status=2, PYTHONPATH=tmp_path / "site").stderr


def test_a_python_file_that_hangs_while_it_is_imported_is_ended(gemmdock, write, tmp_path):
    write("site/torch.py", "import time\ntime.sleep(0.5)")
    run = ("run", "--plugin", write("k.py", "print('reached', flush=True)\nwhile True: ..."), "--timeout=0.3")
    message = gemmdock(*run, status=2, PYTHONPATH=tmp_path / "site").stderr
    assert ("reached" in message, "k.py: importing it timed out after 0.3 s" in message) == (True, True)


def test_a_bare_template_is_swept_under_constraints(gemmdock, write, fake_gpu):
    signature = SCALED.replace("int N", "size_t N")
    code = f"""#include <float.h>
#include <vector>
template <typename T, const int BM, int BN, int UNUSED = 0>
__global__ void __launch_bounds__(BM * BN) mine{signature} {{
  static_assert(BM != 4, "too few");
  *C = FLT_MAX;
}}
int main() {{ std::vector<float> c; mine<float, 8, 8><<<1, 1>>>(); }}"""
    settings = "block=BM,BN -DBM=4,8,64 -DBN=8,32 require=BM*BN<=1024,BM%2==0"
    process = gemmdock("explain", "--plugin", write("k.cuh", code), "--settings", settings, "--shape=64", **fake_gpu)
    assert "mineIfLi64ELi8ELi0E" in process.stdout
    (line,) = [line for line in process.stderr.splitlines() if "left out" in line or "error" in line]
    assert "3 of 6 combinations: BM64_BN32 (BM*BN<=1024 does not hold); BM4_BN8 and 1 more (error: static" in line

    for code in ('extern "C" __global__ void k', "typedef __half T; __global__ void k"):
        kernel = "#include <cuda_fp16.h>\n" + code + PLAIN.replace("float", "T" if "T" in code else "__half", 1) + "{}"
        process = gemmdock("run", "--plugin", write("k.cu", kernel), "--settings=block=8", status=2, **fake_gpu)
        assert "the matrix A is a float*" in process.stderr


def test_a_launcher_builds_with_nvcc(report, source, fake_gpu):
    (choice,) = report("explain", "--plugin", source / "examples/kernels/launcher.cu", "--shape=8", **fake_gpu)[
        "results"
    ]
    assert choice["plan"] == ["callback"]


def test_a_missing_nvcc_is_named_and_a_bare_kernel_needs_none(gemmdock, source, fake_gpu):
    explain, variables = ("explain", "--shape=8", "--plugin"), fake_gpu | {"NVCC": "no-nvcc"}
    message = gemmdock(*explain, source / "examples/kernels/launcher.cu", status=3, **variables).stderr
    assert "launcher.cu has a launcher, which needs nvcc, but no-nvcc is missing: install the CUDA Toolkit" in message
    gemmdock(*explain, source / "examples/kernels/launcher.cu", "--settings=block=32,8", **variables)


def test_a_function_that_hangs_costs_one_row(measure, write):
    # In its first call, in a later one, and while its library is opened.
    hang = "  static int calls;\n  while (HANG == 0 || (HANG == 1 && calls > 3)) pause();\n  ++calls;\n  for (int i"
    code = "#include <unistd.h>\n__attribute__((constructor)) static void start(void) { while (HANG == 2) pause(); }\n"
    kernel = write("k.c", code + function().replace("  for (int i", hang, 1))
    rows = measure(f"--plugin={kernel}/*", "--settings=-DHANG=0,1,2,3", "--shape=4", "--timeout=0.3", status=1)
    assert [("timed out" in (row["cause"] or ""), row["valid"]) for row in rows] == 3 * [(True, False)] + [
        (False, True)
    ]


def test_a_launcher_that_hangs_on_the_host_costs_one_row(measure, write, fake_gpu):
    code = f"#include <unistd.h>\n__global__ void k() {{}}\nvoid solve{PLAIN} {{ pause(); k<<<1, 1>>>(); }}"
    hangs, good = measure(
        f"--plugin={write('k.cu', code)},emulated/lean", "--shape=4", "--timeout=0.3", status=1, **fake_gpu
    )
    assert ("timed out" in hangs["cause"], hangs["seconds"], good["valid"]) == (True, None, True)


@pytest.mark.gpu
@pytest.mark.usefixtures("has_gpu")
def test_a_launcher_whose_kernel_never_ends_costs_one_row(measure, write):
    code = f"""__global__ void k(volatile const float* a) {{ while (*a == *a) {{}} }}
void solve{PLAIN} {{ k<<<1, 1>>>(A); cudaDeviceSynchronize(); }}"""
    hangs, good = measure(f"--plugin={write('k.cu', code)},tiled", "--shape=64", "--timeout=2", status=1, **GPU)
    assert ("timed out" in hangs["cause"], hangs["seconds"], good["valid"]) == (True, None, True)


def causes_of(result):
    return " ".join(failure["cause"] for failure in result["failures"])


@pytest.mark.gpu
@pytest.mark.usefixtures("has_gpu")
def test_check_names_each_fault_of_a_launcher(report, source):
    causes = ["", "writes NaN", "writes zero", "writes nothing", "changes A or B", "writes outside C", "unwritten"]
    causes += ["reads C", "TF32", "every 32nd", "bit for bit", "A x I differs", "ILLEGAL_ADDRESS"]
    settings = "--settings=-DFAULT=" + ",".join(map(str, range(len(causes))))
    check = ("check", source / "tests/tools/cli/kernels/faulty_launcher.cu", settings, "--quick")
    results = report(*check, "--only=results,strict,repeatability", status=1, **GPU)["results"]
    for cause, result in zip(causes, results, strict=True):
        assert (result["conforms"], cause in causes_of(result)) == (not cause, True), result


@pytest.mark.gpu
@pytest.mark.usefixtures("has_gpu")
def test_a_launcher_takes_as_long_as_its_kernel(report, source, write):
    launcher = source / "examples/kernels/launcher.cu"
    bare = write("bare.cu", "// gemmdock: block=32,8\n" + launcher.read_text())
    (result,) = report("compare", bare, launcher, "--shape=64", "--time=0.1", **GPU)["results"]
    assert result["speedup"] == pytest.approx(1, abs=0.1)


@pytest.mark.gpu
@pytest.mark.usefixtures("has_gpu", "has_torch")
def test_a_triton_kernel_is_timed_without_its_compilation(measure, source):
    (row,) = measure("--plugin", source / "examples/kernels/triton_matmul.py", "--shape=512", **GPU)
    assert row["floor_seconds"] < row["seconds"] < 1e-3


@pytest.mark.gpu
@pytest.mark.usefixtures("has_gpu", "has_torch")
@pytest.mark.parametrize(
    ("entry", "cause"),
    {
        "matmul": "",
        "one_nan": "writes NaN",
        "zeros_for_tiny": "writes zero",
        "does_nothing": "writes nothing",
        "previous_result": "previous result",
        "changes_a": "changes A or B",
        "skips_last_row": "unwritten",
        "rounds_to_tf32": "TF32",
        "every_32nd_column": "every 32nd",
        "unrepeatable": "bit for bit",
        "inexact_copy": "A x I differs",
        "returns_doubles": "not a float32 tensor",
        "crashes": "Segmentation fault",
    }.items(),
)
def test_check_names_each_fault_in_python(report, source, entry, cause):
    check = ("check", source / "tests/tools/cli/kernels/faulty.py", f"--settings=entry={entry}", "--quick")
    groups = "--only=" + ("repeatability" if entry == "crashes" else "results,strict,repeatability")
    (result,) = report(*check, groups, status=1 if cause else 0, **GPU)["results"]
    assert cause in causes_of(result)
