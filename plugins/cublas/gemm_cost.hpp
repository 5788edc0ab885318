// cuBLAS's time for real GEMM, near its best, so that the drop-in serves only sure gains.
#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <gemmdock/plugin.hpp>
#include <limits>
#include <utility>

#include "plugins/common/cost_model.hpp"

namespace gemmdock::plugin {

// Of a multiprocessor, with the tile that suits the problem best. Split-K is taken to fill every wave.
inline double tiled_cycles(const Problem& problem, const Device& device, double peak_flops) {
  constexpr std::array<std::pair<int, int>, 5> kTiles{{{32, 32}, {128, 32}, {32, 128}, {64, 64}, {128, 128}}};
  const auto& costs = costs_of(device).cublas_tile;
  const double depth = real(round_up(problem.k, 8)) * device.fp32_flops / peak_flops;
  const double store = costs.store_cycles + (problem.beta_is_zero != 0 ? 0 : costs.beta_cycles);
  double least = std::numeric_limits<double>::infinity();
  for (const auto& [rows, columns] : kTiles) {
    const double step =
        rows * columns / (costs.share_of_peak * multiply_adds_per_cycle(device)) + (rows + columns) * costs.copy_cycles;
    const double tiles = tile_count(problem.m, problem.n, problem.batch, rows, columns);
    least = std::min(least, tiles * (depth * step + rows * columns * store));
  }
  return least / device.multiprocessors;
}

// Arithmetic and traffic mostly overlap. A long k is summed as a tree.
inline double gemm_seconds(const Problem& problem, const Device& device, double peak_flops) {
  const Costs& costs = costs_of(device);
  const double start =
      costs.cublas.launch_seconds + costs.cublas.depth_latency * std::log2(problem.k) / device.clock_hz;
  const double traffic = (input_bytes(problem) + output_bytes(problem)) / device.memory_bytes_per_second;
  if (problem.m == 1 || problem.n == 1) return start + traffic / costs.cublas.vector_memory_share;
  const double in_turn = costs.cublas_tile.depth_latency * std::min(real(problem.k), costs.cublas_tile.unsplit_depth);
  return start + in_turn / device.clock_hz +
         std::hypot(tiled_cycles(problem, device, peak_flops) / device.clock_hz, traffic / costs.all.memory_share);
}

}  // namespace gemmdock::plugin
