// The slices of a patch may end in any order within a launch, and must always give the same bits.
#include <gtest/gtest.h>

#include <algorithm>
#include <array>
#include <cstdint>
#include <limits>
#include <vector>

#include "tests/support/emulator/emulator.hpp"
#include "tests/support/emulator/warp_words.hpp"

#include "kernels/fp16x3/slices.cuh"

namespace gemmdock::kernels::fp16x3 {
namespace {

constexpr std::array kTerms{0x1p24F, 1.0F, 1.0F, -0x1p24F};

// Returns the sum of each slice that took the patch for its own.
std::vector<float> join_in_order(const std::array<uint32_t, kTerms.size()>& order, uint32_t patch) {
  std::vector<float> partial_sums(kTerms.size() * kPatchesPerTile * kPatchElements,
                                  std::numeric_limits<float>::quiet_NaN());
  std::array<uint32_t, kPatchesPerTile> stored{};
  Schedule schedule{};
  schedule.split_k_tiles = schedule.cluster_blocks = schedule.stream_k_slices = 1;
  schedule.split_k_slices = kTerms.size();
  schedule.partial_sums = partial_sums.data();
  schedule.stored_slices = stored.data();
  schedule.owner_of_patch = 0x3210;
  std::vector<float> totals;
  for (const uint32_t term : order) {
    shim::run({.grid = {}, .threads = 32}, shim::Order::kForward, [&] {
      PatchSums sums;
      for (auto& half : sums) std::ranges::fill(half, kTerms.at(term));
      Unit unit{};
      unit.term = term;
      if (join_slices(sums, schedule, unit, patch) && threadIdx.x == 31) totals.push_back(sums[1][63]);
    });
  }
  return totals;
}

TEST(SlicesOfAPatch, AreAddedOnceAndFromTheOwnerOnWhicheverEndsLast) {
  constexpr std::array kFromOwner{0.0F, 2.0F, 2.0F, 2.0F};
  std::array<uint32_t, kTerms.size()> order{0, 1, 2, 3};
  do {
    for (uint32_t patch = 0; patch < kTerms.size(); ++patch) {
      EXPECT_EQ(join_in_order(order, patch), std::vector{kFromOwner.at(patch)}) << ::testing::PrintToString(order);
    }
  } while (std::ranges::next_permutation(order).found);
}

}  // namespace
}  // namespace gemmdock::kernels::fp16x3
