#pragma once

#include <unordered_map>

#include "core/support/hash.hpp"

namespace gemmdock::core {

// A cache for one thread, which grows as it is used. Values never move, and only trim() drops any.
template <PackedKey Key, class Value, size_t MostEntries>
class BoundedCache {
 public:
  [[nodiscard]] Value* find(const Key& key) {
    const auto found = entries_.find(key);
    return found != entries_.end() ? &found->second : nullptr;
  }

  Value& insert(const Key& key, Value&& value) {
    return entries_.insert_or_assign(key, std::move(value)).first->second;
  }

  void trim() {
    if (entries_.size() > MostEntries) entries_.clear();
  }

 private:
  std::unordered_map<Key, Value, ByBytes, ByBytes> entries_;
};

}  // namespace gemmdock::core
