// The CUDA words that the split kernels use beyond those of the shim: integer vectors, bit casts and warp collectives.
#pragma once

#include <array>
#include <bit>
#include <cmath>
#include <cstdint>
#include <utility>

#include "tests/support/emulator/cuda_words.hpp"

namespace gemmdock::kernels {

struct alignas(16) uint4 {
  uint32_t x, y, z, w;
};

using std::isfinite;
using std::isinf;
using std::isnan;

inline uint32_t __float_as_uint(float value) { return std::bit_cast<uint32_t>(value); }
inline float __uint_as_float(uint32_t bits) { return std::bit_cast<float>(bits); }
inline float __int_as_float(int bits) { return std::bit_cast<float>(bits); }
inline float __fmul_rn(float a, float b) { return a * b; }
inline float __fmaf_rn(float a, float b, float c) { return std::fma(a, b, c); }
inline int __popc(uint32_t bits) { return std::popcount(bits); }
inline int __ffs(int bits) { return __builtin_ffs(bits); }

template <class Counter>
Counter atomicAdd(Counter* counter, uint32_t amount) {
  return std::exchange(*counter, *counter + amount);
}

inline uint32_t atomicInc(uint32_t* counter, uint32_t most) {
  return std::exchange(*counter, *counter >= most ? 0 : *counter + 1);
}

inline uint32_t atomicOr(uint32_t* word, uint32_t bits) { return std::exchange(*word, *word | bits); }

inline uint32_t __reduce_max_sync(unsigned /*lanes*/, uint32_t value) {
  return std::ranges::max(from_all_lanes(value));
}

inline uint32_t __reduce_min_sync(unsigned /*lanes*/, uint32_t value) {
  return std::ranges::min(from_all_lanes(value));
}

inline uint32_t __reduce_add_sync(unsigned /*lanes*/, uint32_t value) {
  uint32_t sum = 0;
  for (const uint32_t term : from_all_lanes(value)) sum += term;
  return sum;
}

inline uint32_t __reduce_or_sync(unsigned /*lanes*/, uint32_t value) {
  uint32_t bits = 0;
  for (const uint32_t more : from_all_lanes(value)) bits |= more;
  return bits;
}

inline uint32_t __ballot_sync(unsigned lanes, bool vote) {
  return __reduce_or_sync(lanes, vote ? 1U << threadIdx.x % 32 : 0);
}

inline bool __any_sync(unsigned lanes, bool vote) { return __ballot_sync(lanes, vote) != 0; }

inline int __syncthreads_count(int vote) {
  static std::array<std::array<int, 1024>, 8> of_block;
  auto& votes = of_block[shim::cluster_rank()];
  votes[threadIdx.x] = vote;
  __syncthreads();
  const auto count = std::count_if(votes.begin(), votes.begin() + blockDim.x, [](int one) { return one != 0; });
  __syncthreads();
  return static_cast<int>(count);
}

inline int __syncthreads_or(int vote) { return __syncthreads_count(vote) != 0 ? 1 : 0; }

}  // namespace gemmdock::kernels
