// The values of cuBLAS's ABI that the drop-in reads. They are the same in versions 11 to 13, whichever built it.
#pragma once

#include <cstddef>

namespace gemmdock::cublas {

using Status = int;
constexpr Status kSuccess = 0, kNotInitialized = 1, kExecutionFailed = 13, kNotSupported = 15;

constexpr int kNoTranspose = 0, kConjugateTranspose = 2;
constexpr int kLowerTriangle = 0, kUpperTriangle = 1;
constexpr int kFloat32 = 0, kComplex64 = 4;
constexpr int kCompute32 = 68, kCompute32Pedantic = 69, kCompute32FastTf32 = 77;
constexpr int kDefaultAlgorithm = -1, kLastAlgorithm = 23, kDefaultTensorAlgorithm = 99, kLastTensorAlgorithm = 115;
constexpr int kDefaultMath = 0, kPedanticMath = 2, kTf32Math = 3;
constexpr int kFp32MathBits = 7;  // The higher bits concern other types.
constexpr int kHostPointers = 0, kDevicePointers = 1;

enum class MatmulAttribute : int {
  kComputeType = 0,
  kScaleType = 1,
  kPointerMode = 2,
  kTransposeA = 3,
  kTransposeB = 4,
  kTransposeC = 5,
  kFillMode = 6,
  kEpilogue = 7,
  kBias = 8,
  kBiasStride = 10,
  kMultiprocessorTarget = 15,
  kScaleA = 17,
  kScaleB = 18,
  kScaleC = 19,
  kScaleD = 20,
  kLargestOfD = 21,
  kBiasType = 26
};
constexpr int kFullMatrix = 2;
constexpr unsigned kPlainEpilogue = 1, kReluEpilogue = 2, kBiasEpilogue = 4, kGeluEpilogue = 32;

enum class LayoutAttribute : int {
  kType = 0,
  kOrder = 1,
  kRows = 2,
  kColumns = 3,
  kLeading = 4,
  kBatch = 5,
  kStride = 6,
  kPlaneOffset = 7,
  kBatchMode = 8
};
constexpr int kColumnOrder = 0, kRowOrder = 1;

using LtMatmul = Status(void*, void*, const void*, const void*, void*, const void*, void*, const void*, const void*,
                        void*, void*, void*, const void*, void*, size_t, void*);

}  // namespace gemmdock::cublas
