// The launch policy of the matrix-vector kernels. Teams of warps read a matrix with adjacent depth, and bands of lines
// read one with adjacent lines.
#pragma once

#include <gemmdock/plugin.hpp>

#include <algorithm>
#include <array>
#include <cmath>

#include "kernels/common/gemm_arguments.hpp"
#include "kernels/simt/matrix_vector.hpp"
#include "plugins/common/cost_model.hpp"

namespace gemmdock::plugin {

class VectorPolicy {
 public:
  static Answer query(const Problem& problem, const Device& device) {
    const int lines = is_depth_major(problem) ? Teams::kLines : kBandKernels.back().lines;
    if (real(groups(problem, lines)) * real(problem.batch) > kMostBlocks - kTeamWarps)
      return decline("too many rows for this kernel's 32-bit count");
    return accept(std::max(best_plan(problem, device).seconds, memory_seconds(problem, device)));
  }

  static void record(const Call& call, Recorder& recorder) {
    const Plan plan = best_plan(call.problem, call.device);
    const bool teams = is_depth_major(call.problem), transposed = call.problem.m < call.problem.n;
    const bool leaves_room =
        (plan.busiest_blocks + 1) * plan.warps <= (teams ? Teams::kResidentWarps : Bands::kResidentWarps) &&
        plan.warps > kLeastWarps;
    const auto sums_bytes = static_cast<uint32_t>(teams ? 0 : sizeof(float) * plan.warps * plan.kernel.lines);
    const Launch launch{
        .kernel = plan.kernel.name,
        .grid = {plan.blocks, plan.cluster_blocks},
        .block = plan.warps * kWarpLanes,
        .shared_bytes = std::max(sums_bytes, leaves_room ? shared_bytes_to_admit(call.device, plan.busiest_blocks) : 0),
        .cluster = plan.cluster_blocks > 1 ? Dim3{1, plan.cluster_blocks, 1} : Dim3{0, 0, 0},
        .dependent = true};
    const auto matrix_groups = kernels::divisor_of(groups(call.problem, plan.kernel.lines));
    if (!teams) return recorder.launch(launch, gemm_of(call), Bands{matrix_groups, transposed});
    recorder.launch(launch, gemm_of(call),
                    Teams{matrix_groups, kernels::divisor_of(plan.depth_warps),
                          static_cast<uint32_t>(plan.warps / plan.depth_warps), transposed});
  }

 private:
  using Teams = kernels::simt::VectorTeams;
  using Bands = kernels::simt::VectorBands;
  static constexpr int64_t kWarpLanes = 32, kLeastWarps = 4;
  static constexpr int64_t kTeamWarps = 8;  // Small teams share a block of so many.

  struct Kernel {
    const char* name;
    int lines;
  };
  static constexpr Kernel kTeamKernel{"sgemm_matrix_vector", Teams::kLines};
  // Narrow bands fill the GPU with fewer lines, but read in shorter runs.
  static constexpr std::array kBandKernels{Kernel{"sgemm_band_vector_128", 128}, Kernel{"sgemm_band_vector_64", 64},
                                           Kernel{"sgemm_band_vector_32", 32}};

  struct Plan {
    Kernel kernel;
    int64_t warps, depth_warps, cluster_blocks;  // Of a block's warps, `depth_warps` share each line.
    int64_t blocks, busiest_blocks;              // Along the grid's x axis, and on the busiest multiprocessor.
    double seconds = 0;
  };

  static bool is_depth_major(const Problem& problem) {
    return problem.m < problem.n ? b_is_depth_major(problem) : a_is_depth_major(problem);
  }
  static int64_t groups(const Problem& problem, int lines) { return ceil_div(std::max(problem.m, problem.n), lines); }
  static Plan best_plan(const Problem& problem, const Device& device) {
    return (is_depth_major(problem) ? search_teams : search_bands)(problem, device).best.value();
  }

  // The terms add up, since a warp does nothing while it waits, and so each hides part of the memory's time.
  static double seconds(const Device& device, const Plan& plan, int resident_warps, double chunks, double memory) {
    const auto& costs = costs_of(device).vector;
    const double warps = real(plan.busiest_blocks * plan.warps);
    const double cycles = costs.start_latency + (plan.cluster_blocks > 1 ? costs.cluster_latency : 0) +
                          warps * costs.warp_cycles +
                          std::ceil(warps / resident_warps) * std::ceil(chunks) * costs.chunk_latency;
    return launch_seconds(device, true) + cycles / device.clock_hz + costs.unhidden_share * memory;
  }

  static Cheapest<Plan> search_teams(const Problem& problem, const Device& device) {
    Cheapest<Plan> plans;
    // With this many sizes, one of them nearly fills its last wave.
    for (const int64_t team_warps : {1, 2, 4, 6, 8, 12, 24}) {
      const int64_t block_teams = std::max<int64_t>(kTeamWarps / team_warps, 1);
      const int64_t blocks = ceil_div(groups(problem, Teams::kLines) * problem.batch, block_teams);
      Plan plan{kTeamKernel, team_warps * block_teams, team_warps, 1, blocks, ceil_div(blocks, device.multiprocessors)};
      const double chunks = real(problem.k) / real(Teams::kChunkDepth * team_warps);
      plan.seconds = seconds(device, plan, Teams::kResidentWarps, chunks, memory_seconds(problem, device));
      plans.consider(plan, {team_warps});
    }
    return plans;
  }

  static Cheapest<Plan> search_bands(const Problem& problem, const Device& device) {
    const auto& costs = costs_of(device).vector;
    const bool aligned = problem.m < problem.n ? problem.alignment_b >= 128 && problem.ldb % kLineFloats == 0
                                               : problem.alignment_a >= 128 && problem.lda % kLineFloats == 0;
    Cheapest<Plan> plans;
    for (const Kernel& kernel : kBandKernels) {
      const int64_t clusters = groups(problem, kernel.lines) * problem.batch;
      const double memory = memory_seconds(problem, device, aligned ? 1 : 1 + costs.run_floats / kernel.lines);
      const auto consider = [&](int64_t warps, int64_t cluster_blocks, int64_t busiest_blocks) {
        Plan plan{kernel, warps, warps, cluster_blocks, clusters, busiest_blocks};
        const double chunks =
            real(problem.k) * kernel.lines / real(kernels::simt::kVectorLoads * kWarpLanes * warps * cluster_blocks);
        const bool crowds = has_dependent_launch(device) && busiest_blocks * warps >= Bands::kResidentWarps;
        plan.seconds = seconds(device, plan, Bands::kResidentWarps, chunks, memory) +
                       (crowds ? costs.crowding_latency / device.clock_hz : 0);
        plans.consider(plan, {kernel.lines, warps, cluster_blocks});
      };
      for (int64_t warps = kLeastWarps; warps <= 32; warps *= 2)
        consider(warps, 1, ceil_div(clusters, device.multiprocessors));
      if (!has_clusters(device)) continue;
      // Clusters must all run at once: one that waits for a whole group of places is very late.
      int blocks = 1;
      for (const int cluster_blocks : {2, 3, 4, 6, 8}) {
        while (8 * blocks <= Bands::kResidentWarps && resident_clusters(device, cluster_blocks, blocks) < clusters)
          ++blocks;
        for (int warps = 8; warps * blocks <= Bands::kResidentWarps; warps *= 2)
          consider(warps, cluster_blocks, blocks);
      }
    }
    return plans;
  }
};

}  // namespace gemmdock::plugin
