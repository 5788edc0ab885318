// Named kinds of input data. An element depends on the seed and its place in op(A) or op(B), never on the storage.
#pragma once

#include <cstdint>
#include <span>
#include <string_view>

#include "core/verify/validator.hpp"

namespace gemmdock::verify {

struct Line;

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
