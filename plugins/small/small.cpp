// Small matrices, alone or in batches: one launch and no workspace. The variant `direct` accepts every problem.
#include <gemmdock/plugin.hpp>

#include <algorithm>
#include <bit>
#include <cmath>

#include "kernels/common/gemm_arguments.hpp"
#include "kernels/simt/small_shape.hpp"
#include "kernels/simt/tile_shape.hpp"
#include "plugins/common/cost_model.hpp"

namespace gemmdock::plugin {
namespace {

namespace simt = kernels::simt;

constexpr double kWarpLanes = 32, kResidentWarps = 32;
constexpr double kSchedulers = 4;  // Of a multiprocessor; a warp runs on one.

class Direct {
 public:
  static Answer query(const Problem& problem, const Device& device) {
    return accept(best_team(problem, device).seconds);
  }

  static void record(const Call& call, Recorder& recorder) {
    const int lane_bits = best_team(call.problem, call.device).lane_bits;
    recorder.launch({.kernel = "sgemm_direct",
                     .grid = static_cast<int64_t>(std::min(blocks(call.problem, lane_bits), real(kMostBlocks))),
                     .block = block_threads(lane_bits),
                     .dependent = true},
                    gemm_of(call), simt::Teams{lane_bits});
  }

 private:
  struct Team {
    int lane_bits;
    double seconds;
  };

  static int block_threads(int lane_bits) { return std::max(128, 1 << lane_bits); }

  static double blocks(const Problem& problem, int lane_bits) {
    return std::ceil(real(problem.m) * real(problem.n) * real(problem.batch) * (1 << lane_bits) /
                     block_threads(lane_bits));
  }

  // The largest team worth trying gives each lane one round of loads.
  static Team best_team(const Problem& problem, const Device& device) {
    const auto rounds = static_cast<uint64_t>(ceil_div(problem.k, simt::kLoadsInFlight));
    const int most_bits = std::bit_width(std::min<uint64_t>(rounds, simt::kMostTeamThreads) - 1);
    Cheapest<Team> plans;
    for (int bits = most_bits; bits >= 0; --bits) plans.consider({bits, seconds(problem, device, bits)}, {bits});
    return plans.best.value();
  }

  static double seconds(const Problem& problem, const Device& device, int lane_bits) {
    const double terms = real(ceil_div(problem.k, 1 << lane_bits));
    const double rounds = std::ceil(terms / simt::kLoadsInFlight);
    const double warps =
        std::ceil(blocks(problem, lane_bits) / device.multiprocessors) * block_threads(lane_bits) / kWarpLanes;

    // A warp's lanes spread along k first, then along the rows, and then along the columns.
    const double depth_lanes = std::min<double>(1 << lane_bits, kWarpLanes);
    const double row_lanes = std::min(kWarpLanes / depth_lanes, real(problem.m));
    const double column_lanes = kWarpLanes / depth_lanes / row_lanes;
    const double lines = lines_touched(a_is_depth_major(problem) ? row_lanes : depth_lanes, problem.lda) +
                         lines_touched(b_is_depth_major(problem) ? column_lanes : depth_lanes, problem.ldb);

    const auto& costs = costs_of(device).direct;
    const double work = warps * (costs.warp_cycles + terms * lines * costs.line_cycles);
    const double waiting =
        std::ceil(warps / kResidentWarps) * (rounds * costs.round_latency + lane_bits * costs.shuffle_latency +
                                             (problem.beta_is_zero != 0 ? 0 : costs.beta_latency));
    return launch_seconds(device, true) +
           overlapped(std::sqrt(work * work + waiting * waiting) / device.clock_hz, memory_seconds(problem, device));
  }

