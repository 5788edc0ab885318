"""gemmdock run, plugins, devices and explain, and what the validator catches."""

import csv
import json
import shlex
import shutil
import subprocess
from pathlib import Path

import pytest

FAULTS = {
    "one_nan": "writes NaN",
    "zeros_for_tiny": "writes zero",
    "does_nothing": "unwritten",
    "previous_result": "returns its previous result",
    "changes_a": "changes A or B",
    "changes_b": "changes A or B",
    "writes_past_c": "writes outside C",
    "skips_last_row": "leaves elements unwritten",
    "reads_c": "reads C although beta is 0",
    "rounds_to_tf32": "TF32",
    "adds_one": "wrong values",
    "drops_a_term": "wrong values",
}


def test_reports_time_speed_and_error_beside_the_baseline(report):
    document = report("run", "--shape", "96x80x64,TN,alpha=0.5,beta=2", "--time=0.01")
    own, baseline = document["results"]
    assert (own["plugin"], baseline["plugin"], document["mode"]) == ("auto", "openblas", "cold")
    assert own["variant"].startswith("cpu_simd/")
    assert [own[key] for key in ("m", "n", "k", "transa", "alpha", "valid")] == [96, 80, 64, "T", 0.5, True]
    assert own["tflops"] == pytest.approx(2 * 96 * 80 * 64 / own["seconds"] / 1e12)
    assert own["seconds_low"] <= own["seconds"] <= own["seconds_high"]
    assert baseline["speedup"] == 1
    assert 1e-8 < own["error"] < 1e-6


@pytest.mark.parametrize("shape", ["33x20x17", "701x600x9", "3x2x200000", "9x7x5x3,layout=row,TT,ldc=11"])
def test_every_broken_plugin_fails_with_its_cause_and_spoils_no_other(measure, broken, shape):
    variants = ["good", *FAULTS, "honest_tf32", "slow"]
    rows = measure(
        "--shape", shape, *(f"--plugin={broken(name)}" for name in variants), "--baseline=openblas", status=1
    )
    for name, row in zip([*variants, "openblas"], rows, strict=True):
        assert row["valid"] == (name not in FAULTS), row
        if name in FAULTS:
            assert FAULTS[name] in row["cause"], row
            assert (row["seconds"], row["speedup"], row["tflops"]) == (None, None, None)


def test_padding_between_columns_is_guarded(measure, broken):
    for scalars in ("beta=0", "beta=1"):
        (row,) = measure(f"--shape=9x7x5,ldc=12,{scalars}", "--plugin", broken("writes_padding"), status=1)
        assert row["cause"] == "writes outside C"


def test_a_preloaded_blas_is_not_the_reference(measure, broken, build):
    plugins = f"openblas,{broken('adds_one')}"
    rows = measure("--shape=40", "--plugin", plugins, status=1, LD_PRELOAD=build / "tests/tools/cli/libshadow_blas.so")
    assert [row["status"] for row in rows] == ["ok", "wrong"]


def test_a_crash_or_a_hang_costs_one_row(measure, broken):
    plugins = [f"--plugin={broken(name)}" for name in ("crashes", "hangs", "exits", "fails_halfway", "prints")]
    rows = measure("--shape=8,beta=2", "--shape=9", *plugins, "--timeout=1", status=1)
    assert [row["status"] for row in rows] == (["failed"] * 4 + ["ok"]) * 2
    for row, cause in zip(rows, ["Segmentation fault", "timed out after 1 s", "ended the process"], strict=False):
        assert cause in row["cause"]


def test_a_plugin_that_keeps_crashing_is_given_up(measure, broken):
    rows = measure(*(f"--shape={size}" for size in range(1, 6)), "--plugin", broken("crashes"), status=1)
    assert ["not run" in row["cause"] for row in rows] == [False] * 3 + [True] * 2


