// Medians and their intervals, from order statistics: timings are skewed, and have outliers.
#pragma once

#include <cstdint>
#include <vector>

namespace gemmdock::bench {

constexpr int64_t kSamplesForVerdict = 9;  // Enough for an interval.

constexpr double kConfidence = 0.99;

struct Estimate {
  double value = 0;
  // The median lies between these with kConfidence. With too few samples for that, they are the extremes.
  double low = 0, high = 0;
  bool confident = false;

  double relative_width() const { return (high - low) / value; }
};

bool is_enough_for_confidence(int64_t samples);

Estimate median_of(std::vector<double> samples);

// Of a's time over b's, for interleaved samples: drift that both share cancels.
Estimate paired_ratio(const std::vector<double>& a, const std::vector<double>& b);

// Of a over b, for measurements taken apart.
Estimate unpaired_ratio(const Estimate& a, const Estimate& b);

// For a speed-up of B over A: "faster", "slower", "same" or "unclear".
const char* verdict_of(const Estimate& speedup);

double geometric_mean(const std::vector<double>& values);

}  // namespace gemmdock::bench
