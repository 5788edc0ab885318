// Judges a result against OpenBLAS in double precision.
//
// An element is wrong only when it breaks a bound that every right kernel keeps, so there is no false alarm. That bound
// is loose at large k; the integer and one-term families, whose bounds are not, close the gap.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "core/verify/accuracy.hpp"
#include "core/verify/comparison.hpp"

namespace gemmdock::verify {

enum class FamilyKind {
  kOrdinary,  // The fp32 class promises an error near that of the vendor's SGEMM.
  kHard,      // Held to the element bound alone.
  kIntegers,  // Small integers, whose product is exact in any order and any class.
  kOneTerm,   // Each element of C is a single product, so the bound does not grow with k.
  kCopy,      // A product with the identity that every FP32 method gets exactly.
  kTriangle   // Triangles that are hard to solve with.
};

// `accuracy_class` is one GEMMDOCK_CLASS_* bit.
Tolerance tolerance_for(FamilyKind kind, uint32_t accuracy_class, const Product& product);

enum class Coverage {
  kWhole,     // Every element against OpenBLAS.
  kSampled,   // The edges and some random rows and columns, and the rows that a random projection of all C singles out.
  kProjected  // The projection alone: enough for integers, where it is exact.
};

// The cheapest coverage that is sound for the product.
Coverage coverage_for(FamilyKind kind, const Product& product);

// Computes the reference once, to judge any number of results; a solve is judged by each result's residual. The
// product's data must outlive it, unchanged.
class Validator {
 public:
  Validator(const Product& product, Coverage coverage, uint64_t seed);

  // `result` has the type and layout of the product's C. Of a triangle, the rest is ignored.
  Verdict judge(const void* result, Tolerance tolerance) const;

 private:
  struct Reference {
    std::vector<Panel> panels;
    std::vector<double> weights, projected;
  };

  Reference reference_for(const RealProduct& product) const;
  std::vector<Panel> suspect_rows(const RealProduct& product, const Reference& reference, const Matrix& result) const;
  Verdict compare(const RealProduct& product, const Reference& reference, const Matrix& result,
                  Tolerance tolerance) const;

  bool transposed_;  // A row-major product, and a solve from the right, are judged as their transposes.
  RealProduct product_;
  Coverage coverage_;
  uint64_t seed_;
  Reference reference_;
};

// "the last row", "every 32nd column from 31": which of the lines are marked.
std::string describe_lines(const std::vector<uint8_t>& marked, const std::string& noun);

}  // namespace gemmdock::verify
