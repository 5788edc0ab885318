#pragma once

#include <array>
#include <vector>

#include "core/support/hash.hpp"

namespace gemmdock::core {

// A set-associative cache for one thread. It allocates once, at its first insertion; a new key evicts its set's oldest.
template <PackedKey Key, class Value, size_t Sets>
class BoundedCache {
 public:
  [[nodiscard]] Value* find(const Key& key) {
    if (sets_.empty()) return nullptr;
    Set& set = sets_[hash_bytes(key) % Sets];
    for (size_t way = 0; way < kWays && way < set.insertions; ++way) {
      if (same_bytes(set.keys[way], key)) return &set.values[way];
    }
    return nullptr;
  }

  Value& insert(const Key& key, Value value) {
    if (Value* existing = find(key)) return *existing = std::move(value);
    sets_.resize(Sets);
    Set& set = sets_[hash_bytes(key) % Sets];
    const size_t way = set.insertions++ % kWays;
    set.keys[way] = key;
    return set.values[way] = std::move(value);
  }

 private:
  static constexpr size_t kWays = 4;

  struct Set {
    std::array<Value, kWays> values{};
    std::array<Key, kWays> keys{};
    size_t insertions = 0;
  };

  std::vector<Set> sets_;
};

}  // namespace gemmdock::core
