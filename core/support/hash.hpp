#pragma once

#include <algorithm>
#include <cstdint>
#include <cstring>
#include <string_view>
#include <type_traits>

namespace gemmdock::core {

constexpr uint64_t mix(uint64_t value) {
  value *= 0x9E3779B97F4A7C15U;
  return value ^ (value >> 32U);
}

// A struct of whole words with no padding can be hashed and compared as bytes.
template <class Key>
concept PackedKey = std::has_unique_object_representations_v<Key> && sizeof(Key) % sizeof(uint64_t) == 0;

template <PackedKey Key>
uint64_t hash_bytes(const Key& key) {
  uint64_t hash = 0;
  for (size_t offset = 0; offset < sizeof(Key); offset += sizeof(uint64_t)) {
    uint64_t word = 0;
    std::memcpy(&word, reinterpret_cast<const char*>(&key) + offset, sizeof(word));
    hash = mix(hash ^ word);
  }
  return mix(hash);
}

// Unlike std::hash, the same in every build, so it may be stored.
inline uint64_t hash_text(std::string_view text) {
  uint64_t hash = text.size();
  for (size_t offset = 0; offset < text.size(); offset += sizeof(uint64_t)) {
    uint64_t word = 0;
    std::memcpy(&word, &text[offset], std::min(sizeof(word), text.size() - offset));
    hash = mix(hash ^ word);
  }
  return mix(hash);
}

// For an unordered_map's hash and equality alike.
struct ByBytes {
  template <PackedKey Key>
  uint64_t operator()(const Key& key) const {
    return hash_bytes(key);
  }
  template <PackedKey Key>
  bool operator()(const Key& left, const Key& right) const {
    return std::memcmp(&left, &right, sizeof(Key)) == 0;
  }
};

}  // namespace gemmdock::core
