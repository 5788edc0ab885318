// Gives Python the policies' own cost models, through the plugin ABI and with no GPU.
#include <dlfcn.h>

#include <algorithm>
#include <cmath>
#include <cstring>
#include <span>
#include <string>

#include "tools/calibrate/probe.hpp"

namespace gemmdock::calibrate {
namespace {

struct Model {
  std::string name;
  const gemmdock_plugin* plugin;
  const gemmdock_variant* variant;
};

std::vector<Model>& models() {
  static std::vector<Model> list;
  return list;
}

// NaN if the variant declines, or does not offer the forced plan.
double estimate(const plugin::Device& device, const Trial& trial, const std::optional<Choices>& forced) {
  std::vector<Choices>& offered = probe().offered;
  offered.clear();
  probe().forced = forced;
  const Model& model = models()[trial.variant];
  const plugin::Problem problem = problem_of(trial);
  gemmdock_estimate answer{};
  answer.size = sizeof(answer);
  if (model.plugin->query(&problem, &device, model.variant, &answer) != 0) return NAN;
  if (offered.empty()) offered.emplace_back();  // A policy with one plan makes no search.
  return !forced || std::ranges::find(offered, *forced) != offered.end() ? answer.seconds : NAN;
}

}  // namespace

Probe& probe() {
  static Probe shared;
  return shared;
}

plugin::Problem problem_of(const Trial& trial) {
  const auto stride = [&](int64_t floats) { return trial.batch > 1 ? floats : 0; };
  plugin::Problem problem{};
  problem.size = sizeof(problem);
  problem.m = trial.m, problem.n = trial.n, problem.k = trial.k, problem.batch = trial.batch;
  problem.transpose_a = static_cast<uint32_t>(trial.transpose_a);
  problem.transpose_b = static_cast<uint32_t>(trial.transpose_b);
  problem.lda = trial.transpose_a != 0 ? trial.k : trial.m;
  problem.ldb = trial.transpose_b != 0 ? trial.n : trial.k;
  problem.ldc = trial.m;
  problem.stride_a = stride(trial.m * trial.k);
  problem.stride_b = stride(trial.k * trial.n);
  problem.stride_c = stride(trial.m * trial.n);
  problem.alignment_a = problem.alignment_b = problem.alignment_c = 256;
  problem.beta_is_zero = trial.beta == 0 ? 1 : 0;
  return problem;
}

extern "C" {

// Adds a plugin's variants, once. Returns null, or why it could not.
CALIBRATE_EXPORT const char* calibrate_load(const char* path) {
  void* library = dlopen(path, RTLD_NOW | RTLD_LOCAL);
  void* entry = library != nullptr ? dlsym(library, "gemmdock_plugin_entry") : nullptr;
  if (entry == nullptr) return dlerror();
  const gemmdock_plugin* plugin = reinterpret_cast<decltype(&gemmdock_plugin_entry)>(entry)(GEMMDOCK_ABI_VERSION);
  if (std::ranges::find(models(), plugin, &Model::plugin) != models().end()) return nullptr;
  for (const gemmdock_variant& variant : std::span(plugin->variants, plugin->variant_count)) {
    models().push_back({std::string(plugin->name) + '/' + variant.name, plugin, &variant});
  }
  return nullptr;
}

const char* calibrate_variant(int64_t index, uint32_t* accuracy_classes, uint32_t* flags) {
  if (index >= std::ssize(models())) return nullptr;
  *accuracy_classes = models()[index].variant->accuracy_classes;
  *flags = models()[index].variant->flags;
  return models()[index].name.c_str();
}

// Returns false unless there is a value for each constant.
CALIBRATE_EXPORT bool calibrate_set_costs(const double* values, int64_t count) {
  if (count * sizeof(double) != sizeof(plugin::Costs)) return false;
  std::memcpy(&probe().costs, values, sizeof(plugin::Costs));
  return true;
}

// Writes a trial for each plan that a variant offers for the problem, and returns how many: at most `room`.
CALIBRATE_EXPORT int64_t calibrate_plans(const plugin::Device* device, const Trial* problem, Trial* plans,
                                         int64_t room) {
  int64_t count = 0;
  for (Trial trial = *problem; trial.variant < std::ssize(models()); ++trial.variant) {
    if (std::isnan(estimate(*device, trial, std::nullopt))) continue;
    const std::vector<Choices>& offered = probe().offered;
    for (auto choices = offered.begin(); choices != offered.end() && count < room; ++choices) {
      trial.choices = *choices;
      if (std::find(offered.begin(), choices, *choices) == choices) plans[count++] = trial;
    }
  }
  return count;
}

CALIBRATE_EXPORT void calibrate_estimate(const plugin::Device* device, const Trial* trials, int64_t count,
                                         double* seconds) {
  for (int64_t i = 0; i < count; ++i) seconds[i] = estimate(*device, trials[i], trials[i].choices);
}

}  // extern "C"

}  // namespace gemmdock::calibrate
