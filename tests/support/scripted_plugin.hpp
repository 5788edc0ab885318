#pragma once

#include <functional>
#include <gemmdock/plugin.hpp>

namespace gemmdock::testing {

// A plugin in memory that records whatever the test says.
struct Scripted {
  static inline std::function<void(plugin::Recorder&)> script;
  static constexpr std::array kVariants{plugin::variant("one", GEMMDOCK_CLASS_FP32),
                                        plugin::variant("two", GEMMDOCK_CLASS_FP32)};

  static plugin::Answer query(const plugin::Problem& /*problem*/, const plugin::Device& /*device*/,
                              const plugin::Variant& /*variant*/) {
    return plugin::accept(1);
  }
  static void record(const plugin::Call& /*call*/, plugin::Recorder& recorder) { script(recorder); }
  static gemmdock_plugin describe() {
    return plugin::describe<Scripted>("scripted", "1", GEMMDOCK_BACKEND_CUDA, kVariants);
  }
};

}  // namespace gemmdock::testing