  // By lanes that are one leading dimension apart.
  static double lines_touched(double lanes, int64_t leading) {
    return std::max(1.0, lanes * std::min(1.0, real(leading) / kLineFloats));
  }
};

template <int Size>
class WarpTiles {
 public:
  static Answer query(const Problem& problem, const Device& device) {
    if (std::max(problem.m, problem.n) > 4 * Size) return decline("m or n spans more than four tiles");
    if (problem.k > simt::kRunTerms) return decline("k is over 128");
    if (tiles(problem) > kMostBlocks - simt::kWarpTilesPerBlock)
      return decline("too many tiles for this kernel's 32-bit count");

    const auto& costs = costs_of(device).warp_tile;
    const double copies = real(ceil_div(problem.k, simt::kWarpTileDepth)) * Size * costs.copy_cycles;
    const double cycles =
        copies + Size * Size * real(round_up(problem.k, simt::kWarpTileStep)) / multiply_adds_per_cycle(device);
    const double elements = real(problem.m) * real(problem.n) * real(problem.batch) / tiles(problem);
    const bool stores_vectors = has_aligned_columns(problem.alignment_c, problem.ldc, problem.stride_c);
    const double stores = stores_vectors ? 0 : real(problem.n) / real(ceil_div(problem.n, Size)) * costs.column_cycles;
    const double c_loads = problem.beta_is_zero != 0 ? 0 : elements / kWarpLanes;
    const double warps = std::ceil(tiles(problem) / device.multiprocessors);
    const double work = warps * (costs.warp_cycles + cycles + stores) +
                        std::ceil(warps / kResidentWarps) * c_loads * costs.beta_latency;
    const double life = costs.start_latency + kSchedulers * (cycles + stores);
    const bool shares_sectors = problem.m > Size && !c_starts_at_sectors(problem);
    const double memory = memory_seconds(problem, device, 1, shares_sectors ? 1 + costs.straddling_writes : 1);
    return accept(launch_seconds(device, true) + life / device.clock_hz + overlapped(work / device.clock_hz, memory));
  }

  static void record(const Call& call, Recorder& recorder) {
    recorder.launch({.kernel = Size == 16 ? "sgemm_warp_tiles_16" : "sgemm_warp_tiles_32",
                     .grid = ceil_div(static_cast<int64_t>(tiles(call.problem)), simt::kWarpTilesPerBlock),
                     .block = simt::kWarpTileThreads,
                     .dependent = true},
                    gemm_of(call), kernels::tile_grid(call.problem.m, call.problem.n, Size, Size));
  }

 private:
  static double tiles(const Problem& problem) { return tile_count(problem.m, problem.n, problem.batch, Size, Size); }
};

struct SmallKernel {
  Answer (*query)(const Problem&, const Device&);
  void (*record)(const Call&, Recorder&);
};

struct SmallPolicy {
  static Answer query(const Problem& problem, const Device& device, const Variant& variant) {
    return data_of<SmallKernel>(variant).query(problem, device);
  }
  static void record(const Call& call, Recorder& recorder) {
    data_of<SmallKernel>(call.variant).record(call, recorder);
  }
};

constexpr Variant small_variant(const char* name, const SmallKernel& kernel, const char* parameters) {
  return variant(name, GEMMDOCK_CLASS_STRICT | GEMMDOCK_CLASS_FP32,
                 {.parameters = parameters, .data = &kernel, .features = kEpilogueFeatures});
}

constexpr SmallKernel kDirect{Direct::query, Direct::record};
constexpr SmallKernel kWarp16{WarpTiles<16>::query, WarpTiles<16>::record};
constexpr SmallKernel kWarp32{WarpTiles<32>::query, WarpTiles<32>::record};
constexpr std::array kVariants{small_variant("direct", kDirect, "a team of threads for each element"),
                               small_variant("warp16", kWarp16, "a warp for each tile of 16x16"),
                               small_variant("warp32", kWarp32, "a warp for each tile of 32x32")};

}  // namespace

GEMMDOCK_CUDA_PLUGIN(SmallPolicy, "small", "1.0", kVariants)

}  // namespace gemmdock::plugin
