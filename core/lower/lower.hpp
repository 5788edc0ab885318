// Turns a call of any routine into real, full products and a few steps of the host's own. Needs no GPU.
#pragma once

#include "core/lower/host_steps.hpp"
#include "core/problem/problem.hpp"
#include "core/registry/registry.hpp"

namespace gemmdock::core::lower {

struct ProductChoice {
  const Variant* variant;
  uint64_t workspace_bytes;
  double seconds;
};

// Chooses the variants, and takes the steps in their order.
class Planner {
 public:
  // Throws GEMMDOCK_NOT_SUPPORTED if nothing accepts. Is also asked about products that are then not used.
  virtual ProductChoice choose(const gemmdock_problem& problem, const gemmdock_device& device) = 0;
  virtual void add(const Canonical& product, const gemmdock_device& device, double seconds) = 0;
  virtual void add(const HostStep& step, double seconds) = 0;

 protected:
  ~Planner() = default;
};

// The workspace holds the host's matrices, and after them that of one product at a time.
struct Totals {
  uint64_t own_bytes = 0, product_bytes = 0;
  double seconds = 0;
  int64_t steps = 0;
  const Variant* variant = nullptr;  // Of the largest product; null if there is none.
  double largest_flops = 0;
  bool uses_baseline = false;

  [[nodiscard]] uint64_t workspace_bytes() const { return own_bytes + product_bytes; }
};

struct Place {
  const gemmdock_device& device;
  void* workspace = nullptr;  // The steps do not depend on it, so a first pass can learn its size.
  int64_t largest_block = 0;  // See Settings::largest_block.
};

// Stays within the device's workspace cap, or throws GEMMDOCK_NOT_SUPPORTED. Follows none of the call's pointers.
Totals lower_call(const Canonical& call, const Place& place, Planner& planner);

// What every lowering of the problem takes at least. This is far quicker to learn than its steps.
Totals least_totals(const gemmdock_problem& problem, const gemmdock_device& device);

}  // namespace gemmdock::core::lower
