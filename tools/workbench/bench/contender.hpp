// What a user names to be validated or timed.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "core/execute/engine.hpp"
#include "core/lower/routine_selection.hpp"
#include "tools/workbench/bench/backend.hpp"

namespace gemmdock::bench {

// What follows if a contender needs finite values in C although beta is 0.
enum class ReadingC {
  kWrong,    // A plugin serves programs, which rely on the rule of BLAS.
  kNoted,    // A kernel file is judged and timed on a finite C, but is not valid.
  kDeclared  // Its author has said so.
};

struct Sample {
  Work call;  // Queues one call on the next copy of the operands.
  int64_t calls = 1, batch = 1, copies = 1;
  bool is_profiled = false;  // A profiler watches, and no time is wanted.
};

// Times a contender whose work is not on the bench's stream.
using Sampler = std::function<Interval(const Sample&)>;

// One variant, the best of a plugin's, or with neither the host's choice.
struct Contender {
  std::string name;
  const core::Variant* variant = nullptr;
  const core::Plugin* plugin = nullptr;
  core::Accuracy accuracy = core::Accuracy::kFp32;
  bool may_decline = false;  // It came from a pattern, not from its own name.

  bool lacks_alpha = false;  // A kernel file with no such argument, which its query cannot see.
  ReadingC reading_c = ReadingC::kWrong;
  Sampler sampler{};

  bool is_automatic() const { return variant == nullptr && plugin == nullptr; }
  const core::Plugin* owner() const { return variant != nullptr ? variant->plugin : plugin; }
  bool is_baseline() const;
};

Contender contender_of(const core::Variant& variant);

// The variants in the plugin folders that are for the device's backend, and pass the test.
std::vector<Contender> listed_variants(core::Engine& engine, const core::Device& device,
                                       const std::function<bool(const core::Variant&)>& test);

// Reads "auto", "all" (every variant that auto chooses from), either with ":CLASS" after it, "baseline", "PLUGIN",
// "PLUGIN/VARIANT" or "PLUGIN/*", where PLUGIN is a name or a path. Never empty: throws GEMMDOCK_INVALID_ARGUMENT.
std::vector<Contender> find_contenders(core::Engine& engine, const core::Device& device, const std::string& choice);

// What would serve the problem, and in which steps.
core::RoutineSelection select(core::Engine& engine, const core::Device& device, const Contender& contender,
                              const gemmdock_problem& problem);

core::Outcome multiply(core::Engine& engine, const Contender& contender, gemmdock_call call);

}  // namespace gemmdock::bench
