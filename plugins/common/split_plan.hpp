// Plans an FP16-split product: how it is cut into panels and along k, and where the workspace goes.
#pragma once

#include <gemmdock/plugin.hpp>

#include <algorithm>
#include <cstdint>
#include <optional>
#include <utility>

#include "kernels/fp16x3/arguments.hpp"
#include "plugins/common/cost_model.hpp"
#include "plugins/common/split_cost.hpp"
#include "plugins/common/split_overlap.hpp"

namespace gemmdock::plugin::split {

struct WorkspaceOffsets {
  int64_t a_slabs, b_slabs, a_contents, b_contents, a_scales, b_scales;
  int64_t flagged, deferred, is_all_packed;
  int64_t progress, deferred_patches, a_packed_strips, b_packed_strips, stored_slices;  // The pre-pass clears these.
  int64_t partial_sums, end;
};

struct PanelPlan {
  kernels::fp16x3::PackedOperand a, b;
  kernels::fp16x3::Schedule schedule;
  int64_t depth_slabs, workers, patches;
  WorkspaceOffsets offsets;
  double seconds;
};

struct Plan {
  Extent panel;
  PanelPlan whole_panel;
  uint64_t workspace_bytes;
  double seconds;
};

// Plans a panel. Its split-K stays within `workspace_cap`, unless that is `essential` and it has too few tiles
// for half of the GPU: split-K is also the third level of sums that a long k needs. It may still exceed the cap.
// A panel `on_diagonal` of a symmetric product packs one operand, and has tiles for one triangle.
inline PanelPlan plan_panel(const Problem& problem, const Device& device, const Method& method, const Extent& extent,
                            uint64_t workspace_cap, bool essential, bool on_diagonal = false) {
  using namespace kernels::fp16x3;
  const auto packed = [&](int64_t lines, int64_t multiple, int64_t batch_stride) {
    PackedOperand operand{};
    operand.padded_lines = static_cast<uint32_t>(round_up(lines, multiple));
    operand.matrices = static_cast<uint32_t>(distinct_matrices(problem, batch_stride, extent.batch));
    return operand;
  };
  PanelPlan plan{};
  Schedule& schedule = plan.schedule;
  plan.a = packed(extent.rows, kTileRows, problem.stride_a);
  plan.b = on_diagonal ? plan.a : packed(extent.columns, method.unit_columns(), problem.stride_b);
  plan.depth_slabs = ceil_div(extent.depth, kSlabDepth);
  schedule.cluster_blocks = static_cast<uint32_t>(method.cluster_blocks);
  const int64_t tile_rows = plan.a.padded_lines / kTileRows;
  const int64_t tile_columns = plan.b.padded_lines / method.unit_columns();
  const int64_t matrix_tiles = on_diagonal ? (tile_rows + 1) * tile_columns / 2 : tile_rows * tile_columns;
  // A band of 8 makes a wave nearly square, so that it finds most of its operands in L2. Shallow operands fit there
  // anyway, and memory takes long columns of C faster. Nor have they a product to hide the pre-pass behind.
  const bool is_shallow = extent.depth <= kMostStreamingDepth;
  schedule.grid = kernels::tile_grid(tile_rows, tile_columns, 1, 1, is_shallow ? 32 : 8);
  schedule.grid.matrix_tiles = kernels::divisor_of(matrix_tiles);
  schedule.triangle_rows = static_cast<uint32_t>(on_diagonal ? tile_rows : 0);
  const int64_t tiles = matrix_tiles * extent.batch;
  plan.patches = tiles * method.cluster_blocks * kPatchesPerTile;
  const bool overlaps = method.is_hopper && extent.batch == 1 && !on_diagonal && !is_shallow;

  WorkspaceOffsets& offsets = plan.offsets;
  const auto take = [&](int64_t bytes) { return std::exchange(offsets.end, offsets.end + round_up(bytes, 1024)); };
  const int64_t a_lines = int64_t{plan.a.padded_lines} * plan.a.matrices;
  const int64_t b_lines = on_diagonal ? 0 : int64_t{plan.b.padded_lines} * plan.b.matrices;
  const int64_t line_bytes = plan.depth_slabs * kSlabDepth * 4;
  offsets.a_slabs = take(a_lines * line_bytes);
  offsets.a_contents = take(a_lines / kSlabLines * plan.depth_slabs * int64_t{sizeof(SlabContents)});
  offsets.a_scales = take(a_lines * int64_t{sizeof(LineScale)});
  offsets.b_slabs = on_diagonal ? offsets.a_slabs : take(b_lines * line_bytes);
  offsets.b_contents =
      on_diagonal ? offsets.a_contents : take(b_lines / kSlabLines * plan.depth_slabs * int64_t{sizeof(SlabContents)});
  offsets.b_scales = on_diagonal ? offsets.a_scales : take(b_lines * int64_t{sizeof(LineScale)});
  offsets.flagged = take(plan.patches * int64_t{sizeof(FlaggedPatch)});
  const int64_t deferrable =
      extent.batch * (plan.a.padded_lines / kSecondTierLines) * (plan.b.padded_lines / kSecondTierLines);
  offsets.deferred = take(deferrable * int64_t{sizeof(DeferredTile)});
  offsets.is_all_packed = take(overlaps ? sizeof(uint32_t) : 0);
  offsets.progress = take(sizeof(Progress));
  offsets.deferred_patches = take(deferrable * int64_t{sizeof(uint32_t)});
  offsets.a_packed_strips = take(overlaps ? a_lines / kSlabLines * int64_t{sizeof(uint32_t)} : 0);
  offsets.b_packed_strips = take(overlaps ? b_lines / kSlabLines * int64_t{sizeof(uint32_t)} : 0);

  // The pre-pass reads again what a cluster cannot hold of a line.
  const double held_share = real(2 * method.most_pack_blocks() * kMaxPackWarps) / real(plan.depth_slabs);
  const double reads = 1 + std::max(1 - held_share, 0.0);
  const double read_bytes = reads * 4 * real(extent.depth) *
                            real(extent.rows * plan.a.matrices + (on_diagonal ? 0 : extent.columns * plan.b.matrices));
  const PanelCost cost(problem, device, method, extent, tiles, read_bytes + real((a_lines + b_lines) * line_bytes));
  // For a whole wave, so that a smaller panel never needs more.
  offsets.stored_slices =
      take(std::min(tiles, cost.workers()) * method.cluster_blocks * kPatchesPerTile * int64_t{sizeof(uint32_t)});
  const int64_t unit_bytes = method.cluster_blocks * kPatchesPerTile * kPatchElements * 4;
  const bool ignores_cap = essential && 2 * tiles <= cost.workers();
  const SplitK split_k =
      cost.best_split_k(ignores_cap ? INT64_MAX : (static_cast<int64_t>(workspace_cap) - offsets.end) / unit_bytes);
  const int64_t slices = split_k.split_k_slices;
  const int64_t sliced_units = slices > 1 ? cost.last_units(split_k) : 0;
  offsets.partial_sums = take(sliced_units * unit_bytes);
  schedule.split_k_slices = static_cast<uint32_t>(slices);
  schedule.split_k_slabs = static_cast<uint32_t>(split_k.split_k_slabs);
  schedule.stream_k_tiles = static_cast<uint32_t>(split_k.stream_k_tiles);
  schedule.stream_k_slices = static_cast<uint32_t>(split_k.stream_k_slices);
  schedule.stream_k_slabs = static_cast<uint32_t>(split_k.stream_k_slabs);
  schedule.split_k_tiles = static_cast<uint32_t>(slices > 1 ? cost.last_tiles() : 0);
  schedule.joins_later = slices > 1 && split_k.joins_later ? 1 : 0;
  for (int patch = 0; patch < kPatchesPerTile; ++patch) {
    schedule.owner_of_patch |= static_cast<uint32_t>(patch % split_k.long_slices()) << 4 * patch;
  }
  schedule.whole_tiles = static_cast<uint32_t>(tiles - schedule.split_k_tiles);
  schedule.ping_pong = cost.ping_pong() ? 1 : 0;
  schedule.streams_c = output_bytes(problem) > static_cast<double>(device.l2_bytes) ? 1 : 0;
  schedule.units = static_cast<uint32_t>(schedule.whole_tiles + sliced_units);
  plan.workers = std::min<int64_t>(cost.workers(), schedule.units);
  if (overlaps) {
    // With no split-K, the workers that the last wave leaves idle may as well wait in the first.
    const int64_t wave = slices > 1 ? cost.workers() : ceil_div(tiles, ceil_div(tiles, cost.workers()));
    leave_lines_for_later(plan.a, plan.b, method, schedule.grid.band_height.value, wave, device);
  }
  plan.seconds = cost.seconds(split_k, real(plan.a.late_lines + plan.b.late_lines) / real(a_lines + b_lines));
  return plan;
}

// The workspace never exceeds 1.1 (A + B) + 64 MiB, nor the user's cap.
inline uint64_t workspace_limit(const Problem& problem, const Device& device) {
  const auto bytes = [&](int64_t lines, int64_t batch_stride) {
    return 4 * real(lines) * real(problem.k) * real(distinct_matrices(problem, batch_stride, problem.batch));
  };
  constexpr double kIndexLimit = 0x1p37;  // Below this, every count of lines, depths and tiles in a panel fits 31 bits.
  const double promised = 1.1 * (bytes(problem.m, problem.stride_a) + bytes(problem.n, problem.stride_b)) + 0x1p26;
  return std::min(device.workspace_cap, static_cast<uint64_t>(std::min(promised, kIndexLimit)));
}

// Whether plan_panel's integers can hold this panel's sizes.
inline bool is_countable(const Extent& panel) {
  const double rows = real(panel.rows) + kernels::fp16x3::kTileRows;
  const double columns = real(panel.columns) + kernels::fp16x3::kTileRows;
  const double lines = (rows + columns) * real(panel.batch);
  return lines < 0x1p31 && lines * real(panel.depth) < 0x1p56 && rows * columns * real(panel.batch) < 0x1p56;
}

// Cuts the batch, and then the longest side, until a panel fits. A cut across C's rows packs B again, one across its
// columns packs A again, and one across k reads and writes C again: the longest side is the cheapest to cut.
inline std::optional<Plan> make_plan(const Problem& problem, const Device& device, const Method& method) {
  constexpr int64_t kMostPanels = 1024;
  constexpr int64_t kMostDepthCuts = 128;  // Each rounds C once more.
  const uint64_t limit = workspace_limit(problem, device);
  const auto part = [](int64_t whole, int64_t cuts, int64_t step) {
    return cuts == 1 ? whole : std::min(whole, round_up(ceil_div(whole, cuts), step));
  };
  for (Extent cuts{1, 1, 1, 1}; cuts.rows * cuts.columns * cuts.depth * cuts.batch <= kMostPanels;) {
    const Extent panel{part(problem.m, cuts.rows, kernels::fp16x3::kTileRows),
                       part(problem.n, cuts.columns, method.unit_columns()),
                       part(problem.k, cuts.depth, kernels::fp16x3::kSlabDepth), part(problem.batch, cuts.batch, 1)};
    if (is_countable(panel)) {
      const PanelPlan plan = plan_panel(problem, device, method, panel, limit, true);
      if (static_cast<uint64_t>(plan.offsets.end) <= limit) {
        const int64_t panels = ceil_div(problem.m, panel.rows) * ceil_div(problem.n, panel.columns) *
                               ceil_div(problem.k, panel.depth) * ceil_div(problem.batch, panel.batch);
        return Plan{panel, plan, static_cast<uint64_t>(plan.offsets.end), real(panels) * plan.seconds};
      }
    }
    const int64_t rows = panel.rows > kernels::fp16x3::kTileRows ? panel.rows : 0;
    const int64_t columns = panel.columns > method.unit_columns() ? panel.columns : 0;
    const int64_t depth =
        panel.depth > kernels::fp16x3::kSlabDepth && cuts.depth < kMostDepthCuts ? panel.depth / 2 : 0;
    const int64_t longest = std::max({rows, columns, depth});
    if (panel.batch == 1 && longest == 0) break;
    int64_t& count = panel.batch > 1      ? cuts.batch
                     : longest == columns ? cuts.columns
                     : longest == rows    ? cuts.rows
                                          : cuts.depth;
    count += 1 + count / 8;
  }
  return std::nullopt;
}

}  // namespace gemmdock::plugin::split
