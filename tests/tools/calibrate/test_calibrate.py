"""tools/calibrate with no GPU: on timings that the models themselves make, and on the fake driver."""

import itertools
import json
import shutil
import sys
from pathlib import Path

import numpy as np
import pytest

TOOL = Path(__file__).resolve().parents[3] / "tools/calibrate"
sys.path.insert(0, str(TOOL))

import dataset  # noqa: E402
import shapes  # noqa: E402
import table  # noqa: E402
from models import CHOICES, VARIANT, Device, Models  # noqa: E402

H100 = Device(
    compute_capability=90,
    multiprocessors=132,
    shared_bytes_per_block=227 * 1024,
    shared_bytes_per_multiprocessor=228 * 1024,
    l2_bytes=50 << 20,
    workspace_cap=4 << 30,
    clock_hz=1.98e9,
    memory_bytes_per_second=3.35232e12,
    fp32_flops=66.90816e12,
    fp16_tensor_flops=1070.53056e12,
)
# The ladder's upper levels borrow the constants of a lower one.
UNFITTED = {"warp_tiled", "tf32_mma", "tf32x3_mma", "tma_wgmma", "warp_specialized"}
COMMITTED = table.read(table.path_of(90))
# The GPU of the synthetic timings differs from the table in these.
CHANGED = {
    "tile.start_latency": 1.5,
    "tile.refill_latency": 1.5,
    "tile_shares.tile_64x64": 0.8,
    "fused_steps.tile_128x64": 1.3,
}


@pytest.fixture(scope="module")
def models(build):
    return Models(build)


@pytest.fixture
def calibrate(run, build):
    return lambda *words, **options: run(sys.executable, "-B", TOOL, "--build", build, *words, **options)


def problems(count, seed=5):
    return list(itertools.islice(shapes.draw(seed, 2**27), count))


@pytest.fixture(scope="module")
def synthetic(models, tmp_path_factory):
    """Each variant's three best plans, with 1% of noise. The baseline takes from one to two times its estimate."""
    models.use(COMMITTED | {name: COMMITTED[name] * factor for name, factor in CHANGED.items()})
    generator = np.random.default_rng(0)
    lines = [{"gpu": "Synthetic", "device": H100.fields()}]
    for problem in problems(200):
        trials = models.plans(H100, problem)
        seconds = models.estimate(H100, trials) * np.exp(generator.normal(0, 0.01, len(trials)))
        seconds[models.is_baseline[trials[:, VARIANT]]] *= generator.uniform(1, 2)
        timings = [
            (models.names[variant], trials[row, CHOICES].tolist(), 1e6 * seconds[row])
            for variant in np.unique(trials[:, VARIANT])
            for row in sorted(np.flatnonzero(trials[:, VARIANT] == variant), key=seconds.item)[:3]
        ]
        lines.append({"problem": problem, "timings": timings})
    path = tmp_path_factory.mktemp("timings") / "synthetic.jsonl"
    path.write_text("\n".join(map(json.dumps, lines)))
    return path


def figures(output, label):
    (line,) = [line for line in output.splitlines() if line.startswith(label)]
    return [float(word[:-1]) for word in line[len(label) :].split()]


def test_fit_recovers_known_constants(calibrate, synthetic, models, tmp_path):
    output = calibrate("fit", synthetic, "--steps", 6, "--output", "new.hpp").stdout
    fitted = table.read(tmp_path / "new.hpp")
    assert list(fitted) == list(COMMITTED)
    for name in [*CHANGED, "fused_steps.tile_128x128", "tile_shares.tile_32x32"]:
        assert fitted[name] / COMMITTED[name] == pytest.approx(CHANGED.get(name, 1), rel=0.06), name
    before, after, *_ = figures(output, "fp32: time over the best plan")
    assert after < before / 2
    *_, held_out_before, held_out_after = figures(output, "strict: mean error of the estimate")
    assert held_out_after < held_out_before

    # The baseline's estimate stays near its best, far under its typical time.
    data = dataset.load([synthetic], models)
    models.use(fitted)
    ratios = (data.estimate(models) / data.seconds)[models.is_baseline[data.trials[:, VARIANT]]]
    assert np.mean(ratios > 1.05) < 0.05


def test_a_term_can_be_tried_at_zero(calibrate, synthetic, tmp_path):
    output = calibrate("fit", synthetic, "--steps", 0, "--without", "reduction.latency").stdout
    before, after, *_ = figures(output, "fp32: mean error of the estimate")
    assert after > before + 1
    assert "wrote" not in output
    assert "no reduction.latncy" in calibrate("fit", synthetic, "--without", "reduction.latncy", status=1).stderr


