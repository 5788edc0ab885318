// How a policy reads its constants and chooses among its plans. tools/calibrate builds the policies again with a
// stand-in for this header, to try other constants and to time the plans that lose.
#pragma once

#include <gemmdock/plugin.hpp>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <optional>
#include <utility>

#include "plugins/costs/sm_90.hpp"

namespace gemmdock::plugin {

// By compute capability.
inline constexpr std::array kCostTables{std::pair{90, &kSm90Costs}};

// A GPU with no table of its own takes the nearest.
inline const Costs& costs_of(const Device& device) {
  const auto distance = [&](const auto& table) { return std::abs(table.first - int64_t{device.compute_capability}); };
  return *std::ranges::min(kCostTables, {}, distance).second;
}

// The constants are fitted on normal data. A kernel whose speed rests on the range of its values takes this much longer
// on those of real programs, which range wider.
inline constexpr double kAllowanceForRange = 1.05;

template <class Plan>
struct Cheapest {
  // The choices that make a plan are its name in a file of timings.
  void consider(const Plan& plan, const std::array<int64_t, 3>& /*choices*/) {
    if (!best || plan.seconds < best->seconds) best = plan;
  }
  // Whether plans that take at least this long need no look.
  [[nodiscard]] bool beats(double seconds) const { return best && best->seconds <= seconds; }

  std::optional<Plan> best;
};

}  // namespace gemmdock::plugin
