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
// Those that mean something only for a complex type or a solve.
std::span<const Family> routine_families();

// Null for an unknown name.
const Family* find_family(std::string_view name);

// Fills A, B and, if it is read, C. Padding is left alone; a triangle or diagonal that must not be read gets kPoison.
void generate(const Family& family, uint64_t seed, const Product& given);

}  // namespace gemmdock::verify
