#include "tools/workbench/bench/statistics.hpp"

#include <algorithm>
#include <cmath>

namespace gemmdock::bench {
namespace {

// The largest r for which the median lies below the r-th smallest of n samples with at most half the allowed chance.
size_t lower_rank(size_t n) {
  double log_term = -static_cast<double>(n) * std::log(2.0);
  double tail = 0;
  for (size_t rank = 0;; ++rank) {
    tail += std::exp(log_term);
    if (tail > (1 - kConfidence) / 2) return rank;
    log_term += std::log(static_cast<double>(n - rank) / static_cast<double>(rank + 1));
  }
}

}  // namespace

bool is_enough_for_confidence(int64_t samples) { return std::pow(0.5, samples) <= (1 - kConfidence) / 2; }

Estimate median_of(std::vector<double> samples) {
  if (samples.empty()) return {};
  std::sort(samples.begin(), samples.end());
  const size_t n = samples.size();
  const size_t rank = lower_rank(n);
  const size_t outside = rank == 0 ? 0 : rank - 1;
  return {(samples[(n - 1) / 2] + samples[n / 2]) / 2, samples[outside], samples[n - 1 - outside], rank > 0};
}

Estimate paired_ratio(const std::vector<double>& a, const std::vector<double>& b) {
  std::vector<double> ratios(std::min(a.size(), b.size()));
  for (size_t i = 0; i < ratios.size(); ++i) ratios[i] = a[i] / b[i];
  return median_of(std::move(ratios));
}

Estimate unpaired_ratio(const Estimate& a, const Estimate& b) {
  return {a.value / b.value, a.low / b.high, a.high / b.low, a.confident && b.confident};
}

const char* verdict_of(const Estimate& speedup) {
  // Where buffers and code happen to lie moves a time by about this much, however many samples agree.
  constexpr double kNoise = 1.01;
  constexpr double kSame = 1.02;
  if (!speedup.confident) return "unclear";
  if (speedup.low > 1 && speedup.value > kNoise) return "faster";
  if (speedup.high < 1 && speedup.value < 1 / kNoise) return "slower";
  return speedup.low > 1 / kSame && speedup.high < kSame ? "same" : "unclear";
}

double geometric_mean(const std::vector<double>& values) {
  double sum = 0;
  for (const double value : values) sum += std::log(value);
  return std::exp(sum / static_cast<double>(values.size()));
}

}  // namespace gemmdock::bench
