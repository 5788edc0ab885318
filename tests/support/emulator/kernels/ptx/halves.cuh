// Stands in for the header of the same name.
#pragma once

#include <algorithm>

#include "tests/support/emulator/cuda_fp16.h"

namespace gemmdock::kernels::ptx {

inline __half2 to_finite_halves(float first, float second) {
  constexpr float kLargest = 65504;
  return __floats2half2_rn(std::clamp(first, -kLargest, kLargest), std::clamp(second, -kLargest, kLargest));
}

}  // namespace gemmdock::kernels::ptx
