// cuBLAS's time for complex GEMM and the other routines, near its best, so that the drop-in serves only sure gains.
#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <gemmdock/plugin.hpp>

#include "plugins/common/vendor_library.hpp"

namespace gemmdock::plugin {

struct RoutineCosts {
  double launch_seconds;
  double depth_cycles;  // For each value of k: these routines have no split-K, and a solve's rows wait for one another.
  double arithmetic_factor, traffic_factor;  // Over the times at the peak rates.
  double blocked_depth_cycles = 0;           // More for a solve of over four columns.
  double element_cycles = 0;                 // Of a multiprocessor, for each element that is solved.
};

// Fitted on an H100 to about 8000 random shapes, of which one in forty is faster than this. By routine, then ctrsm.
inline constexpr std::array<RoutineCosts, 9> kRoutineCosts{{{6.8e-6, 0.9, 1.25, 0.32},
                                                            {2.3e-6, 31, 1.39, 1.98},
                                                            {2.3e-6, 37, 1.33, 1.62},
                                                            {7.7e-6, 245, 0.61, 0.55},
                                                            {2.4e-6, 45, 1.28, 1.22},
                                                            {2.9e-6, 63, 1.42, 2.18},
                                                            {2.8e-6, 58, 1.38, 2.43},
                                                            {1.8e-6, 109, 1.49, 1.25, 123, 4.1},
                                                            {1.8e-6, 118, 1.67, 1.21, 246, 5.1}}};

inline double routine_seconds(const Problem& problem, const Device& device, double peak_flops) {
  const bool is_ctrsm = problem.routine == GEMMDOCK_ROUTINE_TRSM && is_complex(problem);
  const RoutineCosts& costs = is_ctrsm ? kRoutineCosts.back() : kRoutineCosts.at(problem.routine);
  const auto [m, n, k] = std::array{double(problem.m), double(problem.n), double(problem.k)};
  const double outputs = m * n * (problem.beta_is_zero != 0 ? 1 : 2);
  const double inputs =
      (problem.routine == GEMMDOCK_ROUTINE_SYRK || problem.routine == GEMMDOCK_ROUTINE_HERK ? 0 : m * k) + k * n;
  const double elements = problem.routine >= GEMMDOCK_ROUTINE_SYMM
                              ? k * k / 2 + 2 * m * n
                              : inputs + (problem.routine == GEMMDOCK_ROUTINE_GEMM ? outputs : outputs / 2);
  const double bytes = elements * double(problem.batch) * (is_complex(problem) ? 8 : 4);
  const double cycles = k * (costs.depth_cycles + (m * n > 4 * k ? costs.blocked_depth_cycles : 0)) +
                        costs.element_cycles * m * n * std::min(k / 64, 1.0) / device.multiprocessors;
  return costs.launch_seconds + cycles / device.clock_hz +
         std::hypot(costs.arithmetic_factor * work_factor(problem) * flops(problem) / peak_flops,
                    costs.traffic_factor * bytes / device.memory_bytes_per_second);
}

}  // namespace gemmdock::plugin
