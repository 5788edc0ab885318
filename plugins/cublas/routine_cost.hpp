// What cuBLAS's other routines cost beyond their arithmetic and traffic.
#pragma once

#include <gemmdock/plugin.hpp>

namespace gemmdock::plugin {

// A solve's rows wait for one another.
constexpr double substitution_cycles(const Problem& problem) {
  constexpr double kCyclesPerRow = 300;
  return problem.routine == GEMMDOCK_ROUTINE_TRSM ? kCyclesPerRow * static_cast<double>(problem.k) : 0;
}

}  // namespace gemmdock::plugin
