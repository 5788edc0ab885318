// Launches the kernel that adds the parts of a split over k.
#pragma once

#include <gemmdock/plugin.hpp>

#include <cstdint>

#include "kernels/common/gemm.hpp"
#include "kernels/fp32/tile_shape.hpp"

namespace gemmdock::plugin {

// Lanes share a vector's parts until each has one batch of loads, or there are threads enough.
inline void record_adding(const kernels::Gemm& gemm, kernels::fp32::Parts parts, Recorder& recorder) {
  constexpr int kMostLaneBits = 5;
  constexpr int64_t kEnoughThreads = 65536;
  const int64_t vectors = parts.column_stride / 4 * gemm.n * gemm.batch;
  while (parts.lane_bits < kMostLaneBits && (kernels::fp32::kPartsInFlight << parts.lane_bits) < parts.count &&
         (vectors << parts.lane_bits) < kEnoughThreads) {
    ++parts.lane_bits;
  }
  recorder.launch({.kernel = "sgemm_add_parts",
                   .grid = ceil_div(vectors << parts.lane_bits, kernels::fp32::kAddPartsThreads),
                   .block = kernels::fp32::kAddPartsThreads,
                   .dependent = true},
                  gemm, parts);
}

}  // namespace gemmdock::plugin