def test_one_group_can_be_fitted_alone(calibrate, synthetic, tmp_path):
    calibrate("fit", synthetic, "--steps", 2, "--only", "fused_steps", "--output", "new.hpp")
    changed = {name for name, value in table.read(tmp_path / "new.hpp").items() if value != COMMITTED[name]}
    assert "fused_steps.tile_128x64" in changed
    assert set(map(table.group_of, changed)) == {"fused_steps"}
    assert table.gpus_of(tmp_path / "new.hpp") == [*table.gpus_of(table.path_of(90)), "Synthetic"]
    assert "no group fuse" in calibrate("fit", synthetic, "--only", "fuse", status=1).stderr


def test_a_problem_is_fitted_or_held_out_in_every_file(synthetic, models):
    fitted, held_out = dataset.load([synthetic, synthetic], models).split()
    sizes = [{tuple(trial[:4]) for trial in part.trials} for part in (fitted, held_out)]
    assert not sizes[0] & sizes[1]
    assert 30 < len(sizes[1]) < 70


def test_bad_files_are_refused(calibrate, synthetic, tmp_path):
    (tmp_path / "other.json").write_text('{"results": []}')
    assert "other.json is not a file that" in calibrate("fit", "other.json", status=1).stderr
    (tmp_path / "sm_80").write_text(synthetic.read_text().replace('capability": 90', 'capability": 80'))
    assert "one architecture" in calibrate("fit", synthetic, "sm_80", status=1).stderr
    (tmp_path / "short.hpp").write_text(".all = {.memory_share = 0.9}")
    assert "does not match" in calibrate("report", synthetic, "--table", "short.hpp", status=1).stderr


def test_shapes_are_seeded_and_never_the_benchmarks():
    drawn = problems(20000)
    assert drawn[:50] == problems(50) != problems(50, seed=6)
    assert not {problem[:4] for problem in drawn} & shapes.benchmark_sizes()
    assert len({problem[4:] for problem in drawn}) == 8


def test_the_plugins_take_the_cheapest_plan_of_the_committed_table(run, build, models):
    """Their searches stop early, which the tool's do not."""
    models.use(COMMITTED)
    for problem in [(100, 90, 80), (200, 150, 250), (64, 48, 9000), (700, 600, 500), (3000, 1, 900), (900, 800, 7)]:
        shape = "x".join(map(str, problem))
        driver = build / "tests/support/fake_cuda"
        explained = json.loads(
            run(build / "bin/gemmdock", "explain", "--shape", shape, "--json", LD_LIBRARY_PATH=driver).stdout
        )
        trials = models.plans(H100, shapes.Problem(*problem))
        seconds = models.estimate(H100, trials)
        accepted = [
            candidate
            for candidate in explained["results"][0]["candidates"]
            if candidate.get("estimated_seconds") and candidate["variant"].split("/")[0] not in UNFITTED
        ]
        assert len(accepted) > 10
        for candidate in accepted:
            cheapest = seconds[trials[:, VARIANT] == models.names.index(candidate["variant"])].min()
            assert candidate["estimated_seconds"] == pytest.approx(cheapest, rel=1e-4), (shape, candidate)


def test_time_writes_what_the_fit_reads(run, build, models, tmp_path):
    # The fake driver runs neither cuBLAS nor the ladder's blocks of 1024 threads.
    ignored = shutil.ignore_patterns("cublas.so", "naive.so", "coalesced.so", "tiled.so")
    shutil.copytree(build / "calibrate", tmp_path / "calibrate", ignore=ignored)
    (tmp_path / "lib").symlink_to(build / "lib")
    command = (
        sys.executable,
        "-B",
        TOOL,
        "--build",
        tmp_path,
        "time",
        "fake.jsonl",
        "--problems",
        12,
        "--buffer-mib",
        16,
    )
    run(*command, LD_LIBRARY_PATH=build / "tests/support/fake_cuda")

    data = dataset.load([tmp_path / "fake.jsonl"], models)
    assert data.gpus == ["Fake H100"]
    assert data.devices[0].multiprocessors == 132
    assert len(np.unique(data.problems)) == 12
    models.use(COMMITTED)
    assert not np.isnan(data.estimate(models)).any()
    assert len({(*trial[:8],) for trial in data.trials}) < len(data.trials), "no variant has a second plan"
