// Small matrices, alone or in batches: one launch and no workspace. The variant `direct` accepts every problem.
#include <gemmdock/plugin.hpp>

#include <algorithm>
#include <cmath>

#include "kernels/fp32/small_shape.hpp"
#include "kernels/fp32/tile_shape.hpp"
#include "plugins/common/cost_model.hpp"
#include "plugins/common/gemm_arguments.hpp"

namespace gemmdock::plugin {
namespace {

namespace fp32 = kernels::fp32;

double elements(const Problem& problem) { return real(problem.m) * real(problem.n) * real(problem.batch); }

struct Direct {
  // Teams grow until each lane has one batch of loads, or the GPU is full.
  static int lane_bits(const Problem& problem, const Device& device) {
    const double most_threads = real(device.multiprocessors) * fp32::kMostTeamThreads;
    int bits = 0;
    while ((1 << bits) < fp32::kMostTeamThreads && (int64_t{fp32::kLoadsInFlight} << bits) < problem.k &&
           elements(problem) * (2 << bits) <= most_threads) {
      ++bits;
    }
    return bits;
  }

  static int block_threads(int lane_bits) { return std::max(128, 1 << lane_bits); }

  static Answer query(const Problem& problem, const Device& device) {
    const int bits = lane_bits(problem, device);
    const double rounds = real(ceil_div(problem.k, fp32::kLoadsInFlight << bits));
    const double blocks = std::ceil(elements(problem) * (1 << bits) / block_threads(bits));
    const double warps_in_turn = std::ceil(blocks / device.multiprocessors) * block_threads(bits) / 32;
    const double cycles = 1000 + rounds * 1000 + warps_in_turn * (60 + rounds * 80);
    return accept(launch_seconds(device, true) + overlapped(cycles / device.clock_hz, memory_seconds(problem, device)));
  }

  static void record(const Call& call, Recorder& recorder) {
    const int bits = lane_bits(call.problem, call.device);
    const double blocks = std::ceil(elements(call.problem) * (1 << bits) / block_threads(bits));
    recorder.launch({.kernel = "sgemm_direct",
                     .grid = static_cast<int64_t>(std::min(blocks, real(kMostBlocks))),
                     .block = block_threads(bits),
                     .dependent = true},
                    gemm_of(call), fp32::Teams{bits});
  }
};

template <int Size>
struct WarpTiles {
  static int64_t blocks(const Problem& problem) { return ceil_div(problem.batch, fp32::kWarpTilesPerBlock); }

  static Answer query(const Problem& problem, const Device& device) {
    if (std::max(problem.m, problem.n) > Size) return decline("m or n is larger than the tile");
    if (problem.k > fp32::kRunTerms) return decline("k is over 128");
    if (blocks(problem) > kMostBlocks) return decline("the batch needs more blocks than a grid has");
    const double steps = real(ceil_div(problem.k, fp32::kWarpTileDepth));
    const double cycles = 1500 + steps * 1200 + real(problem.batch) / device.multiprocessors * (80 + steps * 80);
    return accept(launch_seconds(device, true) + overlapped(cycles / device.clock_hz, memory_seconds(problem, device)));
  }

  static void record(const Call& call, Recorder& recorder) {
    recorder.launch({.kernel = Size == 16 ? "sgemm_warp_tiles_16" : "sgemm_warp_tiles_32",
                     .grid = blocks(call.problem),
                     .block = fp32::kWarpTileThreads,
                     .dependent = true},
                    gemm_of(call));
  }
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
                               small_variant("warp16", kWarp16, "a warp for each matrix up to 16x16"),
                               small_variant("warp32", kWarp32, "a warp for each matrix up to 32x32")};

}  // namespace

GEMMDOCK_CUDA_PLUGIN(SmallPolicy, "small", "1.0", kVariants)

}  // namespace gemmdock::plugin
