// What each thread keeps between calls, so that a warm call allocates nothing and shares no lock.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "core/execute/loaded_plugin.hpp"
#include "core/execute/tensor_maps.hpp"
#include "core/problem/key.hpp"

namespace gemmdock::core {

struct SelectionKey {
  uint64_t engine;  // A serial number, since an address could come back.
  uint64_t state;
  uint64_t choice;  // The address of a variant or plugin, the hash of a name, or 0.
  uint64_t workspace_cap;
  uint32_t cpu_threads;
  uint8_t accuracy, capturing, only_if_faster, no_fallback;
  ProblemKey problem;
  // The rest of gemmdock_problem, on which a plugin's answer may also depend.
  std::array<int64_t, 6> strides;
  std::array<uint32_t, 3> alignments;
  uint16_t features, beta_is_zero;
};
static_assert(sizeof(gemmdock_problem) == 128, "a new field belongs in ProblemKey or SelectionKey");

// A selection, ready to run.
struct Prepared {
  const Variant* variant = nullptr;  // Null if nothing accepts the problem.
  LoadedPlugin* plugin = nullptr;
  uint64_t workspace_bytes = 0;
  double seconds = 0, seconds_for_lowering = 0;
  std::string choice;  // The name behind the key's hash.
  std::string label;   // For profilers; or why nothing accepts.
};

// One step of a lowered call.
struct LoweredStep {
  const Variant* variant = nullptr;
  LoadedPlugin* plugin = nullptr;
  Plan plan;
};

struct Scratch {
  BoundedCache<SelectionKey, Prepared, 16384> selections;
  TensorMapCache tensor_maps;
  Plan plan;
  std::vector<LoweredStep> lowered_steps;  // May be longer than the call at hand.
  std::vector<void*> arguments;

  // Host workspace, kept for the next call unless it is large.
  void* host_workspace(uint64_t bytes);
  void trim();

 private:
  struct Free {
    void operator()(void* memory) const;
  };
  std::unique_ptr<void, Free> host_block_;
  uint64_t host_bytes_ = 0;
};

// Borrows this thread's scratch. A call made from a plugin's callback, or as the thread ends, gets one of its own.
class ScratchLease {
 public:
  ScratchLease();
  ~ScratchLease();
  ScratchLease(const ScratchLease&) = delete;
  ScratchLease& operator=(const ScratchLease&) = delete;

  Scratch& operator*() const { return *scratch_; }
  Scratch* operator->() const { return scratch_.get(); }

 private:
  std::unique_ptr<Scratch> scratch_;
};

}  // namespace gemmdock::core
