// AVX2 with FMA. A 16 x 6 tile takes 12 of the 16 registers, which hides the latency of two FMA units.
#include <immintrin.h>

#include "plugins/cpu_simd/avx_transpose.hpp"
#include "plugins/cpu_simd/make_kernel_set.hpp"

namespace gemmdock::cpu {
namespace {

struct Avx2 : AvxTranspose<Avx2> {
  using Vector = __m256;
  using Mask = __m256i;
  static constexpr int kLanes = 8;
  static constexpr int kTileVectors = 2;
  static constexpr int kTileColumns = 6;
  static constexpr int kMaxSegment = 256;

  static Mask first_lanes(int count) {
    return _mm256_cmpgt_epi32(_mm256_set1_epi32(count), _mm256_setr_epi32(0, 1, 2, 3, 4, 5, 6, 7));
  }
  static Vector broadcast(float value) { return _mm256_set1_ps(value); }
  static Vector load(const float* address) { return _mm256_loadu_ps(address); }
  static Vector load(const float* address, Mask mask) { return _mm256_maskload_ps(address, mask); }
  static void store(float* address, Vector vector) { _mm256_storeu_ps(address, vector); }
  static void store(float* address, Vector vector, Mask mask) { _mm256_maskstore_ps(address, mask, vector); }
  static Vector multiply_add(Vector a, Vector b, Vector sum) { return _mm256_fmadd_ps(a, b, sum); }
};

}  // namespace

constinit const KernelSet kAvx2Kernels = make_kernel_set<Avx2>();

}  // namespace gemmdock::cpu
