// Stands in for the header of this name, so that the tool chooses a policy's constants and its plan.
#pragma once

#include <optional>

#include "tools/calibrate/probe.hpp"

namespace gemmdock::plugin {

inline const Costs& costs_of(const Device& device) {
  calibrate::Probe& probe = calibrate::probe();
  probe.device = device;
  return probe.costs;
}

inline constexpr double kAllowanceForRange = 1;

// Takes the forced plan if it comes, and else the cheapest.
template <class Plan>
struct Cheapest {
  // A policy may search again, for a smaller panel, and the last search counts.
  Cheapest() { calibrate::probe().offered.clear(); }

  void consider(const Plan& plan, const calibrate::Choices& choices) {
    calibrate::Probe& probe = calibrate::probe();
    probe.offered.push_back(choices);
    const bool is_forced = choices == probe.forced;
    if (is_forced != has_forced ? is_forced : !best || plan.seconds < best->seconds) best = plan;
    has_forced = has_forced || is_forced;
  }
  [[nodiscard]] bool beats(double /*seconds*/) const { return false; }

  std::optional<Plan> best;
  bool has_forced = false;
};

}  // namespace gemmdock::plugin
