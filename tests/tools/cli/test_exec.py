"""`gemmdock exec`."""

import json
import shutil
import signal
import subprocess
import sys

import pytest


@pytest.fixture
def gemmdock(build):
    return build / "bin/gemmdock"


@pytest.mark.parametrize("start", [["--"], ["--verify", "--"], []])
def test_the_program_gets_its_words_untouched(run, gemmdock, start):
    words = ["[a,b]", "", "--", "--help", "two words", "-x=1"]
    process = run(gemmdock, "exec", *start, "printf", "%s|", *words)
    assert (process.stdout, process.stderr) == ("|".join(words) + "|", "")


@pytest.mark.parametrize("start", [["--"], ["--summary", "--"]])
def test_status_signals_and_input_are_the_programs_own(run, gemmdock, start, tmp_path):
    run(gemmdock, "exec", *start, "sh", "-c", "exit 42", status=42, TMPDIR=tmp_path)
    for number in (signal.SIGTERM, signal.SIGPIPE, signal.SIGKILL):
        run(gemmdock, "exec", *start, "sh", "-c", f"kill -{number} $$", status=-number, TMPDIR=tmp_path)
    assert run(gemmdock, "exec", *start, "cat", stdin="input").stdout == "input"
    assert list(tmp_path.iterdir()) == []


def test_a_signal_reaches_the_program_and_the_summary_still_comes(gemmdock):
    script = "trap 'exit 7' TERM; echo ready; while :; do sleep 0.05; done"
    command = [gemmdock, "exec", "--summary", "--", "sh", "-c", script]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as process:
        assert process.stdout.readline() == "ready\n"
        process.terminate()
        summary = process.communicate()[1]
    assert process.returncode == 7
    assert all(words in summary for words in ("no product reached", "another element type", "statically", "TF32"))


def test_the_summary_counts_blas_calls_also_past_its_table_of_shapes(run, gemmdock):
    code = """
from ctypes import *
data, c, one = (c_float * 40000)(), (c_float * 40000)(), c_float(1)
sgemm = CDLL(None).cblas_sgemm
for m in range(1, 201):
    for n in range(1, 101):
        sgemm(102, 111, 111, m, n, 1, one, data, m, data, 1, one, c, m)
"""
    summary = run(gemmdock, "exec", "--summary", "--", sys.executable, "-c", code, GEMMDOCK_DEVICE="cpu").stderr
    assert ["served", "20000", "203", "MFLOP", "100.0%"] in [line.split() for line in summary.splitlines()]
    assert "other shapes" in summary


def test_flags_become_variables_that_survive_a_change_of_folder(run, gemmdock, tmp_path):
    flags = ["--log", "calls.csv", "--config", "my.yaml", "--accuracy", "strict", "--workspace-cap", "1GiB", "--verify"]
    show = "import json, os; print(json.dumps(dict(os.environ)))"
    variables = json.loads(
        run(gemmdock, "exec", *flags, "--", sys.executable, "-c", show, LD_PRELOAD="libm.so.6").stdout
    )
    assert {name: value for name, value in variables.items() if name.startswith("GEMMDOCK_")} == {
        "GEMMDOCK_LOG": str(tmp_path / "calls.csv"),
        "GEMMDOCK_CONFIG": str(tmp_path / "my.yaml"),
        "GEMMDOCK_ACCURACY": "strict",
        "GEMMDOCK_WORKSPACE_CAP": "1GiB",
        "GEMMDOCK_VERIFY": "1",
        "GEMMDOCK_TUNING_FILE": "none",
    }
    assert variables["LD_PRELOAD"].startswith("libm.so.6:")


@pytest.mark.parametrize("flags", [[], ["-fsanitize=address", "-DSTACK=0"]])
def test_programs_with_tiny_stacks_or_a_sanitizer_still_run(run, gemmdock, flags):
    source = """
        #include <limits.h>
        #include <pthread.h>
        #ifndef STACK
        #define STACK PTHREAD_STACK_MIN
        #endif
        static void* work(void* nothing) {
          volatile char used[6000];
          for (int i = 0; i < 6000; ++i) used[i] = 0;
          return nothing;
        }
        int main(void) {
          pthread_t thread;
          pthread_attr_t attributes;
          pthread_attr_init(&attributes);
          pthread_attr_setstacksize(&attributes, STACK);
          return pthread_create(&thread, &attributes, work, 0) || pthread_join(thread, 0);
        }"""
    run("cc", "-pthread", *flags, "-x", "c", "-", "-o", "program", stdin=source)
    run(gemmdock, "exec", "--", "./program", ASAN_OPTIONS="detect_leaks=0")


def test_it_preloads_from_a_folder_with_a_space(run, build, tmp_path):
    prefix = tmp_path / "my tools é"
    for name in ("bin/gemmdock", "lib/libgemmdock_blas.so"):
        (prefix / name).parent.mkdir(parents=True)
        shutil.copy(build / name, prefix / name)
    process = run(prefix / "bin/gemmdock", "exec", "--", "cat", "/proc/self/maps")
    assert str(prefix / "lib/libgemmdock_blas.so") in process.stdout
    assert process.stderr == ""


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ([], "name a program"),
        (["--"], "name a program"),
        (["--", "./missing"], 'cannot run "./missing": No such file'),
        (["--summary", "--", "./missing"], 'cannot run "./missing": No such file'),
        (["--accuracy", "fp16", "--", "true"], "unknown accuracy"),
        (["--workspace-cap", "lots", "--", "true"], "512MiB"),
    ],
)
def test_bad_input_is_named(run, gemmdock, words, cause):
    assert cause in run(gemmdock, "exec", *words, status=2).stderr
