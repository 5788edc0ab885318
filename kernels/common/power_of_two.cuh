// A scale that changes no bit of a value's significand.
#pragma once

namespace gemmdock::kernels {

// For the exponents of normal numbers.
__device__ __forceinline__ float power_of_two(int exponent) { return __int_as_float((127 + exponent) << 23); }

}  // namespace gemmdock::kernels
