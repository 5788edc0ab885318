#include "tools/workbench/bench/contender.hpp"

#include "core/problem/key.hpp"
#include "core/support/error.hpp"

namespace gemmdock::bench {
namespace {

std::vector<Contender> match(core::Engine& engine, const core::Device& device, const std::string& choice) {
  const core::Accuracy usual = engine.settings().accuracy;
  const std::string word = choice.substr(0, choice.find(':'));
  if (word == "auto" || word == "all") {
    const core::Accuracy accuracy = word == choice ? usual : core::parse_accuracy(choice.substr(word.size() + 1));
    if (word == "auto") return {{choice, nullptr, nullptr, accuracy}};
    return listed_variants(engine, device, [&](const core::Variant& variant) {
      return !variant.is_baseline() && core::serves(variant, accuracy);
    });
  }
  if (choice == "baseline") {
    const auto baselines = listed_variants(engine, device, [](const core::Variant& v) { return v.is_baseline(); });
    if (baselines.empty()) return {};
    const core::Plugin* plugin = baselines.front().variant->plugin;
    return {{plugin->name, nullptr, plugin, usual}};
  }
  if (choice.ends_with("/*")) {
    std::vector<Contender> found;
    const std::string plugin = choice.substr(0, choice.size() - 2);
    for (const core::Variant* variant : engine.registry().resolve(plugin)) {
      found.push_back(contender_of(*variant));
      found.back().name = plugin + "/" + variant->traits.name;
    }
    return found;
  }
  const std::vector<const core::Variant*> variants = engine.registry().resolve(choice);
  if (variants.size() == 1) return {{choice, variants.front(), nullptr, usual}};
  return {{choice, nullptr, variants.front()->plugin, usual}};
}

}  // namespace

bool Contender::is_baseline() const {
  return !is_automatic() && (variant != nullptr ? *variant : plugin->variants.front()).is_baseline();
}

Contender contender_of(const core::Variant& variant) {
  return {.name = variant.name, .variant = &variant, .may_decline = true};
}

std::vector<Contender> listed_variants(core::Engine& engine, const core::Device& device,
                                       const std::function<bool(const core::Variant&)>& test) {
  std::vector<Contender> found;
  for (const core::Plugin* plugin : engine.registry().plugins()) {
    if (plugin->descriptor.backend != device.traits.backend) continue;
    for (const core::Variant& variant : plugin->variants) {
      if (test(variant)) found.push_back(contender_of(variant));
    }
  }
  return found;
}

std::vector<Contender> find_contenders(core::Engine& engine, const core::Device& device, const std::string& choice) {
  std::vector<Contender> found = match(engine, device, choice);
  if (found.empty()) {
    core::fail(GEMMDOCK_INVALID_ARGUMENT, "{} matches no plugin for the {} backend; see `gemmdock plugins`",
               core::quote(choice), core::backend_name(device.traits.backend));
  }
  return found;
}

core::RoutineSelection select(core::Engine& engine, const core::Device& device, const Contender& contender,
                              const gemmdock_problem& problem) {
  core::Request request{contender.accuracy, {}, {}};
  if (contender.plugin != nullptr) request.named = core::variants_of(*contender.plugin);
  if (contender.variant != nullptr) request.named = {contender.variant};
  return core::select_routine(engine.selector(), problem, device.traits, device.name, request);
}

core::Outcome multiply(core::Engine& engine, const Contender& contender, gemmdock_call call) {
  // The steps of another routine need an alpha of their own, and one stream.
  if ((contender.lacks_alpha || contender.sampler) && !core::is_real_gemm(call))
    core::fail(GEMMDOCK_NOT_SUPPORTED, "{} takes only real GEMM", contender.name);
  if (contender.lacks_alpha && call.alpha != 1) core::fail(GEMMDOCK_NOT_SUPPORTED, "{} has no alpha", contender.name);
  call.accuracy = static_cast<gemmdock_accuracy>(contender.accuracy);
  if (contender.variant != nullptr) return engine.multiply(call, *contender.variant);
  if (contender.plugin != nullptr) return engine.multiply(call, *contender.plugin);
  call.plugin = "auto";
  return engine.multiply(call);
}

}  // namespace gemmdock::bench
