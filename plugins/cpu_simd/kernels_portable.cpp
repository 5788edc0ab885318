// Any processor: the compiler's own vectors of four floats, which become SSE2 or NEON.
#include <cstring>

#include "plugins/cpu_simd/make_kernel_set.hpp"

namespace gemmdock::cpu {
namespace {

struct Portable {
  using Vector [[gnu::vector_size(16)]] = float;
  using Mask = int;
  static constexpr int kLanes = 4;
  static constexpr int kTileVectors = 2;
  static constexpr int kTileColumns = 4;
  static constexpr int kMaxSegment = 256;
  static constexpr int kSquare = 4;

  static Mask first_lanes(int count) { return count; }
  static Vector broadcast(float value) { return Vector{value, value, value, value}; }

  static Vector load(const float* address) {
    Vector vector;
    std::memcpy(&vector, address, sizeof(vector));
    return vector;
  }
  static void store(float* address, Vector vector) { std::memcpy(address, &vector, sizeof(vector)); }

  // A mask selects one to three lanes. The others load as zero, and their memory is not touched.
  static Vector load(const float* address, Mask mask) {
    return Vector{address[0], mask > 1 ? address[1] : 0, mask > 2 ? address[2] : 0, 0};
  }
  static void store(float* address, Vector vector, Mask mask) {
    address[0] = vector[0];
    if (mask > 1) address[1] = vector[1];
    if (mask > 2) address[2] = vector[2];
  }

  static Vector multiply_add(Vector a, Vector b, Vector sum) {
#ifdef __FP_FAST_FMAF
    for (int lane = 0; lane < kLanes; ++lane) sum[lane] = __builtin_fmaf(a[lane], b[lane], sum[lane]);
    return sum;
#else
    return a * b + sum;
#endif
  }

  // to[depth * stride + line] = lines[line][start + depth], in order of depth.
  static void transpose_square(const float* const* lines, int64_t start, float* to, int64_t stride) {
    for (int64_t depth = start; depth < start + kSquare; ++depth, to += stride) {
      store(to, Vector{lines[0][depth], lines[1][depth], lines[2][depth], lines[3][depth]});
    }
  }
};

}  // namespace

constinit const KernelSet kPortableKernels = make_kernel_set<Portable>();

}  // namespace gemmdock::cpu
