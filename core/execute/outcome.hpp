#pragma once

#include "core/registry/registry.hpp"

namespace gemmdock::core {

// What served a call.
struct Outcome {
  const Variant* variant = nullptr;  // Null when no product was needed.
  uint64_t workspace_bytes = 0;
  double estimated_seconds = 0;
  int gpu = -1;
  bool finished_on_cpu = false;  // After a GPU failed, whose cause is among the notes.
};

}  // namespace gemmdock::core
