// Plans an FP16-split product: how it is cut into panels and slices, where the workspace goes, and how long it takes.
#pragma once

#include <gemmdock/plugin.hpp>

#include <algorithm>
#include <cstdint>
#include <cstdlib>
#include <optional>
#include <utility>

#include "kernels/split/arguments.hpp"

namespace gemmdock::plugin::split {

inline int64_t knob(const char* name, int64_t usual) {
  const char* text = std::getenv(name);
  return text != nullptr ? std::atoll(text) : usual;
}

using kernels::split::kPatchesPerTile;
using kernels::split::kTileColumns;
using kernels::split::kTileRows;

// A product kernel.
struct Method {
  const char* kernel;
  int64_t cluster_blocks;
  int64_t threads;
  uint32_t shared_bytes;
  bool has_clusters;    // Whether the pre-pass may use them.
  double tensor_share;  // Of the device's peak FP16 rate, as its main loop sustains it.
};

struct Extent {
  int64_t rows, columns, batch;
};

struct WorkspaceOffsets {
  int64_t a_slabs, b_slabs, a_scales, b_scales, flagged, flagged_count, slice_sums, end;
};

struct PanelPlan {
  kernels::split::PackedOperand a, b;
  kernels::split::Schedule schedule;
  uint32_t depth_slabs;
  int64_t workers, patches;
  WorkspaceOffsets offsets;
  double seconds;
};

struct Plan {
  Extent panel;
  uint64_t workspace_bytes;
  double seconds;
};

constexpr int64_t kTileBytes = int64_t{kTileRows} * kTileColumns * 4;

struct Costs {
  double slab;   // One block's multiplies on one slab.
  double store;  // One block's epilogue.
  double slice;  // Writing or reading one tile of partial sums.

  Costs(const Device& device, const Method& method)
      : slab(6.0 * kTileRows * kTileColumns * kernels::split::kSlabDepth * device.multiprocessors /
             (device.fp16_tensor_flops * method.tensor_share)),
        store(5000 / device.clock_hz),
        slice(3000 / device.clock_hz) {}

