// Counter-based random numbers: any element can be made on any thread, and every machine makes the same one.
#pragma once

#include <cstdint>
#include <span>

namespace gemmdock::verify {

class Random {
 public:
  explicit constexpr Random(uint64_t seed) : key_(scramble(seed)) {}

  // An independent sequence.
  constexpr Random fork(int64_t index) const { return Random(bits(index)); }
  constexpr uint64_t bits(int64_t index) const { return scramble(key_ ^ scramble(static_cast<uint64_t>(index))); }
  constexpr int64_t below(int64_t index, int64_t limit) const {
    return static_cast<int64_t>(bits(index) % static_cast<uint64_t>(limit));
  }
  // In [0, 1).
  constexpr double fraction(int64_t index) const { return static_cast<double>(bits(index) >> 11) * 0x1p-53; }

  void fill_uniform(std::span<float> values) const;  // In [-1, 1].
  void fill_normal(std::span<float> values) const;
  void fill_integers(std::span<float> values, int32_t limit) const;  // From 1 to limit, of either sign.

 private:
  // The finaliser of SplitMix64.
  static constexpr uint64_t scramble(uint64_t x) {
    x += 0x9e3779b97f4a7c15;
    x = (x ^ (x >> 30)) * 0xbf58476d1ce4e5b9;
    x = (x ^ (x >> 27)) * 0x94d049bb133111eb;
    return x ^ (x >> 31);
  }

  uint64_t key_;
};

}  // namespace gemmdock::verify
