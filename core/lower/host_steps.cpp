#include "core/lower/host_steps.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "core/lower/matrices.hpp"
#include "kernels/level3/elements.hpp"

namespace gemmdock::core::lower {
namespace {

namespace level3 = kernels::level3;
using level3::solve_shape;
using plugin::ceil_div;

plugin::Launch launch_on_tiles(const char* kernel, const auto& step) {
  const auto [rows, columns, batch] = step.extent;
  const int tile_rows = level3::tile_rows_of(step);
  return {.kernel = kernel,
          .grid = ceil_div(rows, tile_rows) * ceil_div(columns, level3::kTileElements / tile_rows) * batch};
}

plugin::Launch launch_of(const Copy& copy) {
  return launch_on_tiles(copy.to.is_complex ? "copy_complex" : "copy_real", copy);
}

plugin::Launch launch_of(const Merge& merge) {
  return launch_on_tiles(merge.c.is_complex ? "merge_complex" : "merge_real", merge);
}

plugin::Launch launch_of(const Solve& solve) {
  return {.kernel = solve.b.is_complex ? "solve_complex" : "solve_real",
          .grid = ceil_div(solve.extent.columns, level3::SolveShape::kColumns),
          .shared_bytes = static_cast<uint32_t>(solve_shape(solve.b.is_complex).shared_bytes)};
}

plugin::Launch launch_of(const Mend& mend) {
  return {.kernel = "mend_real",
          .grid = {ceil_div(mend.extent.columns, level3::kMendColumns), ceil_div(mend.extent.rows, level3::kThreads)}};
}

// What a step moves for each element, and how long its thread block holds a multiprocessor at the least.
struct Demand {
  double bytes;
  double block_cycles;
  double latency_cycles = 0;
};

Demand demand_of(const Copy& copy) { return {(copy.expands ? 3.0 : 2.0) * double(bytes_per_element(copy.to)), 400}; }

Demand demand_of(const Merge& merge) {
  const double sums = merge.kind == level3::Sums::kNone ? 0 : merge.kind == level3::Sums::kPlain ? 1 : 2;
  const bool reads_c = !is_known_real(merge.beta) || merge.beta.real != 0;
  const double share = merge.only_if_alpha_is_zero ? 0 : merge.c.form == Form::kGeneral ? 1 : 0.5;
  return {share * (sums + (reads_c ? 2 : 1)) * double(bytes_per_element(merge.c)), 400};
}

Demand demand_of(const Solve& solve) {
  const double share = double(solve.extent.rows) / solve_shape(solve.b.is_complex).order;
  return {2.0 * double(bytes_per_element(solve.b)), 3800 + 9000 * share * share, 1000};
}

Demand demand_of(const Mend& /*mend*/) { return {0, 300}; }

int32_t call_back(gemmdock_callback_context* context) {
  run_on_cpu(*static_cast<const HostStep*>(context->payload));
  return 0;
}

Extent extent_of(const HostStep& step) {
  return std::visit([](const auto& one) { return one.extent; }, step);
}

plugin::Launch launch_of(const HostStep& step) {
  return std::visit([](const auto& one) { return launch_of(one); }, step);
}

}  // namespace

int64_t most_solved_rows(const gemmdock_device& device, bool is_complex) {
  constexpr int64_t kOnCpu = 32;
  return device.backend == GEMMDOCK_BACKEND_CUDA ? solve_shape(is_complex).order : kOnCpu;
}

void record(const HostStep& step, const gemmdock_device& device, plugin::Recorder& recorder) {
  if (device.backend != GEMMDOCK_BACKEND_CUDA) return recorder.callback(call_back, step);
  plugin::Launch launch = launch_of(step);
  launch.block = level3::kThreads;
  launch.dependent = true;
  std::visit([&](const auto& one) { recorder.launch(launch, one); }, step);
}

double seconds_of(const HostStep& step, const gemmdock_device& device) {
  const Extent extent = extent_of(step);
  const double elements = double(extent.rows) * double(extent.columns) * double(extent.batch);
  const Demand demand = std::visit([](const auto& one) { return demand_of(one); }, step);
  if (device.backend != GEMMDOCK_BACKEND_CUDA) {
    constexpr double kCallSeconds = 1e-7, kBytesPerSecond = 4e9;  // Of one thread.
    return kCallSeconds + elements * demand.bytes * (std::holds_alternative<Solve>(step) ? 4 : 1) / kBytesPerSecond;
  }
  constexpr double kLaunchCycles = 4000, kMemoryShare = 0.8;
  const plugin::Dim3 grid = launch_of(step).grid;
  const double blocks = double(grid.x) * double(grid.y);
  const double cycles = std::ceil(blocks / device.multiprocessors) * demand.block_cycles;
  return (kLaunchCycles + demand.latency_cycles) / device.clock_hz +
         std::max(cycles / device.clock_hz, elements * demand.bytes / (kMemoryShare * device.memory_bytes_per_second));
}

std::string to_string(const HostStep& step) {
  const Extent extent = extent_of(step);
  return fmt::format("{} {}x{}{}", launch_of(step).kernel, extent.rows, extent.columns,
                     extent.batch > 1 ? fmt::format(" batch {}", extent.batch) : "");
}

}  // namespace gemmdock::core::lower
