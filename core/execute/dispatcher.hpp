// Takes a canonical call whose place is known through selection, plan and submission.
#pragma once

#include <mutex>
#include <set>

#include "core/execute/device_state.hpp"
#include "core/execute/outcome.hpp"
#include "core/execute/scratch.hpp"
#include "core/problem/problem.hpp"
#include "core/select/selector.hpp"

namespace gemmdock::core {

// What the caller asks of selection. At most one of `variant`, `plugin` and `name` is set.
struct CallOptions {
  const Variant* variant = nullptr;
  const Plugin* plugin = nullptr;
  std::string_view name{};
  Accuracy accuracy = Accuracy::kFp32;
  bool only_if_faster = false;
  bool no_fallback = false;
  bool dry_run = false;
  uint64_t workspace_cap = UINT64_MAX;  // These two lower the device's.
  uint32_t max_cpu_threads = UINT32_MAX;

  [[nodiscard]] bool is_explicit() const { return variant != nullptr || plugin != nullptr || !name.empty(); }
  // A caller who has the vendor's library to turn to can do without the variant that it names.
  [[nodiscard]] bool is_mandatory() const { return is_explicit() && !only_if_faster; }
};

// The device as one call may use it.
gemmdock_device limited_device(const DeviceState& state, const CallOptions& options, bool capturing);

class Dispatcher {
 public:
  Dispatcher(const Settings& settings, Registry& registry, const Selector& selector);
  ~Dispatcher();
  Dispatcher(const Dispatcher&) = delete;
  Dispatcher& operator=(const Dispatcher&) = delete;

  Outcome run_on_cpu(const Canonical& call, const CallOptions& options);
  Outcome run_on_gpu(const Canonical& call, const CallOptions& options, int gpu, cuda::StreamHandle stream);

  [[nodiscard]] const Device& cpu() const { return cpu_.device(); }
  GpuState& state_of(const cuda::ContextScope& context);
  // The variants of an explicit choice; none otherwise.
  std::vector<const Variant*> named_by(const CallOptions& options);
  // Remembered in `scratch`.
  const Prepared& select(Scratch& scratch, DeviceState& state, const gemmdock_problem& problem,
                         const gemmdock_device& device, const CallOptions& options);
  [[nodiscard]] const Settings& settings() const { return settings_; }
  [[nodiscard]] const Selector& selector() const { return selector_; }
  [[nodiscard]] const Plugin& host_plugin() const { return *scale_.plugin; }

  void add_note(std::string note);
  std::vector<std::string> notes();

 private:
  Outcome submit(GpuState& state, int gpu, const Canonical& call, const CallOptions& options,
                 cuda::StreamHandle stream);
  Prepared prepare(DeviceState& state, const gemmdock_problem& problem, const gemmdock_device& device,
                   const CallOptions& options);
  Outcome multiply_on_cpu(const Canonical& call, const CallOptions& options);

  const Settings& settings_;
  Registry& registry_;
  const Selector& selector_;
  const Variant& scale_;
  uint64_t serial_;
  DeviceState cpu_;
  ReadMostlyMap<std::unique_ptr<GpuState>> gpus_;  // By the context's id.

  std::mutex notes_mutex_;
  std::set<std::string> notes_;
};

}  // namespace gemmdock::core
