// Judges a result against OpenBLAS in double precision.
//
// An element is wrong only when it breaks a bound that every right kernel keeps, so there is no false alarm. That bound
// is loose at large k; the integer and one-term families, whose bounds are not, close the gap.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "core/verify/accuracy.hpp"
#include "core/verify/matrix.hpp"
#include "core/verify/reference.hpp"

namespace gemmdock::verify {

// Fills C before a call with beta = 0, and all padding. A signalling NaN, so that any arithmetic on it changes it.
constexpr uint32_t kPoison = 0x7fa5a5a5;

enum class FamilyKind {
  kOrdinary,  // The fp32 class promises an error near that of the vendor's SGEMM.
  kHard,      // Held to the element bound alone.
  kIntegers,  // Small integers, whose product is exact in any order and any class.
  kOneTerm,   // Each element of C is a single product, so the bound does not grow with k.
  kCopy       // A product with the identity that every FP32 method gets exactly.
};

// An element may be off by relative x (|alpha||A||B| + |beta||C|) + absolute.
struct Tolerance {
  double relative = 0, absolute = 0;
};

// `accuracy_class` is one GEMMDOCK_CLASS_* bit.
Tolerance tolerance_for(FamilyKind kind, uint32_t accuracy_class, const Product& product);

struct WrongElement {
  int64_t matrix = 0, row = 0, column = 0;
  float value = 0;
  double expected = 0;
};

struct Verdict {
  int64_t checked = 0, wrong = 0;
  int64_t unwritten = 0, not_finite = 0, zeroed = 0;  // Among the wrong ones.
  WrongElement first;
  std::string where;  // "the last row, every 32nd column from 31". Only from a check of the whole.
  // Over the checked elements that are finite.
  double normwise_error = 0;
  double worst_error = 0;  // In units of kUnitRoundoff x (|alpha||A||B| + |beta||C|).

  bool right() const { return wrong == 0; }
};

enum class Coverage {
  kWhole,     // Every element against OpenBLAS.
  kSampled,   // The edges and some random rows and columns, and the rows that a random projection of all C singles out.
  kProjected  // The projection alone: enough for integers, where it is exact.
};

// The cheapest coverage that is sound for the product.
Coverage coverage_for(FamilyKind kind, const Product& product);

// Computes the reference once, to judge any number of results. The product's data must outlive it, unchanged.
class Validator {
 public:
  Validator(const Product& product, Coverage coverage, uint64_t seed);

  // `result` has the type and layout of the product's C.
  Verdict judge(const void* result, Tolerance tolerance) const;

 private:
  std::vector<Panel> suspect_rows(const Matrix& result) const;

  bool transposed_;  // A row-major product is judged as its transpose.
  Product product_;
  Coverage coverage_;
  std::vector<Panel> panels_;
  std::vector<double> weights_, projected_;
};

// "the last row", "every 32nd column from 31": which of the lines are marked.
std::string describe_lines(const std::vector<uint8_t>& marked, const std::string& noun);

}  // namespace gemmdock::verify
