// The steps, other than products, that routines are lowered to. Plain data, compiled for both host and device.
#pragma once

#include <cstdint>

namespace gemmdock::kernels::level3 {

// What stands in the triangle of a matrix that is not stored.
enum class Form : uint8_t { kGeneral, kSymmetric, kTriangular, kUnitTriangular };

// A block of a column-major matrix, or of its transpose, in each matrix of a batch. All counts are of elements.
struct Matrix {
  const float* data = nullptr;
  const float* const* matrices = nullptr;  // When not null, replaces data and stride.
  int64_t offset = 0, leading = 0, stride = 0;
  int64_t diagonal = 0;  // The whole matrix's diagonal meets the block's row i in column i + diagonal.
  bool is_complex = false, is_transposed = false, is_conjugated = false;
  Form form = Form::kGeneral;
  bool is_lower = false;  // Of the block as it is read, after any transpose.
};

struct Scalar {
  float real = 0, imaginary = 0;
  const float* on_device = nullptr;  // When not null, replaces them.
  bool device_has_imaginary = false;
};

struct Extent {
  int64_t rows, columns, batch = 1;
};

// Writes out a block in full. One that `expands` follows each column z with the column i z: read as real, that is the
// matrix of [re -im; im re] blocks which multiplies a complex column.
struct Copy {
  Extent extent;
  Matrix from, to;
  bool expands = false;
};

enum class Sums : uint8_t {
  kNone,           // Zero.
  kPlain,          // S
  kPlusTranspose,  // S + S^T
  // A B^T and A B^H, where S is the real product of A and B^T, each read as twice as many real rows.
  kParts,
  kPartsConjugated
};

// C = alpha sums + beta C, on the triangle of a triangular C.
struct Merge {
  Extent extent;
  Matrix sums, c;
  Scalar alpha, beta;
  Sums kind = Sums::kPlain;
  bool has_real_diagonal = false;
  bool only_if_alpha_is_zero = false;
};

// B = alpha A^-1 B, for a triangle that one thread block holds.
struct Solve {
  Extent extent;  // Of B.
  Matrix a, b;
  Scalar alpha;
};

// C = alpha A B was computed with zeros in A's other triangle. Where they met Inf or NaN, computes it without them.
struct Mend {
  Extent extent;  // Of B and C.
  Matrix a, b, c;
  Scalar alpha;
};

constexpr int kThreads = 256;
constexpr int kTileElements = 8 * kThreads;  // Of a Copy or a Merge.
constexpr int kSquareTileRows = 32, kTallTileRows = 128;
constexpr int kMendColumns = 32;  // By kThreads rows.

// Each warp of a Solve has a band of rows, and each lane a column of B.
struct SolveShape {
  static constexpr int kWarps = kThreads / 32, kColumns = 32, kColumnPitch = kColumns + 1;
  static constexpr int kTiles = kWarps * (kWarps + 1) / 2;

  int band;
  int pitch;  // Of a tile of A, whose rows stay aligned but spread over the banks.
  int order, shared_bytes;
};

constexpr SolveShape solve_shape(bool is_complex) {
  const int bytes = is_complex ? 8 : 4, band = 64 / bytes, pitch = band + 16 / bytes, order = SolveShape::kWarps * band;
  return {band, pitch, order, (SolveShape::kTiles * band * pitch + order * SolveShape::kColumnPitch + order) * bytes};
}

}  // namespace gemmdock::kernels::level3
