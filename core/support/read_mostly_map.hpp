#pragma once

#include <array>
#include <atomic>
#include <cstdint>
#include <deque>
#include <mutex>

#include "core/support/hash.hpp"

namespace gemmdock::core {

// A map from integers that only grows. Finding an existing value takes no lock, and values never move.
template <class Value>
class ReadMostlyMap {
 public:
  [[nodiscard]] Value* find(uint64_t key) const { return find(buckets_[mix(key) % kBuckets], key); }

  // `make` runs under the map's lock, at most once for each key; if it throws, nothing is added.
  template <class Make>
  Value& find_or_add(uint64_t key, const Make& make) {
    std::atomic<Node*>& bucket = buckets_[mix(key) % kBuckets];
    if (Value* found = find(bucket, key)) return *found;
    const std::lock_guard lock(mutex_);
    if (Value* found = find(bucket, key)) return *found;
    Node& node = nodes_.emplace_back(key, bucket.load(std::memory_order_relaxed), make);
    bucket.store(&node, std::memory_order_release);
    return node.value;
  }

  // May be called from within `make`.
  template <class Visit>
  void for_each(const Visit& visit) {
    for (std::atomic<Node*>& bucket : buckets_) {
      for (Node* node = bucket.load(std::memory_order_acquire); node != nullptr; node = node->next) visit(node->value);
    }
  }

 private:
  static constexpr size_t kBuckets = 64;

  struct Node {
    template <class Make>
    Node(uint64_t own_key, Node* next_node, const Make& make) : key(own_key), next(next_node), value(make()) {}
    uint64_t key;
    Node* next;
    Value value;
  };

  static Value* find(const std::atomic<Node*>& bucket, uint64_t key) {
    for (Node* node = bucket.load(std::memory_order_acquire); node != nullptr; node = node->next) {
      if (node->key == key) return &node->value;
    }
    return nullptr;
  }

  std::array<std::atomic<Node*>, kBuckets> buckets_{};
  std::mutex mutex_;
  std::deque<Node> nodes_;
};

}  // namespace gemmdock::core
