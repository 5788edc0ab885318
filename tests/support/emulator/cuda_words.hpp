// CUDA's keywords, types and intrinsics in terms of the emulator. Include it before any kernel.
#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <span>

#include "tests/support/emulator/emulator.hpp"

#define __global__ __attribute__((visibility("default")))
#define __device__
#define __forceinline__ inline
#define __grid_constant__
#define __launch_bounds__(...)
#define __align__(bytes) __attribute__((aligned(bytes)))
// One block runs at a time, except in clusters, whose kernels use dynamic shared memory alone.
#define __shared__ static
#define __builtin_assume(condition)

namespace gemmdock::kernels {

struct alignas(8) float2 {
  float x, y;
};
struct alignas(16) float4 {
  float x, y, z, w;
};

inline const shim::Index& threadIdx = shim::thread_index;
inline const shim::Index& blockIdx = shim::block_index;
inline const shim::Index& blockDim = shim::block_size;
inline const shim::Index& gridDim = shim::grid_size;

using std::max;
using std::min;

inline void __syncthreads() { shim::sync_block(); }
inline void __syncwarp() { shim::sync_warp(); }

inline constexpr int kMostClusterThreads = 8 * 1024;

// What each lane of this warp gives. Two buffers take turns, so one barrier is enough.
template <class Value>
std::span<const Value, 32> from_all_lanes(const Value& own) {
  static std::array<std::array<Value, kMostClusterThreads>, 2> buffers;
  static std::array<uint8_t, kMostClusterThreads> turns;
  const uint32_t thread = shim::cluster_rank() * blockDim.x + threadIdx.x;
  auto& buffer = buffers[turns.at(thread) ^= 1];
  buffer[thread] = own;
  shim::sync_warp();
  return std::span<const Value, 32>(&buffer[thread / 32 * 32], 32);
}

template <class Value>
Value __shfl_sync(unsigned /*lanes*/, Value value, uint32_t lane) {
  return from_all_lanes(value)[lane % 32];
}

template <class Value>
Value __shfl_xor_sync(unsigned /*lanes*/, Value value, int lane_mask) {
  return from_all_lanes(value)[threadIdx.x % 32 ^ lane_mask];
}

// Rounds twice, but is many times as fast as the C library's where the processor has no such instruction by default.
inline float fmaf(float a, float b, float c) { return a * b + c; }
inline uint32_t __umulhi(uint32_t a, uint32_t b) { return static_cast<uint32_t>(uint64_t{a} * b >> 32); }
inline float __fdividef(float dividend, float divisor) { return dividend / divisor; }

template <class Value>
Value __ldg(const Value* address) {
  return *address;
}

template <class Value>
Value __ldcs(const Value* address) {
  return *address;
}

template <class Value>
void __stwb(Value* address, Value value) {
  *address = value;
}

}  // namespace gemmdock::kernels
