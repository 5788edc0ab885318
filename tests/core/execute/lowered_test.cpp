// Lowered calls on the fake driver. Its kernels do nothing, so tests/routines has the results.
#include <gmock/gmock.h>

#include "core/cuda/context.hpp"
#include "tests/core/execute/fixture.hpp"
#include "tests/support/allocations.hpp"
#include "tests/support/failure.hpp"

namespace gemmdock::testing {
namespace {

// On ones, which any product that runs changes.
struct SquareCall {
  SquareCall(gemmdock_routine routine, gemmdock_type type, int64_t order) : a(2 * order * order, 1), c(a) {
    call.routine = routine, call.type = type, call.uplo = GEMMDOCK_LOWER, call.memory = GEMMDOCK_MEMORY_DEVICE;
    call.m = call.n = call.k = call.lda = call.ldb = call.ldc = order;
    call.a = call.b = a.data(), call.c = c.data(), call.alpha = 1;
  }

  std::vector<float> a, c;
  gemmdock_call call{};
};

core::Settings in_small_blocks(std::optional<uint64_t> cap = {}) {
  core::Settings settings = emulated(cap);
  settings.largest_block = 4;
  return settings;
}

TEST_F(FakeDriver, ALoweredCallThatFailsSaysWhetherItHasTouchedC) {
  const cuda::ContextScope context;
  int before_any_step = 0, after_one = 0;
  for (int64_t successes = 0;; ++successes) {
    SquareCall solve(GEMMDOCK_TRSM, GEMMDOCK_FLOAT32, 12);
    core::Engine engine(in_small_blocks());
    fake::launched_blocks();
    fake::fail_after(successes);
    const Failure failure = failure_of([&] { engine.multiply(solve.call); });
    const bool has_failed = fake::failed_function() != nullptr;
    fake::fail_after(-1);
    if (!has_failed) break;
    after_one += failure.status == GEMMDOCK_EXECUTION_FAILED ? 1 : 0;
    if (failure.status == GEMMDOCK_SUCCESS || failure.status == GEMMDOCK_EXECUTION_FAILED) continue;
    ++before_any_step;
    EXPECT_EQ(fake::launched_blocks(), 0) << failure.message;
    EXPECT_EQ(solve.c, solve.a) << failure.message;
  }
  EXPECT_GT(before_any_step, 5);
  EXPECT_GT(after_one, 5);
}

TEST_F(FakeDriver, AWarmLoweredCallAllocatesNothing) {
  const cuda::ContextScope context;
  core::Engine engine(in_small_blocks());
  for (gemmdock_routine routine = GEMMDOCK_GEMM; routine <= GEMMDOCK_TRSM; ++routine) {
    const SquareCall square(routine,
                            core::takes_type(routine, GEMMDOCK_COMPLEX64) ? GEMMDOCK_COMPLEX64 : GEMMDOCK_FLOAT32, 9);
    engine.multiply(square.call);
    const int64_t allocations = allocation_count();
    engine.multiply(square.call);
    EXPECT_EQ(allocation_count(), allocations) << routine;
  }
}

TEST_F(FakeDriver, ALoweredCallStaysWithinTheCapAndTheFreeMemory) {
  const cuda::ContextScope context;
  const SquareCall product(GEMMDOCK_GEMM, GEMMDOCK_COMPLEX64, 128);
  EXPECT_GT(core::Engine(emulated()).multiply(product.call).workspace_bytes, 4 * kMiB);
  EXPECT_LE(core::Engine(emulated(kMiB / 4)).multiply(product.call).workspace_bytes, kMiB / 4);
  fake::limit_device_bytes(kMiB);
  EXPECT_EQ(failure_of([&] { core::Engine(emulated()).multiply(product.call); }).status, GEMMDOCK_OUT_OF_MEMORY);
}

TEST_F(FakeDriver, AGpuPluginSaysWhyItCannotTakeARoutineInHostMemory) {
  SquareCall product(GEMMDOCK_GEMM, GEMMDOCK_COMPLEX64, 4);
  product.call.memory = GEMMDOCK_MEMORY_HOST, product.call.plugin = "emulated";
  EXPECT_THAT(failure_of([&] { core::Engine(emulated()).multiply(product.call); }).message,
              ::testing::HasSubstr("runs only on the CPU"));
}

TEST_F(FakeDriver, AComplexMatrixOnAGpuMustBeAligned) {
  SquareCall product(GEMMDOCK_GEMM, GEMMDOCK_COMPLEX64, 4);
  product.call.m = 3;
  ++product.call.c;
  EXPECT_THAT(failure_of([&] { core::Engine(emulated()).multiply(product.call); }).message,
              ::testing::HasSubstr("aligned to 8 bytes"));
}

}  // namespace
}  // namespace gemmdock::testing
