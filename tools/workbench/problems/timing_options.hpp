#pragma once

#include <array>
#include <cstdint>
#include <optional>

namespace gemmdock::bench {

enum class Mode {
  kCold,  // Each call has operands that are not in the cache.
  kWarm,  // Every call has the same operands.
  kGraph  // Likewise, replayed from a graph.
};

inline constexpr std::array kModeNames{"cold", "warm", "graph"};

constexpr double kUsualSeconds = 0.1;

struct TimingOptions {
  Mode mode = Mode::kCold;
  std::optional<double> seconds;  // For each contender and problem; kUsualSeconds by default.
  double precision = 0.005;       // Sampling ends early once the intervals are this tight, relative to their medians.
  int64_t least_samples = 3;
};

}  // namespace gemmdock::bench