def test_a_named_plugin_that_declines_is_an_error(measure, broken):
    (row,) = measure("--shape=8", "--plugin", broken("declines"), status=2)
    assert row["status"] == "declined"
    assert "never feels like it" in row["cause"]


def test_empty_problems_and_zero_scalars_follow_blas(measure):
    shapes = ["3x3x0,beta=2", "0x4x4", "4x0x4,beta=1", "4,alpha=0,beta=2,data=non_finite", "4,alpha=0"]
    assert all(row["valid"] for row in measure(*(f"--shape={shape}" for shape in shapes)))


def test_summary_has_a_geometric_mean_for_each_class(report, write):
    shapes = write("shapes.csv", "class,m,n,k\nsmall,8,8,8\nsmall,16,8,8\nwide,4,300,8\n")
    document = report("run", "--shapes", shapes, "--plugin=auto,all,baseline", "--time=0", "--mode=warm")
    summary = {(entry["class"], entry["plugin"]): entry for entry in document["summary"]}
    first, second, third = (row["speedup"] for row in document["results"] if row["plugin"] == "auto")
    assert summary["small", "auto"]["speedup"] == pytest.approx((first * second) ** 0.5)
    assert summary[None, "auto"]["least_speedup"] == min(first, second, third)
    assert summary[None, "auto"]["time_over_best"] > 0


def test_csv_keeps_labels_as_text(measure, write, tmp_path):
    measure("--shapes", write("s.csv", 'class,m,n,k\n"=1+1, ""x""",8,8,8\n'), "--csv=out.csv", "--save=out.json")
    rows = list(csv.DictReader((tmp_path / "out.csv").open()))
    saved = json.loads((tmp_path / "out.json").read_text())["results"]
    assert rows[0]["class"] == '\'=1+1, "x"'
    assert [float(row["seconds"]) for row in rows] == [row["seconds"] for row in saved]


def test_every_shipped_config_reads(report, source):
    for config in (source / "configs").glob("*.yaml"):
        assert report("explain", config, "--plugin=auto")["results"]


def test_with_no_gpu_it_says_so_once_and_runs_on_the_cpu(gemmdock, write):
    config = write("c.yaml", "problems: [8, {size: 4096, gpu_only: true}]\ntiming: {seconds: 0}")
    process = gemmdock("run", config, GEMMDOCK_DEVICE="auto", CUDA_VISIBLE_DEVICES="")
    assert process.stderr.count("\n") == 1
    assert "no GPU" in process.stderr
    assert "8x8x8" in process.stdout
    assert "4096" not in process.stdout
    assert gemmdock("run", "--device=cuda:0", status=3, CUDA_VISIBLE_DEVICES="").stdout == ""


def test_the_gpu_path_on_a_fake_driver(measure, fake_gpu):
    shapes = ["--shape=20x30x40,beta=2,device_scalars=true", "--shape=13"]
    rows = measure(*shapes, "--plugin=emulated/hungry", "--details", status=1, **fake_gpu)
    assert [row["status"] for row in rows] == ["ok", "failed"]
    assert rows[0]["recomputed"] == 1 / 600
    assert rows[0]["workspace_bytes"] == 1 << 20
    assert [kernel["name"] for kernel in rows[0]["kernels"]] == ["nothing"]


def test_a_failing_vendor_library_is_a_system_failure(measure, fake_gpu):
    assert measure("--shape=13", "--plugin=emulated/vendor", status=3, **fake_gpu)[0]["status"] == "failed"


def test_naming_only_cpu_plugins_chooses_the_cpu(report, fake_gpu):
    document = report(
        "run", "--shape=8", "--plugin=cpu_simd,baseline", "--time=0", **fake_gpu | {"GEMMDOCK_DEVICE": "auto"}
    )
    assert document["device"]["id"] == "cpu"


