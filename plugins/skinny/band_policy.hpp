// The launch policy of the matrix-vector kernel for a matrix with adjacent lines.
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

class BandPolicy {
 public:
  static Answer query(const Problem& problem, const Device& device) {
    if (bands(problem, kKernels.back().lines) > kMostBlocks)
      return decline("too many rows for this kernel's 32-bit count");
    return accept(std::max(best_plan(problem, device).seconds, memory_seconds(problem, device)));
  }

  static void record(const Call& call, Recorder& recorder) {
    const Plan plan = best_plan(call.problem, call.device);
    const int lines = plan.kernel->lines;
    const auto sums_bytes = static_cast<uint32_t>(sizeof(float) * plan.warps * lines);
    const bool leaves_room =
        (plan.blocks_in_turn + 1) * plan.warps <= Bands::kResidentWarps && plan.warps > kLeastWarps;
    recorder.launch(
        {.kernel = plan.kernel->name,
         .grid = {static_cast<int64_t>(bands(call.problem, lines)), plan.cluster_blocks},
         .block = plan.warps * kWarpLanes,
         .shared_bytes =
             std::max(sums_bytes, leaves_room ? shared_bytes_to_admit(call.device, plan.blocks_in_turn) : 0),
         .cluster = plan.cluster_blocks > 1 ? Dim3{1, plan.cluster_blocks, 1} : Dim3{0, 0, 0},
         .dependent = true},
        gemm_of(call), Bands{kernels::divisor_of(matrix_bands(call.problem, lines)), call.problem.m < call.problem.n});
  }

 private:
  using Bands = kernels::simt::VectorBands;
  static constexpr int kWarpLanes = 32;
  static constexpr int kLeastWarps = 4;

  struct Kernel {
    const char* name;
    int lines;
  };
  // Narrow bands fill the GPU with fewer lines, but read in shorter runs.
  static constexpr std::array kKernels{Kernel{"sgemm_band_vector_128", 128}, Kernel{"sgemm_band_vector_64", 64},
                                       Kernel{"sgemm_band_vector_32", 32}};

  // In cycles, fitted to timings of random shapes on an H200. The terms add up, since a warp does nothing while it
  // waits, and so each hides part of the memory's time.
  static constexpr double kWarpCycles = 90;   // Of a multiprocessor: for a warp's indices and its sums,
  static constexpr double kChunkCycles = 68;  // and for each chunk.
  static constexpr double kStartLatency = 1160;
  static constexpr double kChunkLatency = 885;
  static constexpr double kClusterLatency = 925;
  static constexpr double kCrowdingCycles = 1500;  // A full multiprocessor has no room to start the next launch early.
  static constexpr double kMemoryShare = 0.54;
  static constexpr double kRunFloats = 9.6;  // What an unaligned run costs beyond its own floats.

  struct Plan {
    const Kernel* kernel;
    int warps, cluster_blocks;
    int64_t blocks_in_turn;  // On the busiest multiprocessor.
    double seconds;
  };

  static int64_t matrix_bands(const Problem& problem, int lines) {
    return ceil_div(std::max(problem.m, problem.n), lines);
  }
  static double bands(const Problem& problem, int lines) {
    return real(matrix_bands(problem, lines)) * real(problem.batch);
  }

  static Plan best_plan(const Problem& problem, const Device& device) {
    const bool aligned = problem.m < problem.n ? problem.alignment_b >= 128 && problem.ldb % kLineFloats == 0
                                               : problem.alignment_a >= 128 && problem.lda % kLineFloats == 0;
    Plan best{nullptr, 0, 0, 0, std::numeric_limits<double>::infinity()};
    for (const Kernel& kernel : kKernels) {
      const auto clusters = static_cast<int64_t>(bands(problem, kernel.lines));
      const double memory = kMemoryShare * memory_seconds(problem, device, aligned ? 1 : 1 + kRunFloats / kernel.lines);
      const auto consider = [&](int warps, int cluster_blocks, int64_t blocks_in_turn) {
        Plan plan{&kernel, warps, cluster_blocks, blocks_in_turn, 0};
        plan.seconds = launch_seconds(device, true) + cycles(problem, device, plan) / device.clock_hz + memory;
        if (plan.seconds < best.seconds) best = plan;
      };
      for (const int warps : {kLeastWarps, 8, 16, 32}) consider(warps, 1, ceil_div(clusters, device.multiprocessors));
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
    return best;
  }

  static double cycles(const Problem& problem, const Device& device, const Plan& plan) {
    const double round_floats = kernels::simt::kVectorLoads * kWarpLanes * plan.warps * plan.cluster_blocks;
    const double chunks = real(problem.k) * plan.kernel->lines / round_floats;
    const int64_t warps = plan.blocks_in_turn * plan.warps;
    const bool crowds = has_dependent_launch(device) && warps >= Bands::kResidentWarps;
    return kStartLatency + (plan.cluster_blocks > 1 ? kClusterLatency : 0) + (crowds ? kCrowdingCycles : 0) +
           real(warps) * (kWarpCycles + chunks * kChunkCycles) +
           real(ceil_div(warps, Bands::kResidentWarps)) * std::ceil(chunks) * kChunkLatency;
  }
};

}  // namespace gemmdock::plugin
