// The launch policy of the matrix-vector kernel for a matrix with adjacent depth.
#pragma once

#include <gemmdock/plugin.hpp>

#include <algorithm>
#include <cmath>

#include "kernels/fp32/matrix_vector.hpp"
#include "plugins/common/cost_model.hpp"
#include "plugins/common/gemm_arguments.hpp"

namespace gemmdock::plugin {

class VectorPolicy {
 public:
  static Answer query(const Problem& problem, const Device& device) {
    if (teams(problem) * Teams::kBlockWarps > kMostBlocks)
      return decline("too many rows for this kernel's 32-bit count");
    return accept(best_team(problem, device).seconds);
  }

  static void record(const Call& call, Recorder& recorder) {
    const int warp_bits = best_team(call.problem, call.device).warp_bits;
    recorder.launch({.kernel = "sgemm_matrix_vector",
                     .grid = static_cast<int64_t>(blocks(call.problem, warp_bits)),
                     .block = Teams::kBlockWarps * kWarpLanes,
                     .dependent = true},
                    gemm_of(call),
                    Teams{kernels::divisor_of(matrix_teams(call.problem)), warp_bits, is_transposed(call.problem)});
  }

 private:
  using Teams = kernels::fp32::VectorTeams;
  static constexpr int kWarpLanes = 32;

  // In cycles, fitted to timings of random shapes on an H200.
  static constexpr double kWarpCycles = 24;    // Of a multiprocessor: for a warp's indices and its sums,
  static constexpr double kChunkCycles = 170;  // and for each chunk.
  static constexpr double kStartLatency = 900;
  static constexpr double kChunkLatency = 1650;

  struct Team {
    int warp_bits;
    double seconds;
  };

  static bool is_transposed(const Problem& problem) { return problem.m < problem.n; }
  static int64_t matrix_teams(const Problem& problem) {
    return ceil_div(std::max(problem.m, problem.n), Teams::kLines);
  }
  static double teams(const Problem& problem) { return real(matrix_teams(problem)) * real(problem.batch); }
  static double blocks(const Problem& problem, int warp_bits) {
    return std::ceil(teams(problem) * (1 << warp_bits) / Teams::kBlockWarps);
  }

  static Team best_team(const Problem& problem, const Device& device) {
    Team best{0, seconds(problem, device, 0)};
    for (int warp_bits = 1; (1 << warp_bits) <= Teams::kBlockWarps; ++warp_bits) {
      const Team larger{warp_bits, seconds(problem, device, warp_bits)};
      if (larger.seconds < best.seconds) best = larger;
    }
    return best;
  }

  static double seconds(const Problem& problem, const Device& device, int warp_bits) {
    const double chunks = std::max(real(problem.k) / (Teams::kChunkDepth << warp_bits), 1.0);
    const double blocks_in_turn = std::ceil(blocks(problem, warp_bits) / device.multiprocessors);
    const double work = blocks_in_turn * Teams::kBlockWarps * (kWarpCycles + chunks * kChunkCycles);
    const double waiting = std::ceil(blocks_in_turn / Teams::kResidentBlocks) * std::ceil(chunks) * kChunkLatency;
    return launch_seconds(device, true) + kStartLatency / device.clock_hz +
           overlapped(overlapped(work, waiting) / device.clock_hz, memory_seconds(problem, device));
  }
};

}  // namespace gemmdock::plugin
