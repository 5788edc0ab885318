// The launch policy of the matrix-vector kernel for a matrix with adjacent depth.
#pragma once

#include <gemmdock/plugin.hpp>

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>

#include "kernels/common/gemm_arguments.hpp"
#include "kernels/simt/matrix_vector.hpp"
#include "plugins/common/cost_model.hpp"

namespace gemmdock::plugin {

class VectorPolicy {
 public:
  static Answer query(const Problem& problem, const Device& device) {
    if (teams(problem) > kMostBlocks - kLayouts.front().block_teams)
      return decline("too many rows for this kernel's 32-bit count");
    return accept(std::max(best_plan(problem, device).seconds, memory_seconds(problem, device)));
  }

  static void record(const Call& call, Recorder& recorder) {
    const Plan plan = best_plan(call.problem, call.device);
    const Layout& layout = plan.layout;
    const bool leaves_room = (plan.blocks_in_turn + 1) * layout.warps() <= Teams::kResidentWarps;
    recorder.launch({.kernel = "sgemm_matrix_vector",
                     .grid = blocks(call.problem, layout),
                     .block = layout.warps() * kWarpLanes,
                     .shared_bytes = leaves_room ? shared_bytes_to_admit(call.device, plan.blocks_in_turn) : 0,
                     .dependent = true},
                    gemm_of(call),
                    Teams{kernels::divisor_of(matrix_teams(call.problem)), kernels::divisor_of(layout.team_warps),
                          layout.block_teams, call.problem.m < call.problem.n});
  }

 private:
  using Teams = kernels::simt::VectorTeams;
  static constexpr int kWarpLanes = 32;

  struct Layout {
    uint32_t team_warps, block_teams;
    [[nodiscard]] int64_t warps() const { return int64_t{team_warps} * block_teams; }
  };
  // With this many sizes, one of them nearly fills its last wave.
  static constexpr std::array kLayouts{Layout{1, 8}, Layout{2, 4},  Layout{4, 2}, Layout{6, 1},
                                       Layout{8, 1}, Layout{12, 1}, Layout{24, 1}};

  // In cycles, fitted to timings of random shapes on an H200. The terms add up, since a warp does nothing while it
  // waits, and so each hides part of the memory's time.
  static constexpr double kWarpCycles = 52;   // Of a multiprocessor: for a warp's indices and its sums,
  static constexpr double kChunkCycles = 46;  // and for each chunk.
  static constexpr double kStartLatency = 1040;
  static constexpr double kChunkLatency = 990;
  static constexpr double kMemoryShare = 0.61;

  struct Plan {
    Layout layout;
    int64_t blocks_in_turn;  // On the busiest multiprocessor.
    double seconds;
  };

  static int64_t matrix_teams(const Problem& problem) {
    return ceil_div(std::max(problem.m, problem.n), Teams::kLines);
  }
  static double teams(const Problem& problem) { return real(matrix_teams(problem)) * real(problem.batch); }
  static int64_t blocks(const Problem& problem, const Layout& layout) {
    return ceil_div(matrix_teams(problem) * problem.batch, layout.block_teams);
  }

  static Plan best_plan(const Problem& problem, const Device& device) {
    Plan best{{}, 0, std::numeric_limits<double>::infinity()};
    for (const Layout& layout : kLayouts) {
      const Plan plan = plan_with(problem, device, layout);
      if (plan.seconds < best.seconds) best = plan;
    }
    return best;
  }

  static Plan plan_with(const Problem& problem, const Device& device, const Layout& layout) {
    const double chunks = std::max(real(problem.k) / (Teams::kChunkDepth * layout.team_warps), 1.0);
    const int64_t blocks_in_turn = ceil_div(blocks(problem, layout), device.multiprocessors);
    const int64_t warps = blocks_in_turn * layout.warps();
    const double cycles = kStartLatency + real(warps) * (kWarpCycles + chunks * kChunkCycles) +
                          real(ceil_div(warps, Teams::kResidentWarps)) * std::ceil(chunks) * kChunkLatency;
    return {layout, blocks_in_turn,
            launch_seconds(device, true) + cycles / device.clock_hz + kMemoryShare * memory_seconds(problem, device)};
  }
};

}  // namespace gemmdock::plugin
