// Copies between two versions of a struct that starts with its size and only grows at the end.
#pragma once

#include <algorithm>
#include <cstdint>
#include <cstring>

namespace gemmdock::core {

// Fields that the writer's version lacks are zero.
template <class Struct>
Struct read_sized(const void* source) {
  uint32_t size = 0;
  std::memcpy(&size, source, sizeof(size));
  Struct copy{};
  std::memcpy(&copy, source, std::min<size_t>(size, sizeof(Struct)));
  copy.size = sizeof(Struct);
  return copy;
}

// Fills only the fields that the reader's version has.
template <class Struct>
void write_sized(Struct value, Struct* destination) {
  value.size = destination->size;
  std::memcpy(destination, &value, std::min<size_t>(value.size, sizeof(Struct)));
}

}  // namespace gemmdock::core
