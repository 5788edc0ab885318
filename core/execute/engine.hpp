// What stands behind a handle: arguments -> canonical problem -> selection -> plan -> execution. Thread-safe.
#pragma once

#include <gemmdock/gemmdock.h>

#include <memory>
#include <string>
#include <vector>

#include "core/config/settings.hpp"
#include "core/cuda/module.hpp"
#include "core/execute/devices.hpp"
#include "core/execute/outcome.hpp"
#include "core/select/selector.hpp"

namespace gemmdock::core {

class Engine {
 public:
  // Finds the plugins and reads the tuning file; starts no device.
  explicit Engine(Settings settings);
  ~Engine();
  Engine(const Engine&) = delete;
  Engine& operator=(const Engine&) = delete;

  [[nodiscard]] const Settings& settings() const;
  [[nodiscard]] Registry& registry();
  [[nodiscard]] const Selector& selector() const;

  // gemmdock_level3_ex, with exceptions, except that `call.report` is left alone.
  Outcome multiply(const gemmdock_call& call);
  // With an explicit choice that may have no name: a variant of this engine's registry, or the best of a plugin's.
  Outcome multiply(const gemmdock_call& call, const Variant& variant);
  Outcome multiply(const gemmdock_call& call, const Plugin& plugin);

  // These two load the plugin's device code on the GPU, if no call has yet.
  cuda::Kernel kernel(const Plugin& plugin, const char* name, int gpu);
  std::string jit_log(const Plugin& plugin, int gpu);

  // Rejected plugin files, an ignored tuning file, plugins that failed on a device, and JIT logs if asked for.
  [[nodiscard]] std::vector<std::string> notes() const;

 private:
  class State;
  std::unique_ptr<State> state_;
};

}  // namespace gemmdock::core
