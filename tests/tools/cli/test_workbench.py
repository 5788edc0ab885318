"""gemmdock check, compare, tune and new, bare kernels, and the report."""

import html
import json
import os
import re
import shlex
import shutil
import subprocess
import xml.etree.ElementTree as ET

import pytest

SIGNATURE = "(const float* A, const float* B, float* C, int M, int N, int K, "
SIGNATURE += "int lda, int ldb, int ldc, float alpha, float beta)"


def test_the_cpu_plugins_conform(report):
    results = report("check", "all", "--quick", "--random=100")["results"]
    assert all(result["conforms"] for result in results)
    assert max(result["passed"] for result in results) > 190


def test_check_names_each_fault(report, broken):
    causes = {
        "one_nan": "writes NaN",
        "zeros_for_tiny": "writes zero",
        "does_nothing": "writes nothing",
        "previous_result": "returns its previous result",
        "changes_a": "changes A or B",
        "writes_past_c": "writes outside C",
        "writes_padding": "writes outside C",
        "skips_last_row": "the last row, every column",
        "reads_c": "reads C although beta is 0",
        "rounds_to_tf32": "TF32",
        "every_32nd_column": "every row, every 32nd column from 31",
        "unrepeatable": "claims to repeat bit for bit",
        "inexact_copy": "A x I differs from A",
        "crashes": "Segmentation fault",
        "good": None,
        "honest_tf32": None,
    }
    groups = "--only=results,alignment,strict,repeatability"
    for name, result in zip(
        causes, report("check", *map(broken, causes), "--quick", groups, status=1)["results"], strict=True
    ):
        found = " ".join(failure["cause"] for failure in result["failures"])
        assert result["conforms"] == (causes[name] is None), result
        assert (causes[name] or "") in found


def test_check_holds_a_plugin_to_the_fp32_promise_and_to_wide_offsets(report, broken):
    (sums,) = report("check", broken("one_level_sums"), "--only=accuracy", "--quick", status=1)["results"]
    assert "promise of the fp32 class" in sums["failures"][0]["cause"]
    good, wraps = report("check", broken("good"), broken("wraps_offsets"), "--only=offsets", status=1)["results"]
    assert good["passed"] == 8
    assert "offsets in A pass 2^31" in wraps["failures"][0]["cause"]


def test_a_failure_comes_with_the_smallest_problem_and_its_command(report, gemmdock, broken):
    (result,) = report("check", broken("every_32nd_column"), "--quick", "--only=results", status=1)["results"]
    failure = result["failures"][0]
    assert failure["smallest_shape"] == "1x32x1"
    assert "WRONG" in gemmdock(*shlex.split(failure["command"])[1:], status=1).stdout


def test_a_plugin_that_declines_everything_does_not_pass(gemmdock, broken):
    assert "declines every problem" in gemmdock("check", broken("declines"), "--quick", status=1).stdout


def test_compare_tells_a_slow_plugin_and_gates_on_it(report, broken):
    options = ["--shape=48", "--time=0.1", "--min-samples=60", "--mode=warm"]
    document = report("compare", broken("good"), broken("slow"), *options, "--fail-if-slower=10", status=1)
    (result,) = document["results"]
    assert result["verdict"] == "slower"
    assert result["speedup_low"] <= result["speedup"] <= result["speedup_high"] < 1
    assert document["geometric_mean"] == pytest.approx(result["speedup"], rel=1e-14)  # It passes through a logarithm.
    assert result["error_a"] == result["error_b"] > 0
    assert (
        report("compare", broken("slow"), broken("good"), *options, "--fail-if-slower=0")["results"][0]["verdict"]
        == "faster"
    )


def test_compare_shows_no_speed_up_for_a_wrong_side(report, broken):
    (result,) = report("compare", "openblas", broken("does_nothing"), "--shape=16", "--time=0", status=1)["results"]
    assert (result["valid"], result["speedup"], result["verdict"]) == (False, None, "unclear")


def test_compare_takes_two_builds_of_one_plugin(report, build, tmp_path):
    shutil.copy(build / "lib/gemmdock/plugins/openblas.so", tmp_path)
    assert report("compare", "openblas", "./openblas.so", "--shape=16", "--time=0")["results"][0]["valid"]


