// Walks the FP16-split plugins' schedules as their kernels do, for far more shapes than could be multiplied.
#include <gtest/gtest.h>

#include <algorithm>
#include <cstdint>
#include <map>
#include <set>
#include <utility>
#include <vector>

#include "core/execute/plan.hpp"
#include "core/problem/problem.hpp"
#include "core/registry/registry.hpp"
#include "core/select/candidates.hpp"
#include "tests/support/emulator/run_plan.hpp"
#include "tests/support/emulator/warp_words.hpp"
#include "tests/support/gpu_models.hpp"
#include "tests/support/paths.hpp"
#include "tools/workbench/conformance/cases.hpp"

#include "kernels/fp16x3/schedule.cuh"

namespace gemmdock::kernels::fp16x3 {
namespace {

// The first panel of a plan, with the units of each cluster's last block.
struct Walk {
  Schedule schedule;
  uint32_t depth_slabs, workers;
  std::vector<Unit> units;
  uint32_t busiest_slabs = 0;

  Walk(const core::Variant& variant, const gemmdock_problem& problem, const gemmdock_device& device) {
    const core::Plan plan = core::dry_plan(variant, problem, device);
    const core::Step& product = plan.steps()[1];
    schedule = shim::argument_of<Schedule>(plan, product, 1);
    depth_slabs = shim::argument_of<Panel>(plan, product, 0).depth_slabs;
    workers = product.grid[0] / schedule.cluster_blocks;
    std::vector<uint32_t> slabs(workers);  // The worker that has done least claims the next unit.
    for (uint32_t index = 0; index < schedule.units; ++index) {
      const Unit& unit = units.emplace_back(at(index));
      *std::ranges::min_element(slabs) += unit.end_slab - unit.first_slab;
    }
    busiest_slabs = std::ranges::max(slabs);
  }

  [[nodiscard]] Unit at(uint32_t index) const {
    return unit_at(schedule, depth_slabs, index, schedule.cluster_blocks - 1);
  }

  // Whether the terms that the join reads are those of its own tile, run through all of k, and leave none unread.
  [[nodiscard]] bool joins_every_slab_once() const {
    std::map<uint32_t, Unit> slots;
    for (const Unit& unit : units) {
      if (unit.sliced && !slots.emplace(term_slot(schedule, unit.first_slot, unit.term), unit).second) return false;
    }
    if (units.size() != schedule.whole_tiles + slots.size()) return false;
    if (!slots.empty() && slots.rbegin()->first >= slots.size() * schedule.cluster_blocks) return false;
    for (uint32_t tile = 0; tile < schedule.split_k_tiles; ++tile) {
      const Unit first = at(schedule.whole_tiles + tile);
      uint32_t slab = 0;
      for (uint32_t term = 0; term < term_count(schedule, first.first_slot); ++term) {
        const auto slot = slots.extract(term_slot(schedule, first.first_slot, term));
        if (slot.empty()) return false;
        const Unit& unit = slot.mapped();
        if (unit.tile_row != first.tile_row || unit.tile_column != first.tile_column) return false;
        if (unit.term != term || unit.first_slot != first.first_slot) return false;
        if (unit.first_slab != slab || unit.end_slab <= slab) return false;
        slab = unit.end_slab;
      }
      if (slab != depth_slabs) return false;
    }
    return slots.empty();
  }
};

class SplitSchedules : public ::testing::Test {
 protected:
  core::Registry registry_;
  const core::Plugin& hopper_ = registry_.load(testing::plugin_folder() / "hopper_split.so");
  const core::Plugin& ampere_ = registry_.load(testing::plugin_folder() / "ampere_split.so");
};

TEST_F(SplitSchedules, CoverEveryTileOnceWhateverIsLeftForTheLastWave) {
  int recut = 0;
  for (const auto& [plugin, device] : {std::pair{&hopper_, testing::kH100}, {&ampere_, testing::kA100}}) {
    for (const core::Variant& variant : plugin->variants) {
      for (int64_t tiles = 1; tiles <= 200; ++tiles) {
        for (const int64_t k : {64, 130, 700, 1950, 2600, 5000, 8192, 30000}) {
          const Walk walk(variant, core::dense_problem(256 * tiles, 128, k), device);
          ASSERT_TRUE(walk.joins_every_slab_once()) << variant.name << ": " << tiles << " tiles, k = " << k;
          recut += walk.schedule.stream_k_slices > 1 ? 1 : 0;
        }
      }
    }
  }
  EXPECT_GT(recut, 100);
}

TEST(TriangularSchedules, CoverEachTileOnAndBelowTheDiagonalOnce) {
  for (const uint32_t cluster_blocks : {1, 2}) {
    for (uint32_t rows = 1; rows <= 35; ++rows) {
      Schedule schedule{};
      schedule.cluster_blocks = cluster_blocks;
      schedule.triangle_rows = rows;
      schedule.whole_tiles = (rows + 1) * rows / cluster_blocks;
      schedule.grid.matrix_tiles = divisor_of(schedule.whole_tiles);
      std::set<std::pair<uint32_t, uint32_t>> tiles;
      for (uint32_t i = 0; i < schedule.whole_tiles * cluster_blocks; ++i) {
        const Unit unit = unit_at(schedule, 1, i / cluster_blocks, i % cluster_blocks);
        ASSERT_LT(unit.tile_row, rows);
        ASSERT_LE(unit.tile_column / 2, unit.tile_row);
        tiles.emplace(unit.tile_row, unit.tile_column);
      }
      EXPECT_EQ(tiles.size(), rows * (rows + 1));
    }
  }
}

// 36 tiles on 66 workers. If the 30 helpers took whole ends, 6 would take two, and the busiest a fifth over its share.
TEST_F(SplitSchedules, ShareAWaveThatIsJustOverHalfFullEvenly) {
  const Walk walk(hopper_.variants.front(), core::dense_problem(1536, 1536, 10000), testing::kH100);
  ASSERT_EQ(walk.workers, 66U);
  EXPECT_LE(walk.busiest_slabs, 1.04 * 36 * walk.depth_slabs / 66);
}

TEST_F(SplitSchedules, WithRecutSlicesAreInTheCheckSuite) {
  const std::vector<conformance::Case> cases = conformance::make_cases({.on_gpu = true});
  for (const core::Variant& variant : hopper_.variants) {
    const auto is_recut = [&](const conformance::Case& test) {
      const gemmdock_problem problem = core::canonicalize_shape(verify::call_of(test.workload)).problem;
      return test.group == "large" && Walk(variant, problem, testing::kH100).schedule.stream_k_slices > 1;
    };
    EXPECT_TRUE(std::ranges::any_of(cases, is_recut)) << variant.name;
  }
}

}  // namespace
}  // namespace gemmdock::kernels::fp16x3
