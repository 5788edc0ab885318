// The launch policy of the matrix-vector kernel for a matrix with adjacent lines.
#pragma once

#include <gemmdock/plugin.hpp>

#include <algorithm>
#include <cmath>

#include "kernels/fp32/matrix_vector.hpp"
#include "plugins/common/cost_model.hpp"
#include "plugins/common/gemm_arguments.hpp"

namespace gemmdock::plugin {

class BandPolicy {
 public:
  static Answer query(const Problem& problem, const Device& device) {
    if (bands(problem) > kMostBlocks) return decline("too many rows for this kernel's 32-bit count");
    return accept(best_cluster(problem, device).seconds);
  }

  static void record(const Call& call, Recorder& recorder) {
    const int64_t blocks = best_cluster(call.problem, call.device).blocks;
    recorder.launch({.kernel = "sgemm_band_vector",
                     .grid = {static_cast<int64_t>(bands(call.problem)), blocks},
                     .block = Bands::kBlockWarps * 32,
                     .shared_bytes = Bands::kSharedBytes,
                     .cluster = blocks > 1 ? Dim3{1, blocks, 1} : Dim3{0, 0, 0},
                     .dependent = true},
                    gemm_of(call),
                    Bands{kernels::divisor_of(matrix_bands(call.problem)), call.problem.m < call.problem.n});
  }

 private:
  using Bands = kernels::fp32::VectorBands;

  // In cycles.
  static constexpr double kBlockCycles = 400;  // Of a multiprocessor: for a block's indices and its sums,
  static constexpr double kChunkCycles = 600;  // and for a chunk in each of its warps.
  static constexpr double kStartLatency = 2000;
  static constexpr double kChunkLatency = 1900;
  static constexpr double kClusterLatency = 1500;

  struct Cluster {
    int64_t blocks;
    double seconds;
  };

  static int64_t matrix_bands(const Problem& problem) {
    return ceil_div(std::max(problem.m, problem.n), Bands::kLines);
  }
  static double bands(const Problem& problem) { return real(matrix_bands(problem)) * real(problem.batch); }

  static Cluster best_cluster(const Problem& problem, const Device& device) {
    Cluster best{1, seconds(problem, device, 1)};
    for (int64_t blocks = 2; has_clusters(device) && blocks <= 8; ++blocks) {
      if (bands(problem) > real(resident_clusters(device, blocks, Bands::kResidentBlocks))) break;
      const Cluster larger{blocks, seconds(problem, device, blocks)};
      if (larger.seconds < best.seconds) best = larger;
    }
    return best;
  }

  static double seconds(const Problem& problem, const Device& device, int64_t cluster_blocks) {
    const double chunks = real(ceil_div(problem.k, cluster_blocks * Bands::kBlockWarps * Bands::kChunkDepth));
    const double blocks_in_turn = std::ceil(bands(problem) * real(cluster_blocks) / device.multiprocessors);
    const double work = blocks_in_turn * (kBlockCycles + chunks * kChunkCycles);
    const double waiting = std::ceil(blocks_in_turn / Bands::kResidentBlocks) * chunks * kChunkLatency;
    const double latency = kStartLatency + (cluster_blocks > 1 ? kClusterLatency : 0);
    return launch_seconds(device, true) + latency / device.clock_hz +
           overlapped(overlapped(work, waiting) / device.clock_hz,
                      memory_seconds(problem, device, short_run_factor(Bands::kLines, false)));
  }
};

}  // namespace gemmdock::plugin
