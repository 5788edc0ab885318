// Split-K through the workspace: each slice of k writes a matrix of partial sums, and a second kernel adds them.
#pragma once

#include <gemmdock/plugin.hpp>

#include <cstdint>

#include "kernels/common/gemm.hpp"
#include "kernels/simt/tile_shape.hpp"
#include "plugins/common/cost_model.hpp"

namespace gemmdock::plugin {

constexpr int64_t partial_column_stride(const Problem& problem) { return round_up(problem.m, 4); }

constexpr double partial_bytes(const Problem& problem) {
  return sizeof(float) * real(partial_column_stride(problem)) * real(problem.n) * real(problem.batch);
}

// The second launch, and the partial sums' way out and back.
inline double reduction_seconds(const Problem& problem, const Device& device, int64_t partials) {
  const auto& costs = costs_of(device).reduction;
  return launch_seconds(device, true) + costs.latency / device.clock_hz +
         costs.passes * real(partials) * partial_bytes(problem) / device.memory_bytes_per_second;
}

// Lanes share a vector's partial sums until each has one batch of loads, or there are threads enough.
// A kernel that leaves no room beside its blocks passes its device, so that the reducing blocks are spread over it.
inline void record_reduction(const kernels::Gemm& gemm, kernels::simt::Partials partials, Recorder& recorder,
                             const Device* crowded = nullptr) {
  constexpr int64_t kMostBlocksToSpread = 8;  // For each multiprocessor.
  constexpr int kMostLaneBits = 5;
  constexpr int64_t kEnoughThreads = 65536;
  const int64_t vectors = partials.column_stride / 4 * gemm.n * gemm.batch;
  while (partials.lane_bits < kMostLaneBits &&
         (kernels::simt::kPartialsInFlight << partials.lane_bits) < partials.count &&
         (vectors << partials.lane_bits) < kEnoughThreads) {
    ++partials.lane_bits;
  }
  const int64_t blocks = ceil_div(vectors << partials.lane_bits, kernels::simt::kReductionThreads);
  const bool spreads = crowded != nullptr && blocks <= kMostBlocksToSpread * crowded->multiprocessors;
  recorder.launch(
      {.kernel = "sgemm_split_k_reduction",
       .grid = blocks,
       .block = kernels::simt::kReductionThreads,
       .shared_bytes =
           spreads ? shared_bytes_to_admit(*crowded, static_cast<uint32_t>(ceil_div(blocks, crowded->multiprocessors)))
                   : 0,
       .dependent = true},
      gemm, partials);
}

}  // namespace gemmdock::plugin
