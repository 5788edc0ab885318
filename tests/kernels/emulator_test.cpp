// Proves that the emulator shows each kind of fault, on one small kernel that can be broken in each way.
#include <gtest/gtest.h>

#include <algorithm>
#include <numeric>

#include "tests/support/emulator/emulator.hpp"
#include "tests/support/emulator/guarded_floats.hpp"

namespace gemmdock::shim {
namespace {

enum class Flaw {
  kNone,
  kNoCopyWait,
  kWaitsForTooFewCopies,
  kNoBarrierBeforeReading,
  kNoBarrierBeforeRefilling,
  kNoClusterBarrierBeforeEnding,
  kBarrierInBranch,
  kNoWaitForPriorGrids,
  kMisalignedCopy,
  kReadsPastTheEnd,
  kOverrunsSharedMemory
};

constexpr int kThreads = 64;
constexpr int kRounds = 2;
constexpr int kInputs = 2 * kRounds * kThreads;

// Each of two blocks sums its inputs through shared memory, and then writes the other block's sums.
void flawed_kernel(Flaw flaw, const float* input, float* output) {
  const uint32_t thread = thread_index.x;
  const uint32_t block = block_index.y;
  float* shared = dynamic_shared() + (flaw == Flaw::kOverrunsSharedMemory ? 1 : 0);
  if (flaw == Flaw::kReadsPastTheEnd) ++input;
  if (flaw != Flaw::kNoWaitForPriorGrids) wait_for_prior_grids();

  float sum = 0;
  for (int round = 0; round < kRounds; ++round) {
    const int bytes = flaw == Flaw::kMisalignedCopy ? 16 : 4;
    start_copy(shared + thread, input + (block * kRounds + round) * kThreads + thread, bytes, bytes);
    commit_copies();
    if (flaw != Flaw::kNoCopyWait) wait_for_copies(flaw == Flaw::kWaitsForTooFewCopies ? 1 : 0);
    if (flaw != Flaw::kNoBarrierBeforeReading) sync_block();
    sum += shared[kThreads - 1 - thread];
    if (flaw != Flaw::kNoBarrierBeforeRefilling) sync_block();
  }

  shared[thread] = sum;
  sync_cluster();
  output[block * kThreads + thread] = in_cluster_block(shared, 1 - static_cast<int>(block))[thread];
  if (flaw != Flaw::kNoClusterBarrierBeforeEnding) sync_cluster();
  if (flaw == Flaw::kBarrierInBranch && thread > 0) sync_block();
}

bool gives_right_sums(Flaw flaw, Order order = Order::kForward) {
  const GuardedFloats input(kInputs);
  const GuardedFloats output(2 * kThreads);
  std::iota(input.begin(), input.end(), 0.0F);
  run({.grid = {1, 2},
       .threads = kThreads,
       .cluster_blocks = 2,
       .shared_bytes = kThreads * sizeof(float),
       .dependent = true},
      order, [&] { flawed_kernel(flaw, input.begin(), output.begin()); });

  for (int index = 0; index < 2 * kThreads; ++index) {
    const int first = (1 - index / kThreads) * kRounds * kThreads + kThreads - 1 - index % kThreads;
    if (output.begin()[index] != input.begin()[first] + input.begin()[first + kThreads]) return false;
  }
  return true;
}

TEST(Emulator, GivesAWrongResultForEachRace) {
  for (const Order order : {Order::kForward, Order::kBackward}) {
    EXPECT_TRUE(gives_right_sums(Flaw::kNone, order));
    for (const Flaw flaw : {Flaw::kNoCopyWait, Flaw::kWaitsForTooFewCopies, Flaw::kNoBarrierBeforeReading,
                            Flaw::kNoBarrierBeforeRefilling, Flaw::kNoClusterBarrierBeforeEnding}) {
      EXPECT_FALSE(gives_right_sums(flaw, order)) << static_cast<int>(flaw);
    }
  }
}

TEST(Emulator, ReportsUndefinedBehaviour) {
  for (const Flaw flaw : {Flaw::kBarrierInBranch, Flaw::kNoWaitForPriorGrids, Flaw::kMisalignedCopy}) {
    EXPECT_THROW(gives_right_sums(flaw), KernelFault) << static_cast<int>(flaw);
  }
}

TEST(EmulatorDeathTest, StopsAtAnAccessOutOfBounds) {
  EXPECT_DEATH(gives_right_sums(Flaw::kReadsPastTheEnd), "");
  EXPECT_DEATH(gives_right_sums(Flaw::kOverrunsSharedMemory), "");
}

}  // namespace
}  // namespace gemmdock::shim