def test_saved_results_serve_as_a_side(report, gemmdock, write, source):
    sample = source / "tests/tools/cli/results_v1.json"
    saved = json.loads(sample.read_text())
    (result,) = report("compare", f"{sample}/openblas", sample)["results"]
    assert result["speedup"] == pytest.approx(saved["results"][1]["seconds"] / saved["results"][0]["seconds"])

    live = gemmdock("compare", sample, "openblas", "--time=0", "--save=new.json")
    assert "another device" in live.stderr
    assert "16x16x16" in live.stdout
    assert report("compare", "new.json", "new.json")["results"][0]["speedup"] == 1

    assert "no result for 9x9x9" in gemmdock("compare", sample, "openblas", "--shape=9", status=2).stderr
    assert "their own data" in gemmdock("compare", sample, "openblas", "--data=relu", status=2).stderr
    for content, message in (
        (sample.read_text()[:-50], "cannot be read as JSON"),
        ("[" * 100_000, "nested deeper"),
        ("[" + "{}," * 1_000_001, "more than 1000000 values"),
        (json.dumps(dict.fromkeys(range(1025))), "more than 1024 keys"),
        ("{}", "not the results"),
        (json.dumps(saved | {"version": 2}), "version 2"),
        (json.dumps(saved | {"results": [saved["results"][0] | {"seconds": 0}]}), "damaged"),
    ):
        assert message in gemmdock("compare", write("bad.json", content), "openblas", status=2).stderr


def test_the_gate_refuses_saved_results_that_can_give_no_verdict(report, gemmdock, write, source):
    sample = source / "tests/tools/cli/results_v1.json"
    saved = json.loads(sample.read_text())
    row = saved["results"][0]
    faster = row | {key: row[key] / 10 for key in ("seconds", "seconds_low", "seconds_high")}
    enough, few = (write(f"{n}.json", json.dumps(saved | {"results": [faster | {"samples": n}]})) for n in (8, 7))
    assert "900.0% longer" in gemmdock("compare", enough, sample, "--fail-if-slower=5", status=1).stderr
    assert "--min-samples 9" in gemmdock("compare", few, sample, "--fail-if-slower=5", status=2).stderr
    (warning,) = report("compare", few, sample)["warnings"]
    assert "too few samples of 16x16x16" in warning


@pytest.fixture
def tune(report, build, write, tmp_path):
    """Runs a command on t.json. For `tune` itself, the untuned choice is broken/slow."""
    shutil.copy(build / "tests/tools/cli/broken.so", tmp_path)
    options = ["--plugin-folder=.", "--tuning-file=t.json", "--accuracy=strict"]
    measuring = [write("slow.yaml", "select: [{use: broken/slow}]"), "--time=0", "--min-samples=30", "--mode=warm"]
    return lambda command, *arguments, **keywords: report(
        command, *arguments, *options, *(measuring if command == "tune" else []), **keywords
    )


def test_tune_stores_the_fastest_right_variant_and_resumes(tune):
    plugins = "--plugin=broken/does_nothing,broken/slow,broken/good"
    (result,) = tune("tune", "--shape=40", plugins, status=1)["results"]
    assert (result["winner"], result["stored"]) == ("broken/good", True)
    (choice,) = tune("explain", "--shape=40")["results"]
    assert (choice["variant"], choice["reason"]) == ("broken/good", "a tuning record")

    resumed = tune("tune", "--shape=40", "--shape=8", "--shape=8,alpha=2", "--plugin=broken/good")
    assert (resumed["skipped"], [result["m"] for result in resumed["results"]]) == (1, [8])
    assert tune("tune", "--shape=40", "--plugin=broken/good", "--again")["results"][0]["stored"]


def test_tune_stores_no_winner_that_is_not_measurably_faster(report, tune, tmp_path):
    (result,) = tune("tune", "--shape=40", "--plugin=broken/slow")["results"]
    assert (result["stored"], result["cause"]) == (False, "not measurably faster than the untuned choice")
    options = ["--shape=40", "--plugin-folder=.", "--tuning-file=t.json", "--accuracy=strict"]
    assert not report("tune", *options, "--plugin=broken/slow", "--time=0", "--mode=warm")["results"][0]["stored"]
    assert not (tmp_path / "t.json").exists()


def test_tune_resumes_after_a_problem_with_no_winner(report, fake_gpu):
    options = ["--shape=8", "--tuning-file=t.json", "--accuracy=strict"]
    fake_gpu["GEMMDOCK_PLUGIN_PATH"] = fake_gpu["LD_LIBRARY_PATH"] / "fake_gpu"
    # Every time on this GPU is the same, and the built-in kernels do nothing, so they are wrong.
    measure = ("tune", *options, "--time=0", "--mode=warm", "--validate=quick")
    assert [result["stored"] for result in report(*measure, status=1, **fake_gpu)["results"]] == [False]
    assert report(*measure, **fake_gpu)["skipped"] == 1
    (choice,) = report("explain", *options, **fake_gpu)["results"]
    assert choice["reason"] == "lowest estimate; tuning found nothing measurably faster"


