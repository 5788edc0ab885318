// Small sums in a fixed order.
#pragma once

#include <type_traits>

namespace gemmdock::kernels::simt {

inline constexpr int kWarpLanes = 32;

template <class Value>
inline constexpr int kFloatsIn = std::is_same_v<Value, float4> ? 4 : 1;

__device__ __forceinline__ void add_to(float& sum, float term) { sum += term; }
__device__ __forceinline__ void add_to(float4& sum, float4 term) {
  sum = {sum.x + term.x, sum.y + term.y, sum.z + term.z, sum.w + term.w};
}

// The sum over each team of `lanes` neighbouring lanes, a power of two up to 32. The whole warp must call this.
__device__ __forceinline__ float lane_sum(float value, int lanes) {
#pragma unroll
  for (int distance = 1; distance < kWarpLanes; distance *= 2) {
    if (distance < lanes) value += __shfl_xor_sync(0xFFFFFFFF, value, distance);
  }
  return value;
}

}  // namespace gemmdock::kernels::simt
