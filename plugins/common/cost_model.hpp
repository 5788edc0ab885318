// The terms that the cost models share. Rates come from the device, and latencies are counted in cycles, so the models
// carry over to GPUs on which they were not fitted.
#pragma once

#include <gemmdock/plugin.hpp>

#include <algorithm>
#include <cmath>
#include <cstdint>

#include "plugins/common/plan_search.hpp"

namespace gemmdock::plugin {

inline constexpr int64_t kMostBlocks = INT32_MAX;  // Along a grid's x axis.
inline constexpr int kLineFloats = 32;             // In a cache line.

inline constexpr uint32_t kDriverSharedBytes = 1024;  // For each block.

// What every kernel that finishes its elements through kernels::Epilogue can do.
inline constexpr uint32_t kEpilogueFeatures = GEMMDOCK_FEATURE_DEVICE_SCALARS | GEMMDOCK_FEATURE_BIAS_ACTIVATION |
                                              GEMMDOCK_FEATURE_POINTER_ARRAYS | GEMMDOCK_FEATURE_RELU_NAN_TO_ZERO;
// And what those can do that also start with kernels::is_called_off().
inline constexpr uint32_t kConditionalFeatures = kEpilogueFeatures | GEMMDOCK_FEATURE_CONDITION;

constexpr double real(int64_t count) { return static_cast<double>(count); }

// As a double, since the product of three sizes can pass 64 bits.
constexpr double tile_count(int64_t rows, int64_t columns, int64_t batch, int tile_rows, int tile_columns) {
  return real(ceil_div(rows, tile_rows)) * real(ceil_div(columns, tile_columns)) * real(batch);
}

constexpr bool has_dependent_launch(const Device& device) { return device.compute_capability >= 90; }
constexpr bool has_clusters(const Device& device) { return device.compute_capability >= 90; }

// How many clusters run at once. One of more than two blocks must lie within a group of about 16 multiprocessors, and
// some multiprocessors belong to no such group.
constexpr int64_t resident_clusters(const Device& device, int64_t cluster_blocks, int64_t blocks_per_multiprocessor) {
  constexpr int64_t kGroup = 16;
  if (cluster_blocks <= 2) return device.multiprocessors * blocks_per_multiprocessor / cluster_blocks;
  const int64_t grouped = device.multiprocessors - device.multiprocessors / 11;
  return grouped / kGroup * (kGroup * blocks_per_multiprocessor / cluster_blocks) +
         grouped % kGroup * blocks_per_multiprocessor / cluster_blocks;
}

// A dependent launch takes whatever places the grid before it leaves free, and so can pile its blocks up on some
// multiprocessors while others idle. Asking for this much shared memory admits no more than `blocks` to each.
constexpr uint32_t shared_bytes_to_admit(const Device& device, uint32_t blocks) {
  constexpr uint32_t kGranule = 128;
  if (!has_dependent_launch(device)) return 0;
  const uint32_t with_one_more = device.shared_bytes_per_multiprocessor / (blocks + 1) / kGranule * kGranule;
  return with_one_more + kGranule - kDriverSharedBytes;
}

// From the end of the work ahead to a kernel's first instruction, and from its last to the end of the launch.
// Each model's fitted latency comes on top.
constexpr double launch_seconds(const Device& device, bool dependent) {
  return dependent && has_dependent_launch(device) ? 1.0e-6 : 2.0e-6;
}

// Of one multiprocessor.
constexpr double multiply_adds_per_cycle(const Device& device) {
  return device.fp32_flops / 2 / device.multiprocessors / device.clock_hz;
}

// Whether every column of every matrix of an operand starts at a multiple of 16 bytes.
constexpr bool has_aligned_columns(uint32_t alignment, int64_t leading, int64_t batch_stride) {
  return alignment >= 16 && leading % 4 == 0 && batch_stride % 4 == 0;
}

// Whether every column of C starts at a whole sector of 32 bytes. Memory is slow to take parts of sectors.
constexpr bool c_starts_at_sectors(const Problem& problem) {
  return problem.alignment_c >= 32 && problem.ldc % 8 == 0 && problem.stride_c % 8 == 0;
}

// A stride of zero means one matrix for the whole batch, unless arrays of pointers replace the strides.
constexpr int64_t distinct_matrices(const Problem& problem, int64_t batch_stride, int64_t batch) {
  return (problem.features & GEMMDOCK_FEATURE_POINTER_ARRAYS) == 0 && batch_stride == 0 ? 1 : batch;
}

// The least that must cross the memory bus: each operand once, and C twice when it is read.
constexpr double input_bytes(const Problem& problem) {
  const auto matrices = [&](int64_t stride) { return real(distinct_matrices(problem, stride, problem.batch)); };
  return sizeof(float) * real(problem.k) *
         (real(problem.m) * matrices(problem.stride_a) + real(problem.n) * matrices(problem.stride_b));
}
constexpr double output_bytes(const Problem& problem) {
  return sizeof(float) * real(problem.m) * real(problem.n) * real(problem.batch) * (problem.beta_is_zero != 0 ? 1 : 2);
}

// The roofline's memory side. A kernel that reads or writes in short runs passes a factor.
inline double memory_seconds(const Problem& problem, const Device& device, double input_factor = 1,
                             double output_factor = 1) {
  return (input_factor * input_bytes(problem) + output_factor * output_bytes(problem)) /
         (costs_of(device).all.memory_share * device.memory_bytes_per_second);
}

// The time of two activities that run side by side. They get in each other's way most when they take equally long.
inline double overlapped(double first, double second) {
  return std::sqrt(std::sqrt(first * first * first * first + second * second * second * second));
}

}  // namespace gemmdock::plugin
