// Chooses a method for a problem, and divides the work into tasks that share nothing but their inputs.
#pragma once

#include <cstdint>
#include <gemmdock/plugin.hpp>

#include "plugins/cpu_simd/kernel_set.hpp"
#include "plugins/cpu_simd/methods.hpp"

namespace gemmdock::cpu {

struct Schedule {
  const KernelSet* kernels;
  Product product;  // The first of the batch; its transpose when that suits the method.
  int64_t batch, stride_a, stride_b, stride_c;
  Method method;
  Blocking blocking;

  // A task is one part of C, for some matrices of the batch or for one slice of the depth.
  int64_t part_rows, part_columns, part_depth, part_batch;
  int64_t row_parts, column_parts, depth_parts, batch_parts;
  int threads;

  int64_t tasks() const { return row_parts * column_parts * depth_parts * batch_parts; }
  uint64_t workspace_bytes() const;
};

Product product_of(const plugin::Problem& problem, const plugin::Operands& operands);

// Uses fewer threads than the device has when they would not pay, or would pass the workspace cap. Only the shape
// decides what affects rounding. The operands may be null when the schedule will not be run.
Schedule make_schedule(const KernelSet& kernels, const plugin::Problem& problem, const plugin::Device& device,
                       const plugin::Operands& operands);

double estimate_seconds(const Schedule& schedule);

void run(const Schedule& schedule, float* workspace);

}  // namespace gemmdock::cpu
