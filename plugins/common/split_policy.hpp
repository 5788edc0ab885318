// The launch policy that the FP16-split plugins share: panels that fit the workspace, and three launches for each.
#pragma once

#include <gemmdock/plugin.hpp>

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <cstdint>
#include <optional>

#include "kernels/common/gemm_arguments.hpp"
#include "kernels/fp16x3/arguments.hpp"
#include "plugins/common/fused_maps.hpp"
#include "plugins/common/split_plan.hpp"

namespace gemmdock::plugin::split {

// Shares a strip of lines among enough warps to hold all of k, or as much of it as they can.
inline void record_pack(const Device& device, const Method& method, const kernels::fp16x3::Panel& panel,
                        Recorder& recorder) {
  using namespace kernels::fp16x3;
  constexpr int64_t kUsualWarps = 8;
  const int64_t slabs = panel.depth_slabs;
  const int64_t most_blocks = method.most_pack_blocks();
  // Small blocks overlap their phases better, as long as they hold the strip.
  const int64_t warps = slabs > kUsualWarps * most_blocks ? kMaxPackWarps : kUsualWarps;
  const int64_t depth_warps = std::min<int64_t>(warps, std::bit_ceil(static_cast<uint64_t>(slabs)));
  const int64_t shares = ceil_div(slabs, depth_warps * most_blocks);  // Of each warp.
  const int64_t cluster_blocks = ceil_div(slabs, depth_warps * shares);
  const auto part_of = [&](const PackedOperand& operand) {
    const int64_t strips = int64_t{operand.padded_lines - operand.late_lines} * operand.matrices / kStripLines;
    return PackGeometry::Operand{static_cast<uint32_t>(ceil_div(strips, warps / depth_warps) * cluster_blocks),
                                 kernels::divisor_of(operand.padded_lines / kStripLines)};
  };
  const PackGeometry geometry{
      part_of(panel.a), panel.b.slabs == panel.a.slabs ? PackGeometry::Operand{} : part_of(panel.b),
      static_cast<uint32_t>(std::countr_zero(static_cast<uint64_t>(depth_warps))), kernels::divisor_of(cluster_blocks)};
  const int64_t standing_by = std::min<int64_t>((panel.a.late_lines + panel.b.late_lines) / kStripLines,
                                                device.multiprocessors * 2 * kMaxPackWarps / warps);
  recorder.launch({.kernel = shares == 1 ? "split_pack" : "split_pack_deep",
                   .grid = geometry.a.blocks + geometry.b.blocks + round_up(standing_by, cluster_blocks),
                   .block = 32 * warps,
                   .shared_bytes = shares == 1 ? 0U : kDeepPackSharedBytes,
                   .cluster = cluster_blocks > 1 ? Dim3{cluster_blocks} : Dim3{0, 0, 0},
                   .dependent = true},
                  panel, geometry);
}

// A panel after the first along k adds to C, and only the last applies the bias and the activation.
inline kernels::Gemm gemm_of_panel(const Call& call, int64_t first_depth, int64_t end_depth) {
  kernels::Gemm gemm = gemm_of(call);
  if (first_depth > 0) gemm.c.beta = 1, gemm.c.device_beta = nullptr;
  if (end_depth < gemm.k) gemm.c.bias = {}, gemm.c.activation = kernels::Activation::kNone;
  gemm.k = end_depth;
  return gemm;
}

// A few dot products take less time than a patch in the second tier: fewer where a line's values lie apart, and where
// k is short. That tier does not slice k, so it is left out where slices are the third level of sums.
inline uint32_t most_refused(const Call& call, const Extent& extent) {
  using kernels::fp16x3::kSecondTierLines;
  constexpr int64_t kLongestHarmlessSum = 8192;
  const double tiles = tile_count(extent.rows, extent.columns, extent.batch, kSecondTierLines, kSecondTierLines);
  if (extent.depth > kLongestHarmlessSum && 3 * tiles < call.device.multiprocessors) {
    return kernels::fp16x3::Panel::kNeverDefers;
  }
  constexpr std::array<int64_t, 3> kByDepthMajorOperands{1, 3, 16};
  const int depth_major = (a_is_depth_major(call.problem) ? 1 : 0) + (b_is_depth_major(call.problem) ? 1 : 0);
  return static_cast<uint32_t>(std::min(kByDepthMajorOperands.at(depth_major), 1 + extent.depth / 256));
}

// A long sum would let C leave L2 again. With beta = 1, L2 adds to it, unless memory sets the pace.
constexpr bool prefetches_c(const kernels::Gemm& gemm, int64_t depth_slabs) {
  constexpr int64_t kMostSlabs = 16;
  const bool may_read_c = gemm.c.device_beta != nullptr || gemm.c.beta != 0;
  return may_read_c && depth_slabs <= kMostSlabs &&
         (gemm.c.beta != 1 || gemm.k <= kernels::fp16x3::kMostStreamingDepth);
}

inline void record_repair(const Call& call, const Method& method, const kernels::fp16x3::Panel& panel,
                          const Extent& extent, int64_t panel_depth, int64_t patches, Recorder& recorder) {
  using namespace kernels::fp16x3;
  const kernels::TileGrid tiles = kernels::tile_grid(extent.rows, extent.columns, kSecondTierLines, kSecondTierLines);
  Repair repair{.second_tier = {},
                .tile_grid = tiles,
                .tiles = tiles.matrix_tiles.value * panel.matrices,
                .recomputed = recomputed_counter(call),
                .share = static_cast<uint32_t>(panel.first_depth / panel_depth),
                .shares = static_cast<uint32_t>(ceil_div(call.problem.k, panel_depth))};
  repair.second_tier.gemm = panel.gemm;
  repair.second_tier.is_plain = kernels::tf32x3::stores_plainly(panel.gemm) ? 1 : 0;
  repair.second_tier.cluster_blocks = repair.second_tier.partials = kernels::divisor_of(1);
  const int64_t multiprocessors = call.device.multiprocessors;
  if (!method.is_hopper) {
    recorder.launch({.kernel = "ampere_split_repair",
                     .grid = std::min(patches, multiprocessors * kRepairsPerMultiprocessor),
                     .block = kRepairThreads,
                     .shared_bytes = kRepairSharedBytes,
                     .dependent = true},
                    panel, repair);
    return;
  }
  const FusedMaps maps = map_operands(repair.second_tier, kSecondTier, call.problem, recorder);
  recorder.launch({.kernel = "hopper_split_repair",
                   .grid = std::min(patches, multiprocessors),
                   .block = kSecondTier.threads(),
                   .shared_bytes = kRepairsPerMultiprocessor * kRepairSharedBytes,
                   .dependent = true},
                  panel, repair, maps.wide, maps.narrow);
}

inline void record_panel(const Call& call, const Method& method, const Plan& whole, const Extent& origin,
                         Recorder& recorder) {
  const Problem& problem = call.problem;
  const Extent extent{
      std::min(whole.panel.rows, problem.m - origin.rows), std::min(whole.panel.columns, problem.n - origin.columns),
      std::min(whole.panel.depth, problem.k - origin.depth), std::min(whole.panel.batch, problem.batch - origin.batch)};
  const kernels::Gemm gemm = gemm_of_panel(call, origin.depth, origin.depth + extent.depth);
  if (gemm.is_symmetric != 0 && origin.rows + extent.rows <= origin.columns) return;
  const bool on_diagonal = gemm.is_symmetric != 0 && origin.rows == origin.columns && extent.rows == extent.columns;
  PanelPlan plan = extent == whole.panel && !on_diagonal
                       ? whole.whole_panel
                       : plan_panel(problem, call.device, method, extent, whole.workspace_bytes, false, on_diagonal);
  // A triangle pads B as it does A, so a batch that shares its operand can need longer lists than were planned for.
  if (static_cast<uint64_t>(plan.offsets.end) > whole.workspace_bytes) {
    plan = plan_panel(problem, call.device, method, extent, whole.workspace_bytes, false);
  }
  const auto place = [&]<class T>(T*& pointer, int64_t offset) {
    pointer = reinterpret_cast<T*>(call.workspace + offset);
  };
  kernels::fp16x3::Panel panel{};
  panel.gemm = gemm;
  panel.a = plan.a, panel.b = plan.b;
  panel.first_batch = origin.batch, panel.first_depth = origin.depth;
  panel.matrices = static_cast<uint32_t>(extent.batch);
  panel.depth_slabs = static_cast<uint32_t>(plan.depth_slabs);
  panel.most_refused = most_refused(call, extent);
  // A value too small to split exactly moves a scaled product by at most 2^-18. With this limit, k of them stay within
  // 4u of the sum as a root of squares, and within (k / 2)u even if they all push the same way.
  panel.limit = std::max(128.0F, 16 * std::sqrt(static_cast<float>(extent.depth)));
  panel.prefetches_c = prefetches_c(gemm, plan.depth_slabs) ? 1 : 0;
  panel.progress_words = static_cast<uint64_t>(plan.offsets.partial_sums - plan.offsets.progress) / 4;
  panel.a.first_line = origin.rows;
  panel.b.first_line = origin.columns;
  kernels::fp16x3::Schedule schedule = plan.schedule;
  place(panel.a.slabs, plan.offsets.a_slabs);
  place(panel.b.slabs, plan.offsets.b_slabs);
  place(panel.a.scales, plan.offsets.a_scales);
  place(panel.b.scales, plan.offsets.b_scales);
  place(panel.a.contents, plan.offsets.a_contents);
  place(panel.b.contents, plan.offsets.b_contents);
  place(panel.a.packed_strips, plan.offsets.a_packed_strips);
  place(panel.b.packed_strips, plan.offsets.b_packed_strips);
  place(panel.is_all_packed, plan.offsets.is_all_packed);
  place(panel.progress, plan.offsets.progress);
  place(panel.deferred, plan.offsets.deferred);
  place(panel.deferred_patches, plan.offsets.deferred_patches);
  place(panel.flagged, plan.offsets.flagged);
  place(schedule.stored_slices, plan.offsets.stored_slices);
  place(schedule.partial_sums, plan.offsets.partial_sums);

  record_pack(call.device, method, panel, recorder);
  recorder.launch({.kernel = method.kernel,
                   .grid = plan.workers * method.cluster_blocks,
                   .block = method.threads,
                   .shared_bytes = method.shared_bytes,
                   .cluster = method.cluster_blocks > 1 ? Dim3{method.cluster_blocks} : Dim3{0, 0, 0},
                   .dependent = true},
                  panel, schedule);
  if (schedule.joins_later != 0) {
    recorder.launch({.kernel = "split_join",
                     .grid = {kernels::fp16x3::kPatchesPerTile * method.cluster_blocks, schedule.split_k_tiles},
                     .block = kernels::fp16x3::kJoinThreads,
                     .dependent = true},
                    panel, schedule);
  }
  record_repair(call, method, panel, extent, whole.panel.depth, plan.patches, recorder);
}

inline Answer query(const Problem& problem, const Device& device, const Method& method) {
  const std::optional<Plan> plan = make_plan(problem, device, method);
  if (!plan) return decline("one tile's operands need more workspace than the cap allows");
  return accept(plan->seconds, plan->workspace_bytes);
}

inline void record(const Call& call, const Method& method, Recorder& recorder) {
  const Problem& problem = call.problem;
  const Plan plan = make_plan(problem, call.device, method).value();
  for (Extent origin{}; origin.batch < problem.batch; origin.batch += plan.panel.batch) {
    for (origin.rows = 0; origin.rows < problem.m; origin.rows += plan.panel.rows) {
      for (origin.columns = 0; origin.columns < problem.n; origin.columns += plan.panel.columns) {
        for (origin.depth = 0; origin.depth < problem.k; origin.depth += plan.panel.depth) {
          record_panel(call, method, plan, origin, recorder);
        }
      }
    }
  }
}

}  // namespace gemmdock::plugin::split