def test_plugins_lists_what_was_rejected(report, write, build, tmp_path):
    write("more/notes.so", "just text")
    shutil.copy(build / "tests/tools/cli/broken.so", tmp_path / "more")
    document = report("plugins", "--plugin-folder=more")
    assert {"broken", "openblas"} <= {plugin["name"] for plugin in document["plugins"]}
    assert [entry["path"].endswith("notes.so") and bool(entry["reason"]) for entry in document["rejected"]] == [True]


def test_devices(report, fake_gpu):
    assert [device["id"] for device in report("devices", **fake_gpu)["devices"]] == ["cpu", "cuda:0", "cuda:1"]


def test_explain_gives_the_reason_the_plan_and_the_candidates(report, write):
    config = write("c.yaml", "select:\n  - {when: {n: {max: 8}}, use: openblas}\n")
    ruled, free = report("explain", config, "--shape=64x8x64", "--shape=64")["results"]
    assert (ruled["variant"], ruled["plan"]) == ("openblas/sgemm", ["callback"])
    assert "c.yaml:2" in ruled["reason"]
    assert free["reason"] == "lowest estimate"
    assert all(bool(entry["estimated_seconds"]) != bool(entry["declines"]) for entry in free["candidates"])


def test_explain_covers_each_plugin_named(report, broken):
    def variants(plugins, **options):
        return [row["variant"] for row in report("explain", "--shape=8", "--plugin", plugins, **options)["results"]]

    assert variants("cpu_simd/portable,openblas") == ["cpu_simd/portable", "openblas/sgemm"]
    assert variants(f"openblas,{broken('declines')}", status=2) == ["openblas/sgemm", None]
    assert {"broken/good", None} <= set(variants(broken("*")))


def test_the_plugin_setting_holds_beside_a_list_to_measure(report, measure, write):
    config = write("c.yaml", "plugin: cpu_simd/portable\nplugins: [openblas, auto]\nproblems: [8]")
    assert [row["variant"] for row in report("explain", config)["results"]] == ["cpu_simd/portable"]
    assert [row["plugin"] for row in measure(config)] == ["openblas", "cpu_simd/portable"]
    assert [row["plugin"] for row in measure(config, GEMMDOCK_PLUGIN="cpu_simd")] == ["openblas", "cpu_simd"]
    assert [row["plugin"] for row in measure(config, "--plugin=auto")] == ["auto"]


def test_an_output_never_replaces_an_input(gemmdock, write, tmp_path):
    shapes = "m,n,k\n8,8,8\n"
    inputs = {"s.csv": shapes, "own.csv": shapes, "c.yaml": "problems: [{file: own.csv}]\n", "k.cu": "", "b.so": ""}
    for name, content in inputs.items():
        write(name, content)
    (tmp_path / "link.csv").symlink_to("s.csv")
    run = ("run", "c.yaml", "--shapes=s.csv", "--plugin=k.cu/TILE32", "--baseline=b.so", "--tuning-file=t.json")
    for output in ("--csv=./s.csv", "--csv=link.csv", "--csv=own.csv", "--save=c.yaml", "--svg=k.cu"):
        assert "also an input" in gemmdock(*run, output, status=2).stderr
    assert "named like a plugin" in gemmdock(*run, "--html=b.so", status=2).stderr
    assert "also the tuning file" in gemmdock(*run, "--save=t.json", status=2).stderr
    gemmdock("run", "--shape=8", "--plugin=openblas", "--time=0", "--save=old.json")
    inputs["old.json"] = (tmp_path / "old.json").read_text()
    assert "also an input" in gemmdock("compare", "old.json", "openblas", "--save=old.json", status=2).stderr
    assert {name: (tmp_path / name).read_text() for name in inputs} == inputs


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("compair", 'did you mean "compare"'),
        ("run --shap 8", "not expected"),
        ("run --shape 8x8", "MxNxK"),
        ("run --shape 8xx8x8", "MxNxK"),
        ("run --shape 8x-1x8", 'n is "-1"'),
        ("run --shape 8,lda=4", "lda is 4"),
        ("run --shape 8,tranas=T", 'did you mean "transa"'),
        ("run --shape 1e9x1e9x1", "past the limit"),
        ("run --plugin openblass", 'did you mean "openblas"'),
        ("run --plugin missing.so", "missing.so"),
        ("run --data sofmax", 'did you mean "softmax"'),
        ("run --time=-1", "--time"),
        ("run --mode graph", "needs a GPU"),
        ("run --csv no/folder.csv", "cannot write"),
        ("run --csv /dev/null", "not a regular file"),
        ("run --csv -", "not standard output"),
        ("run --csv out --save ./out", "also another output"),
        ("compare auto openblas --fail-if-slower ''", "--fail-if-slower is empty"),
        ("compare auto openblas --fail-if-slower %", "must be a number"),
        ("multiply a.npy b.npy -o ''", "--output is empty"),
        ("multiply a.npy b.npy -o c.npy --plugin auto,openblas", "multiply uses one"),
        ("run missing.yaml", "missing.yaml"),
        ("explain", "--shape"),
    ],
)
def test_bad_input_names_its_cause(gemmdock, arguments, message):
    process = gemmdock(*shlex.split(arguments), status=2)
    assert message in process.stderr
    assert process.stdout == ""