def test_a_record_knows_its_conditions_and_expires_with_the_plugins_code(tune, tmp_path):
    def is_tuned(shape, threads=1):
        return tune("explain", f"--shape={shape}", f"--threads={threads}")["results"][0]["reason"] == "a tuning record"

    measure = ("tune", "--shape=8", "--shape=8,beta=1", "--threads=1", "--plugin=broken/good")
    assert [result["stored"] for result in tune(*measure)["results"]] == [True, True]
    assert all(map(is_tuned, ("8", "8,beta=2", "8,lda=12")))
    assert not any((is_tuned("8,lda=9"), is_tuned("8,offset_c=1"), is_tuned("8", threads=2)))
    assert tune(*measure)["skipped"] == 2

    with (tmp_path / "broken.so").open("ab") as plugin:
        plugin.write(b"rebuilt")
    assert not is_tuned("8")
    assert tune(*measure)["skipped"] == 0
    assert is_tuned("8")


def test_tune_stores_no_wrong_variant_and_keeps_a_damaged_file(tune, write, tmp_path):
    write("t.json", "{damaged")
    assert not tune("tune", "--shape=8", "--plugin=broken/one_nan", status=1)["results"][0]["stored"]
    assert (tmp_path / "t.json").read_text() == "{damaged"
    tune("tune", "--shape=8", "--plugin=broken/good")
    assert [path for path in tmp_path.glob("t.json?*") if path.read_text() == "{damaged"]


def test_two_tunes_at_once_lose_nothing(build, tmp_path):
    command = [build / "bin/gemmdock", "tune", "--device=cpu", "--tuning-file=t.json", "--time=0", "--mode=warm"]
    lists = [[f"--shape={m}x{n}x4" for m in range(1, 9)] for n in (1, 2)]
    processes = [subprocess.Popen([*command, *shapes], cwd=tmp_path, stdout=subprocess.DEVNULL) for shapes in lists]
    assert [process.wait() for process in processes] == [0, 0]
    records = json.loads((tmp_path / "t.json").read_text())["records"]
    assert sorted((record["n"], record["m"]) for record in records) == [(n, m) for n in (1, 2) for m in range(1, 9)]


@pytest.mark.parametrize(("backend", "language"), [("cpu", "c++"), ("cpu", "c"), ("cuda", "c++"), ("cuda", "c")])
def test_a_new_plugin_builds_outside_the_tree(gemmdock, report, run, build, request, backend, language):
    device = request.getfixturevalue("fake_gpu") if backend == "cuda" else {}
    gemmdock("new", "mine", "--backend", backend, "--language", language)
    run("cmake", "-S", "mine", "-B", "out", f"-DCMAKE_PREFIX_PATH={build}")
    run("cmake", "--build", "out")
    (choice,) = report("explain", "--plugin=out/mine.so", "--shape=64", **device)["results"]
    assert choice["plan"] == ["callback" if backend == "cpu" else "launch sgemm grid 16x1x1 block 256x1x1 shared 0"]
    if backend == "cpu":
        gemmdock("check", "out/mine.so", "--quick")


def test_new_overwrites_nothing_and_wants_an_identifier(gemmdock, write, tmp_path):
    write("mine/notes", "kept")
    assert "already exists" in gemmdock("new", "mine", status=2).stderr
    for name in ("../up", "a b", "1st", "", "a;b", "auto"):
        gemmdock("new", name, status=2)
    assert [path.name for path in tmp_path.rglob("*")] == ["mine", "notes"]


def test_a_bare_kernel_gets_its_launch_from_the_comment_or_the_config(report, write, fake_gpu, source):
    def plan(plugin, shape, *config, **options):
        (result,) = report("explain", *config, "--plugin", plugin, "--shape", shape, **fake_gpu, **options)["results"]
        return result["plan"][0].split(" ", 2)[2] if result["variant"] else result["reason"]

    tiled = source / "examples/kernels/tiled.cu"
    assert plan(f"{tiled}/TILE16", "160x33x8,layout=row") == "grid 3x10x1 block 16x16x1 shared 0"
    assert "no transposes" in plan(f"{tiled}/TILE8", "8,TN", status=2)

    line = "kernel=mine<BM,2> -DBM=64 block=BM*BM/(4*4) tile=BM,BM grid=flat shared=8*BM multiple=BM,1,1 align=16"
    code = "#include <cstdio>\n#include <cuda_runtime.h>\ntemplate <int X, int Y> __global__ void mine"
    code += "(int M, int N, int K, const float* A, const float* B, float* C) { C[uint()] = std::min(*A, INFINITY); }"
    kernel = write("my kernel.cu", f"// gemmdock: {line}\n// gemmdock: arguments=M,N,K,A,B,C\n{code}")
    assert plan(kernel, "128x68x8,layout=row") == "grid 4x1x1 block 256x1x1 shared 512"
    for shape, reason in (
        ("100", "multiples"),
        ("64,offset_a=1", "alignment"),
        ("64,beta=1", "beta"),
        ("64,ldc=68", "padding"),
    ):
        assert reason in plan(kernel, shape, status=2)
    config = write("c.yaml", f"kernels: [{{file: {kernel}, launch: block=32}}]")
    assert plan(kernel, "64", config) == "grid 1x1x1 block 32x1x1 shared 512"

    types = ["u64"] * 3 + ["u32"] * 6 + ["f32"] * 2
    parameters = ", ".join(f".param .{kind} p{i}" for i, kind in enumerate(types))
    ptx = "// gemmdock: block=8x4 grid=rows,columns\n"
    ptx += f".version 7.0\n.target sm_80\n.visible .entry go({parameters}) {{ ret; }}"
    assert plan(write("k.ptx", ptx), "16x64x1,layout=row") == "grid 2x16x1 block 8x4x1 shared 0"


