"""The lint's check that includes point one way."""

import runpy

import pytest


@pytest.fixture
def faults_of(source, tmp_path):
    def check(name, target):
        file = tmp_path / name
        file.parent.mkdir(parents=True)
        file.write_text(f"// A comment.\n#include {target}\n")
        return runpy.run_path(source / "scripts/includes.py")["check"]([file], tmp_path)

    return check


@pytest.mark.parametrize(
    ("name", "target"),
    [
        ("core/execute/scale.cpp", '"plugins/common/cost_model.hpp"'),
        ("core/execute/dispatcher.hpp", '"core/execute/engine.hpp"'),
        ("core/config/settings.cpp", '"tools/workbench/io/run_config.hpp"'),
        ("core/select/tuning.cpp", '"../../tools/cli/job.hpp"'),
        ("core/api/api.cpp", '"tests/support/paths.hpp"'),
        ("kernels/simt/tiled.cu", '"plugins/common/tile_cost.hpp"'),
        ("plugins/small/small.cpp", '"core/support/error.hpp"'),
        ("tools/workbench/io/json.cpp", '"tools/workbench/bench/timing.hpp"'),
        ("tools/workbench/bench/bench.cpp", '"tools/cli/terminal.hpp"'),
        ("tools/workbench/bench/bench.cpp", "<CLI/App.hpp>"),
    ],
)
def test_an_include_that_points_backwards_is_named(faults_of, name, target):
    fault = faults_of(name, target)
    assert fault.startswith(f"{name}:2: ")
    assert f"may not include {target[1:-1]};" in fault


@pytest.mark.parametrize(
    ("name", "target"),
    [
        ("core/execute/engine.cpp", '"core/execute/dispatcher.hpp"'),
        ("plugins/small/small.cpp", '"kernels/simt/small_shape.hpp"'),
        ("plugins/small/small.cpp", "<gemmdock/plugin.hpp>"),
        ("tools/cli/main.cpp", "<CLI/App.hpp>"),
        ("tests/core/api_test.cpp", '"plugins/common/cost_model.hpp"'),
    ],
)
def test_an_include_that_points_forwards_passes(faults_of, name, target):
    assert faults_of(name, target) == ""
