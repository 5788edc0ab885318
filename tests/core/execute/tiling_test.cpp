// How a product of host matrices is cut to fit a GPU's memory.
#include "core/execute/staging/tiling.hpp"

#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <random>

#include "core/problem/problem.hpp"

namespace gemmdock::testing {
namespace {

TEST(Tiling, CoversEachTileOnceWithinTheMemory) {
  std::mt19937_64 random(1);
  const auto up_to = [&](double bits) {
    return std::llround(std::exp2(std::uniform_real_distribution(0.0, bits)(random)));
  };
  for (int trial = 0; trial < 2000; ++trial) {
    const gemmdock_problem problem =
        core::dense_problem(up_to(18), up_to(18), up_to(22), false, false, up_to(trial % 3 * 5));
    const uint64_t bytes = up_to(22) * 4096;
    const int64_t workers = up_to(3);
    core::Tiling tiling = core::choose_tiling(problem, bytes, workers).value();
    const int64_t blocks = tiling.block_count();
    if (trial % 2 == 1) tiling = core::with_tall_tiles(tiling);
    ASSERT_EQ(tiling.block_count(), blocks);
    ASSERT_LE(tiling.device_floats() * sizeof(float), bytes) << core::to_string(problem);
    ASSERT_GE(tiling.block_count(), std::min(workers, tiling.tile_count()));
    if (tiling.tile_count() > 500) continue;
    std::vector<int> visits(tiling.tile_count());
    for (int64_t index = 0; index < tiling.block_count(); ++index) {
      const auto [first, rows, columns] = tiling.block(index);
      for (int64_t tile = 0; tile < rows * columns; ++tile) {
        ++visits.at(tiling.index_of({first.row + tile % rows, first.column + tile / rows, first.group}));
      }
    }
    ASSERT_EQ(std::ranges::count(visits, 1), tiling.tile_count());
  }
}

TEST(Tiling, SendsEachOperandOnceWhenCFits) {
  const core::Tiling tiling = core::choose_tiling(core::dense_problem(16384, 16384, 16384), 9ULL << 28U, 1).value();
  EXPECT_EQ(tiling.floats_sent(), 2.0 * 16384 * 16384);
  EXPECT_EQ(tiling.rows.step, 4096);
  EXPECT_EQ(core::with_tall_tiles(tiling).rows.step, 16384);
}

}  // namespace
}  // namespace gemmdock::testing
