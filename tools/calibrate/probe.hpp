// What the tool shares with the policies that are built for it. One thread uses it.
#pragma once

#include <gemmdock/plugin.hpp>

#include <array>
#include <cstdint>
#include <optional>
#include <vector>

#include "plugins/costs/costs.hpp"

#define CALIBRATE_EXPORT __attribute__((visibility("default")))

namespace gemmdock::calibrate {

using Choices = std::array<int64_t, 3>;

// One plan of one variant on one dense problem: a row of the arrays that Python passes.
struct Trial {
  int64_t m, n, k, batch, transpose_a, transpose_b, beta;
  int64_t variant;
  Choices choices;
};

struct Probe {
  // Set by the tool.
  plugin::Costs costs{};
  std::optional<Choices> forced;
  // Set by a policy.
  std::vector<Choices> offered;
  plugin::Device device{};
};

CALIBRATE_EXPORT Probe& probe();
CALIBRATE_EXPORT plugin::Problem problem_of(const Trial& trial);

// "plugin/variant", or null past the last.
extern "C" CALIBRATE_EXPORT const char* calibrate_variant(int64_t index, uint32_t* accuracy_classes, uint32_t* flags);

}  // namespace gemmdock::calibrate
