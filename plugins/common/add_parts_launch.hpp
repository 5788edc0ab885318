// Launches the kernel that adds the parts of a split over k.
#pragma once

#include <gemmdock/plugin.hpp>

#include <cstdint>

#include "kernels/common/gemm.hpp"
#include "kernels/simt/tile_shape.hpp"
#include "plugins/common/cost_model.hpp"

namespace gemmdock::plugin {

// Lanes share a vector's parts until each has one batch of loads, or there are threads enough.
// A kernel that leaves no room beside its blocks passes its device, so that the adding blocks are spread over it.
inline void record_adding(const kernels::Gemm& gemm, kernels::simt::Parts parts, Recorder& recorder,
                          const Device* crowded = nullptr) {
  constexpr int64_t kMostBlocksToSpread = 8;  // For each multiprocessor.
  constexpr int kMostLaneBits = 5;
  constexpr int64_t kEnoughThreads = 65536;
  const int64_t vectors = parts.column_stride / 4 * gemm.n * gemm.batch;
  while (parts.lane_bits < kMostLaneBits && (kernels::simt::kPartsInFlight << parts.lane_bits) < parts.count &&
         (vectors << parts.lane_bits) < kEnoughThreads) {
    ++parts.lane_bits;
  }
  const int64_t blocks = ceil_div(vectors << parts.lane_bits, kernels::simt::kAddPartsThreads);
  const bool spreads = crowded != nullptr && blocks <= kMostBlocksToSpread * crowded->multiprocessors;
  recorder.launch(
      {.kernel = "sgemm_add_parts",
       .grid = blocks,
       .block = kernels::simt::kAddPartsThreads,
       .shared_bytes =
           spreads ? shared_bytes_to_admit(*crowded, static_cast<uint32_t>(ceil_div(blocks, crowded->multiprocessors)))
                   : 0,
       .dependent = true},
      gemm, parts);
}

}  // namespace gemmdock::plugin