def test_running_out_of_memory_names_the_size(measure):
    huge, small = measure("--shape=300000x300000x300000", "--shape=8", "--plugin=auto", status=3)
    assert huge["status"] == "out_of_memory"
    assert "iB" in huge["cause"]
    assert small["valid"]


def test_a_full_disk_is_a_system_failure(build):
    with Path("/dev/full").open("w") as full:
        process = subprocess.run([build / "bin/gemmdock", "devices"], stdout=full, stderr=subprocess.PIPE, check=False)
    assert process.returncode == 3
    assert b"No space" in process.stderr


def test_every_command_has_help_with_examples(gemmdock):
    listing = gemmdock("--help").stdout.split("Commands:\n")[1].split("\n\n")[0]
    for command in (line.split()[0] for line in listing.splitlines()):
        assert f"gemmdock {command}" in gemmdock(command, "--help").stdout.split("Examples:")[1]


def test_shell_completion(run, build, source):
    script = 'source "$0"; COMP_WORDS=("$@"); COMP_CWORD=$(($# - 1)); _gemmdock; echo "${COMPREPLY[*]}"'
    for words, expected in (
        ("c", "compare check"),
        ("run --sha", "--shape --shapes"),
        ("multiply --o", "--output"),
        ("run --data soft", "softmax softmax_relu softmax_one_hot"),
        ("run --shape 64,TN,ro", "64,TN,routine="),
        ("run --shape 64,routine = tr", "trmm trsm"),
        ("run --shape 64,routine = trsm,si", "trsm,side="),
        ("run --shape 64,routine = trsm,side =", "left right"),
        ("check openb", "openblas openblas/sgemm"),
    ):
        process = run(
            "bash", "-c", script, source / "tools/cli/completion.bash", build / "bin/gemmdock", *words.split()
        )
        assert process.stdout.strip() == expected


@pytest.mark.parametrize(
    "keys", ["bias=row,activation=relu", "bias=column,activation=gelu,layout=row,beta=2", "activation=relu"]
)
def test_an_epilogue_is_validated(measure, keys):
    own, baseline = measure("--shape", f"33x20x17x2,{keys}")
    assert (own["status"], own["epilogue"], baseline["status"]) == ("ok", True, "ok")


def test_both_operands_can_be_one_matrix(measure, gemmdock):
    for keys in ("NT", "TN,offset_b=3"):
        assert measure("--shape", f"20x20x9,{keys},same_operand=true")[0]["status"] == "ok"
    assert "same_operand needs m = n" in gemmdock("run", "--shape", "20x21x9,NT,same_operand=true", status=2).stderr
