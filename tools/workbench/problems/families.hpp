// Named kinds of input data. An element depends on the seed and its place in op(A) or op(B), never on the storage.
#pragma once

#include <cstdint>
#include <span>
#include <string_view>

#include "core/verify/matrix.hpp"

namespace gemmdock::verify {

struct Line;

enum class FamilyKind {
  kOrdinary,  // The fp32 class promises an error near that of the vendor's SGEMM.
  kHard,      // Held to the element bound alone.
  kIntegers,  // Small integers, whose product is exact in any order and any class.
  kOneTerm,   // Each element of C is a single product, so the bound does not grow with k.
  kCopy       // A product with the identity that every FP32 method gets exactly.
};

struct Family {
  std::string_view name;
  FamilyKind kind;
  std::string_view description;
  void (*make_line)(const Line&);
};

std::span<const Family> families();

// Null for an unknown name.
const Family* find_family(std::string_view name);

// Fills A, B and, unless beta is zero, C. Padding is left alone.
void generate(const Family& family, uint64_t seed, const Product& product);

}  // namespace gemmdock::verify