  // The tiles that do not fill a wave, each cut into `slices`.
  [[nodiscard]] double tail(int64_t tiles, int64_t slices, int64_t workers, int64_t depth_slabs) const {
    const double joining = slices > 1 ? slice : 0;
    const double unit = static_cast<double>(ceil_div(depth_slabs, slices)) * slab + joining;
    return static_cast<double>(ceil_div(tiles * slices, workers)) * unit + (slices > 1 ? 2e-6 + static_cast<double>(tiles * slices) / static_cast<double>(workers) * slice : store);
  }
};

// Plans a panel, with no more slices than fit `workspace_cap`. The rest of it may still exceed the cap.
inline PanelPlan plan_panel(const Problem& problem, const Device& device, const Method& method, const Extent& extent,
                            uint64_t workspace_cap) {
  constexpr int64_t kMostSlices = 132;
  const bool strided = (problem.features & GEMMDOCK_FEATURE_POINTER_ARRAYS) == 0;
  const auto packed = [&](int64_t lines, int64_t multiple, int64_t batch_stride) {
    return kernels::split::PackedOperand{nullptr, nullptr, 0, static_cast<uint32_t>(round_up(lines, multiple)),
                                         static_cast<uint32_t>(strided && batch_stride == 0 ? 1 : extent.batch)};
  };
  PanelPlan plan{};
  plan.a = packed(extent.rows, kTileRows, problem.stride_a);
  plan.b = packed(extent.columns, kTileColumns * method.cluster_blocks, problem.stride_b);
  const int64_t depth_slabs = ceil_div(problem.k, kernels::split::kSlabDepth);
  plan.depth_slabs = static_cast<uint32_t>(depth_slabs);
  plan.schedule.tile_rows = plan.a.padded_lines / kTileRows;
  plan.schedule.tile_columns = static_cast<uint32_t>(plan.b.padded_lines / (kTileColumns * method.cluster_blocks));
  const int64_t tiles = int64_t{plan.schedule.tile_rows} * plan.schedule.tile_columns * extent.batch;
  const int64_t workers = std::max<int64_t>(device.multiprocessors / method.cluster_blocks, 1);
  const int64_t tail = tiles % workers;
  plan.patches = tiles * method.cluster_blocks * kPatchesPerTile;

  WorkspaceOffsets& offsets = plan.offsets;
  const auto take = [&](int64_t bytes) { return std::exchange(offsets.end, offsets.end + round_up(bytes, 1024)); };
  const int64_t a_lines = int64_t{plan.a.padded_lines} * plan.a.matrices;
  const int64_t b_lines = int64_t{plan.b.padded_lines} * plan.b.matrices;
  const int64_t line_bytes = depth_slabs * kernels::split::kSlabDepth * 4;
  plan.schedule.cluster_blocks = static_cast<uint32_t>(method.cluster_blocks);
  plan.schedule.stagger_cycles = knob("ST", 0);
  plan.schedule.group_cycles = knob("SG", 0);
  offsets.a_slabs = take(a_lines * line_bytes);
  offsets.b_slabs = take(b_lines * line_bytes);
  offsets.a_scales = take(a_lines * int64_t{sizeof(kernels::split::LineScale)});
  offsets.b_scales = take(b_lines * int64_t{sizeof(kernels::split::LineScale)});
  offsets.flagged = take(plan.patches * int64_t{sizeof(kernels::split::FlaggedPatch)});
  offsets.flagged_count = take(4);

  const Costs costs(device, method);
  const int64_t bytes_per_slice = tail * method.cluster_blocks * kTileBytes;
  int64_t slices = 1;
  double tail_seconds = tail == 0 ? 0 : costs.tail(tail, 1, workers, depth_slabs);
  for (int64_t more = 2; tail > 0 && more <= std::min(kMostSlices, depth_slabs); ++more) {
    if (static_cast<uint64_t>(offsets.end + more * bytes_per_slice) > workspace_cap) break;
    const double seconds = costs.tail(tail, more, workers, depth_slabs);
    if (knob("SL", 0) ? more == knob("SL", 0) : seconds < 0.97 * tail_seconds) slices = more, tail_seconds = seconds;
  }
  offsets.slice_sums = take(slices > 1 ? slices * bytes_per_slice : 0);
  plan.schedule.slices = static_cast<uint32_t>(slices);
  plan.schedule.sliced_tiles = static_cast<uint32_t>(slices > 1 ? tail : 0);
  plan.schedule.whole_tiles = static_cast<uint32_t>(tiles - plan.schedule.sliced_tiles);
  plan.workers = std::min(workers, plan.schedule.whole_tiles + plan.schedule.sliced_tiles * slices);

  constexpr double kLaunchSeconds = 7e-6;
  const double bandwidth = 0.8 * device.memory_bytes_per_second;
  const auto packed_bytes = static_cast<double>((a_lines + b_lines) * line_bytes);
  const double c_bytes = (problem.beta_is_zero != 0 ? 4.0 : 8.0) * static_cast<double>(extent.rows) *
                         static_cast<double>(extent.columns) * static_cast<double>(extent.batch);
  const int64_t waves = tiles / workers;
  const double multiply =
      static_cast<double>(waves) * (static_cast<double>(depth_slabs) * costs.slab + costs.store) + tail_seconds;
  plan.seconds = kLaunchSeconds + 2 * packed_bytes / bandwidth + std::max(multiply, (packed_bytes + c_bytes) / bandwidth);
  return plan;
}

// The workspace never exceeds 1.1 (A + B) + 64 MiB, nor the user's cap.
inline uint64_t workspace_limit(const Problem& problem, const Device& device) {
  const bool strided = (problem.features & GEMMDOCK_FEATURE_POINTER_ARRAYS) == 0;
  const auto bytes = [&](int64_t lines, int64_t batch_stride) {
    const int64_t matrices = strided && batch_stride == 0 ? 1 : problem.batch;
    return 4.0 * static_cast<double>(lines) * static_cast<double>(problem.k) * static_cast<double>(matrices);
  };
  // Below this, every count of lines, slabs and tiles in a panel fits 31 bits.
  constexpr double kIndexLimit = 0x1p37;
  const double promised = 1.1 * (bytes(problem.m, problem.stride_a) + bytes(problem.n, problem.stride_b)) + 0x1p26;
  return std::min(device.workspace_cap, static_cast<uint64_t>(std::min(promised, kIndexLimit)));
}

// Cuts the batch, and then the longer side, until a panel fits. Each panel packs its own operands.
inline std::optional<Plan> make_plan(const Problem& problem, const Device& device, const Method& method) {
  constexpr int64_t kMostPanels = 512;
  const uint64_t limit = workspace_limit(problem, device);
  const int64_t column_step = kTileColumns * method.cluster_blocks;
  Extent cuts{1, 1, 1};
  while (cuts.rows * cuts.columns * cuts.batch <= kMostPanels) {
    const Extent panel{std::min(problem.m, round_up(ceil_div(problem.m, cuts.rows), kTileRows)),
                       std::min(problem.n, round_up(ceil_div(problem.n, cuts.columns), column_step)),
                       ceil_div(problem.batch, cuts.batch)};
    const auto rows = static_cast<double>(panel.rows + kTileRows);
    const auto columns = static_cast<double>(panel.columns + column_step);
    const auto batch = static_cast<double>(panel.batch);
    const bool countable = (rows + columns) * batch < 0x1p31 && (rows + columns) * batch * static_cast<double>(problem.k) < 0x1p56 &&
                           rows * columns * batch < 0x1p56;
    if (countable) {
      const PanelPlan plan = plan_panel(problem, device, method, panel, limit);
      if (static_cast<uint64_t>(plan.offsets.end) <= limit) {
        const auto share = [](int64_t whole, int64_t part) { return static_cast<double>(ceil_div(whole, part)); };
        const double panels =
            share(problem.m, panel.rows) * share(problem.n, panel.columns) * share(problem.batch, panel.batch);
        return Plan{panel, static_cast<uint64_t>(plan.offsets.end), panels * plan.seconds};
      }
    }
    const auto cut_more = [](int64_t& count) { count += 1 + count / 8; };
    if (panel.batch > 1) {
      cut_more(cuts.batch);
    } else if (panel.rows > kTileRows && (panel.rows > panel.columns || panel.columns <= column_step)) {
      cut_more(cuts.rows);
    } else if (panel.columns > column_step) {
      cut_more(cuts.columns);
    } else {
      break;
    }
  }
  return std::nullopt;
}

}  // namespace gemmdock::plugin::split
