// Many threads, changing shapes and short-lived streams. SOAK_CALLS sets the number of calls; try a million.
#include <unistd.h>

#include <barrier>
#include <cmath>
#include <fstream>
#include <random>
#include <thread>

#include "tests/gpu/gpu_fixture.hpp"

namespace gemmdock::testing {
namespace {

using GpuSoak = Gpu;

constexpr int kSoakThreads = 8;
constexpr int kCallsPerRound = 1000;
constexpr int64_t kSide = 512;
constexpr int64_t kDepth = 8192;  // Times the calls of a round, under 2^24.

// Every call adds its k to a corner of one C, so one wrong element of any call shows at the end of the round.
void run_round(const Handle& handle, const ConstantProduct& product, std::mt19937& random) {
  const auto log_uniform = [&](int64_t most) {
    return std::lround(std::pow(most, std::uniform_real_distribution()(random)));
  };
  const Stream stream = make_stream();
  cuda_check(cudaMemsetAsync(product.c.get(), 0, kSide * kSide * sizeof(float), stream.get()));
  std::vector<float> expected(kSide * kSide);
  for (int i = 0; i < kCallsPerRound; ++i) {
    gemmdock_call call = product.call;
    call.m = log_uniform(kSide);
    call.n = log_uniform(kSide);
    call.k = log_uniform(kDepth);
    call.transpose_a = i % 2;
    call.transpose_b = i / 2 % 2;
    call.lda = call.transpose_a != 0 ? call.k : call.m;
    call.ldb = call.transpose_b != 0 ? call.n : call.k;
    call.beta = 1;
    call.stream = stream.get();
    handle.multiply(call);
    expected[(call.n - 1) * kSide + call.m - 1] += static_cast<float>(call.k);
  }
  for (int64_t i = kSide * kSide - 2; i >= 0; --i) expected[i] += i % kSide < kSide - 1 ? expected[i + 1] : 0;
  for (int64_t i = kSide * (kSide - 1) - 1; i >= 0; --i) expected[i] += expected[i + kSide];

  std::vector<float> result(expected.size());
  cuda_check(
      cudaMemcpyAsync(result.data(), product.c.get(), result.size() * sizeof(float), cudaMemcpyDefault, stream.get()));
  cuda_check(cudaStreamSynchronize(stream.get()));
  EXPECT_TRUE(result == expected);
}

void print_memory(long calls) {
  size_t free_bytes = 0;
  size_t total_bytes = 0;
  size_t mapped_pages = 0;
  size_t resident_pages = 0;
  cudaMemGetInfo(&free_bytes, &total_bytes);
  std::ifstream("/proc/self/statm") >> mapped_pages >> resident_pages;
  std::printf("%8ld calls: host %zu MiB, whole GPU %zu MiB\n", calls, resident_pages * getpagesize() >> 20U,
              (total_bytes - free_bytes) >> 20U);
  std::fflush(stdout);
}

TEST_F(GpuSoak, EveryCallIsRight) {
  const char* given = std::getenv("SOAK_CALLS");
  const long rounds = std::max(1L, (given != nullptr ? std::atol(given) : 32'000) / (kSoakThreads * kCallsPerRound));
  const Handle handle{gemmdock_options{}};
  long done = 0;
  std::barrier round_end(kSoakThreads, [&]() noexcept {
    if (++done % std::max(1L, rounds / 5) == 0) print_memory(done * kSoakThreads * kCallsPerRound);
  });
  std::vector<std::jthread> threads;
  threads.reserve(kSoakThreads);
  for (int t = 0; t < kSoakThreads; ++t) {
    threads.emplace_back([&, t] {
      const ConstantProduct product(kSide, kSide, kDepth);
      std::mt19937 random(t);
      for (long round = 0; round < rounds; ++round) {
        EXPECT_NO_THROW(run_round(handle, product, random));
        round_end.arrive_and_wait();
      }
    });
  }
}

}  // namespace
}  // namespace gemmdock::testing