def test_a_bad_bare_kernel_gets_a_message_that_names_the_fault(gemmdock, write, fake_gpu):
    good = f"__global__ void sgemm{SIGNATURE} {{}}"
    for line, code, message in (
        ("block=8,8", f"\n\n{good[:-1]} oops; }}", "k.cu(4): error"),
        ("block=8,8", good.replace("float alpha", "double alpha"), "parameter 10 is a double, not float alpha"),
        ("block=8,8 arguments=A,B,C,M,N,K", good, "11 parameters, not 6"),
        ("block=8,8", "__device__ int x;", "no __global__ function"),
        ("block=8,8", good + good.replace("sgemm", "other"), "choose one of the kernels"),
        ("block=8,8 kernel=sgem", good, 'did you mean "sgemm"'),
        ("block=64,64", good, "impossible launch: a block of 64x64x1"),
        ("block=8 shared=1000000", good, "impossible launch: 1000000 bytes"),
        ("", good, "no block size"),
        ("blok=8", good, 'k.cu:1: unknown setting "blok"'),
        ("block=X", good, 'k.cu:1: cannot evaluate "X"'),
        ("block=8/0", good, "divides by zero"),
        ("block=8 arguments=A,B", good, "must list C"),
        ("block=8 " + " ".join(f"-DX{i}=1,2" for i in range(9)), good, "limit of 256 combinations"),
    ):
        kernel = write("k.cu", f"// gemmdock: {line}\n{code}")
        assert message in gemmdock("run", "--plugin", kernel, status=2, **fake_gpu).stderr


PROBE = """<script>
const column = (index) => [...document.querySelectorAll("#results tbody tr")].map((row) => row.cells[index]);
const heading = [...document.querySelectorAll("#results th")].find((cell) => cell.textContent === "Time");
const times = () => (heading.click(), column(heading.cellIndex).map((cell) => Number(cell.dataset.value)));
const plots = [...document.querySelectorAll("svg")].map((svg) => [svg.getAttribute("aria-label"), svg.clientWidth]);
document.title = JSON.stringify({
  hacked: "hacked" in window, up: times(), down: times(), plots, labels: column(0).map((cell) => cell.textContent) });
</script>"""


def test_the_report_in_a_browser(measure, write, tmp_path, broken, need):
    label = "</td><script>hacked=1</script>&amp;@BODY@"
    shapes = write("s.csv", f"class,m,n,k\n{label},8,8,8\n{label},96,96,96\n")
    plugins = f"--plugin=auto,baseline,{broken('one_nan')}"
    rows = measure("--shapes", shapes, plugins, "--html=r.html", "--svg=r.svg", status=1)
    assert len(ET.parse(tmp_path / "r.svg").findall("{*}polyline")) == 2
    page = (tmp_path / "r.html").read_text()
    assert not re.search(r"\b(src|href)=", page)

    browser = shutil.which("chromium") or shutil.which("chromium-browser")
    need(browser, "Chromium")
    write("probe.html", page.replace("</body>", PROBE + "</body>"))
    command = [
        browser,
        "--headless",
        "--disable-gpu",
        "--disable-background-networking",
        f"--user-data-dir={tmp_path}/profile",
    ]
    command += ["--no-sandbox"] * (os.geteuid() == 0) + ["--dump-dom", (tmp_path / "probe.html").as_uri()]
    dom = subprocess.run(command, capture_output=True, text=True, timeout=300, check=True).stdout
    seen = json.loads(html.unescape(re.search("<title>(.*?)</title>", dom)[1]))
    times = sorted(row["seconds"] for row in rows if row["valid"])
    assert (seen["up"], seen["down"]) == ([*times, None, None], [*times[::-1], None, None])
    assert (seen["hacked"], seen["labels"]) == (False, [label] * 6)
    assert [title.split()[0] for title, width in seen["plots"] if width > 300] == ["Each", "Speed", "Roofline", "Error"]
