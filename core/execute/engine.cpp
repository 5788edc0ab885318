#include "core/execute/engine.hpp"

#include "core/execute/dispatcher.hpp"
#include "core/execute/placement.hpp"
#include "core/execute/staging/host_matrices.hpp"
#include "core/support/error.hpp"

namespace gemmdock::core {
namespace {

std::vector<std::filesystem::path> search_order(const Settings& settings) {
  std::vector<std::filesystem::path> folders = settings.plugin_folders;
  if (settings.search_builtin_folder) folders.push_back(builtin_plugin_folder());
  return folders;
}

// Checks the settings' choice now, and pins a relative path before the program can change its folder.
std::string default_choice(const Settings& settings, Registry& registry) {
  if (settings.plugin.empty() || settings.plugin == "auto") return {};
  std::string choice =
      is_plugin_path(settings.plugin) ? std::filesystem::absolute(settings.plugin).string() : settings.plugin;
  try {
    registry.resolve(choice);
  } catch (const Error& error) {
    if (settings.plugin_source.empty()) throw;
    fail(GEMMDOCK_INVALID_CONFIG, "{}: {}", settings.plugin_source, error.what());
  }
  return choice;
}

}  // namespace

class Engine::State {
 public:
  explicit State(Settings given)
      : settings(std::move(given)),
        registry(search_order(settings)),
        selector(registry, settings.rules, read_tuning(settings.tuning_file)),
        dispatcher(settings, registry, selector),
        default_choice_(default_choice(settings, registry)) {}

  Outcome multiply(const gemmdock_call& call, const Variant* variant, const Plugin* plugin) {
    const Canonical canonical = canonicalize(call);
    const CallOptions options = options_of(call, variant, plugin);
    if (canonical.work == Work::kNothing) return {};
    if (const std::optional<int> gpu = locate_operands(call, canonical.work, settings.device)) {
      return dispatcher.run_on_gpu(canonical, options, *gpu, static_cast<cuda::StreamHandle>(call.stream));
    }
    return host_matrices_.multiply(canonical, options, (call.flags & GEMMDOCK_CALL_FINISH_ON_CPU) != 0);
  }

  const Settings settings;
  Registry registry;
  const Selector selector;
  Dispatcher dispatcher;

 private:
  [[nodiscard]] CallOptions options_of(const gemmdock_call& call, const Variant* variant, const Plugin* plugin) const {
    constexpr uint32_t kFlags = GEMMDOCK_CALL_DRY_RUN | GEMMDOCK_CALL_ONLY_IF_FASTER | GEMMDOCK_CALL_FINISH_ON_CPU |
                                GEMMDOCK_CALL_UNLOGGED | GEMMDOCK_CALL_NO_FALLBACK;
    if ((call.flags & ~kFlags) != 0) {
      fail(GEMMDOCK_INVALID_ARGUMENT, "flags is {:#x}, which holds a flag that this version does not know", call.flags);
    }
    CallOptions options{.variant = variant,
                        .plugin = plugin,
                        .accuracy = accuracy_or(call.accuracy, settings.accuracy),
                        .only_if_faster = (call.flags & GEMMDOCK_CALL_ONLY_IF_FASTER) != 0,
                        .no_fallback = (call.flags & GEMMDOCK_CALL_NO_FALLBACK) != 0,
                        .dry_run = (call.flags & GEMMDOCK_CALL_DRY_RUN) != 0,
                        .max_cpu_threads = call.max_cpu_threads != 0 ? call.max_cpu_threads : UINT32_MAX};
    if (!options.is_explicit()) {
      options.name = call.plugin != nullptr && *call.plugin != '\0' ? std::string_view(call.plugin) : default_choice_;
      if (options.name == "auto") options.name = {};
    }
    return options;
  }

  const std::string default_choice_;
  HostMatrices host_matrices_{settings, dispatcher};
};

Engine::Engine(Settings settings) : state_(std::make_unique<State>(std::move(settings))) {}
Engine::~Engine() = default;

const Settings& Engine::settings() const { return state_->settings; }
Registry& Engine::registry() { return state_->registry; }
const Selector& Engine::selector() const { return state_->selector; }

Outcome Engine::multiply(const gemmdock_call& call) { return state_->multiply(call, nullptr, nullptr); }
Outcome Engine::multiply(const gemmdock_call& call, const Variant& variant) {
  return state_->multiply(call, &variant, nullptr);
}
Outcome Engine::multiply(const gemmdock_call& call, const Plugin& plugin) {
  return state_->multiply(call, nullptr, &plugin);
}

cuda::Kernel Engine::kernel(const Plugin& plugin, const char* name, int gpu) {
  const cuda::ContextScope context(gpu);
  return state_->dispatcher.state_of(context).load(plugin).kernel(name);
}

std::string Engine::jit_log(const Plugin& plugin, int gpu) {
  const cuda::ContextScope context(gpu);
  return state_->dispatcher.state_of(context).load(plugin).jit_log();
}

std::vector<std::string> Engine::notes() const {
  std::vector<std::string> notes;
  for (const auto& [path, reason] : state_->registry.rejected())
    notes.push_back(fmt::format("skipped {}: {}", path.string(), reason));
  if (const std::string& warning = state_->selector.tuning().warning; !warning.empty()) notes.push_back(warning);
  for (std::string& note : state_->dispatcher.notes()) notes.push_back(std::move(note));
  return notes;
}

}  // namespace gemmdock::core
