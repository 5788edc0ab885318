// AVX-512. A 48 x 8 tile takes 24 of the 32 registers, and needs 11 loads for 24 multiply-adds.
#include <immintrin.h>

#include "plugins/cpu_simd/avx_transpose.hpp"
#include "plugins/cpu_simd/make_kernel_set.hpp"

namespace gemmdock::cpu {
namespace {

struct Avx512 : AvxTranspose<Avx512> {
  using Vector = __m512;
  using Mask = __mmask16;
  static constexpr int kLanes = 16;
  static constexpr int kTileVectors = 3;
  static constexpr int kTileColumns = 8;
  static constexpr int kMaxSegment = 384;

  static Mask first_lanes(int count) { return static_cast<Mask>((1U << count) - 1); }
  static Vector broadcast(float value) { return _mm512_set1_ps(value); }
  static Vector load(const float* address) { return _mm512_loadu_ps(address); }
  static Vector load(const float* address, Mask mask) { return _mm512_maskz_loadu_ps(mask, address); }
  static void store(float* address, Vector vector) { _mm512_storeu_ps(address, vector); }
  static void store(float* address, Vector vector, Mask mask) { _mm512_mask_storeu_ps(address, mask, vector); }
  static Vector multiply_add(Vector a, Vector b, Vector sum) { return _mm512_fmadd_ps(a, b, sum); }
};

}  // namespace

constinit const KernelSet kAvx512Kernels = make_kernel_set<Avx512>();

}  // namespace gemmdock::cpu
