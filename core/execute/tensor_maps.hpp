#pragma once

#include "core/execute/plan.hpp"
#include "core/support/bounded_cache.hpp"

namespace gemmdock::core {

// Encodes tensor maps through the driver, and remembers one thread's recent ones.
class TensorMapCache final : public TensorMapEncoder {
 public:
  void use_context(uint64_t id) { context_ = id; }
  void encode(const gemmdock_tensor_layout& layout, gemmdock_tensor_map& encoded) override;

 private:
  struct Key {
    uint64_t context;
    gemmdock_tensor_layout layout;
  };

  uint64_t context_ = 0;
  BoundedCache<Key, gemmdock_tensor_map, 1024> maps_;
};

}  // namespace gemmdock::core
