// The C boundary: exceptions become statuses, and structs of any version become this one's.
#include <gemmdock/gemmdock.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <cstddef>
#include <cstdio>

#include "core/api/run_call.hpp"
#include "core/calllog/call_log.hpp"
#include "core/cuda/context.hpp"
#include "core/execute/engine.hpp"
#include "core/problem/problem.hpp"
#include "core/support/error.hpp"
#include "core/support/fork_guard.hpp"
#include "core/support/sized_struct.hpp"

struct gemmdock_handle_state : gemmdock::core::Engine {
  using Engine::Engine;
};

namespace gemmdock::core {
namespace {

// The sizes in version 1, which later fields do not change.
constexpr size_t kLeastCallBytes = offsetof(gemmdock_call, c_array) + sizeof(void*);
constexpr size_t kLeastOptionsBytes = offsetof(gemmdock_options, reserved) + sizeof(uint32_t);
constexpr size_t kLeastReportBytes = offsetof(gemmdock_report, is_baseline) + sizeof(uint32_t);
constexpr size_t kLeastInfoBytes = offsetof(gemmdock_variant_info, is_repeatable) + sizeof(uint32_t);

// A plain array: storing a message cannot fail, and still works while the thread ends.
thread_local std::array<char, 8192> last_error{};

gemmdock_status report_failure(gemmdock_status status, const char* message) noexcept {
  std::snprintf(last_error.data(), last_error.size(), "%s", message);
  return status;
}

template <class Action>
gemmdock_status guard(const Action& action) noexcept {
  const ForkGuard no_fork;
  try {
    action();
    return GEMMDOCK_SUCCESS;
  } catch (const Error& error) {
    return report_failure(error.status(), error.what());
  } catch (const std::bad_alloc&) {
    return report_failure(GEMMDOCK_OUT_OF_MEMORY, "out of host memory");
  } catch (const std::exception& error) {
    return report_failure(GEMMDOCK_SYSTEM_ERROR, error.what());
  } catch (...) {
    return report_failure(GEMMDOCK_PLUGIN_ERROR, "a plugin threw an exception");
  }
}

void require(const char* name, const void* pointer) {
  if (pointer == nullptr) fail(GEMMDOCK_INVALID_ARGUMENT, "{} is null", name);
}

void read_complex(const char* name, const void* scalar, float& real, float& imaginary) {
  require(name, scalar);
  real = static_cast<const float*>(scalar)[0];
  imaginary = static_cast<const float*>(scalar)[1];
}

template <class Struct>
void check_size(const char* name, const Struct* given, size_t least) {
  constexpr size_t kMostBytes = 4096;
  require(name, given);
  if (given->size < least || given->size > kMostBytes) {
    fail(GEMMDOCK_INVALID_ARGUMENT, "{}->size is {}; set it to the size of the struct, {}", name, given->size,
         sizeof(Struct));
  }
}

// A newer caller may use this library, as long as it asks for nothing that this version would ignore.
[[noreturn]] void refuse_unknown_field(const char* name) {
  fail(GEMMDOCK_NOT_SUPPORTED, "{} sets a field that gemmdock {} does not know", name, GEMMDOCK_VERSION);
}

template <class Struct>
Struct read_argument(const char* name, const Struct* given, size_t least) {
  check_size(name, given, least);
  const auto* bytes = reinterpret_cast<const char*>(given);
  if (given->reserved != 0 || (given->size > sizeof(Struct) && std::any_of(bytes + sizeof(Struct), bytes + given->size,
                                                                           [](char byte) { return byte != 0; }))) {
    refuse_unknown_field(name);
  }
  return read_sized<Struct>(given);
}

Settings settings_of(const gemmdock_options& options) {
  const auto is_set = [](const char* text) { return text != nullptr && *text != '\0'; };
  Settings settings = load_settings(is_set(options.config) ? options.config : "");
  settings.accuracy = accuracy_or(options.accuracy, settings.accuracy);
  if (is_set(options.device)) settings.device = parse_device(options.device);
  if (is_set(options.default_device)) {
    const DeviceChoice fallback = parse_device(options.default_device);
    if (settings.device == DeviceChoice{}) settings.device = fallback;
  }
  if (is_set(options.plugin)) {
    settings.plugin = options.plugin;
    settings.plugin_source.clear();
  }
  if (is_set(options.plugin_path)) prepend_plugin_path(options.plugin_path, settings);
  if (options.workspace_cap != 0) settings.workspace_cap = options.workspace_cap;
  if (options.cpu_threads > kMaxCpuThreads) {
    fail(GEMMDOCK_INVALID_ARGUMENT, "cpu_threads is {}, over the limit of {}", options.cpu_threads, kMaxCpuThreads);
  }
  if (options.cpu_threads != 0) settings.cpu_threads = options.cpu_threads;
  return settings;
}

// The default handle is never destroyed: no driver call is safe from a static destructor.
Engine& engine_of(gemmdock_handle handle) {
  if (handle != nullptr) return *handle;
  static auto* const default_handle = new gemmdock_handle_state(load_settings());
  return *default_handle;
}

Outcome multiply_and_log(gemmdock_handle handle, const gemmdock_call& call, const char* function) {
  const Outcome outcome = engine_of(handle).multiply(call);
  if (outcome.variant == nullptr || (call.flags & (GEMMDOCK_CALL_DRY_RUN | GEMMDOCK_CALL_UNLOGGED)) != 0)
    return outcome;
  if (CallLog* log = CallLog::instance()) {
    log->add({function, key_of(canonicalize_shape(call).problem)}, outcome.variant->name);
  }
  return outcome;
}

gemmdock_report report_of(const Outcome& outcome) {
  const Variant* variant = outcome.variant;
  if (variant == nullptr) return {0, GEMMDOCK_ACCURACY_STRICT | GEMMDOCK_ACCURACY_FP32, "", 0, 0, outcome.gpu, 0, 0, 0};
  return {0,
          variant->traits.accuracy_classes,
          variant->name.c_str(),
          outcome.workspace_bytes,
          outcome.estimated_seconds,
          outcome.gpu,
          variant->is_baseline() ? 1U : 0U,
          outcome.finished_on_cpu ? 1U : 0U,
          0};
}

gemmdock_call read_call(const gemmdock_call* given) {
  const gemmdock_call call = read_argument("call", given, kLeastCallBytes);
  if (call.reserved_2 != 0 || call.reserved_3 != 0) refuse_unknown_field("call");
  if (call.report != nullptr) check_size("call->report", call.report, kLeastReportBytes);
  return call;
}

void multiply_and_report(gemmdock_handle handle, const gemmdock_call& call, const char* function) {
  const Outcome outcome = multiply_and_log(handle, call, function);
  if (call.report != nullptr) write_sized(report_of(outcome), call.report);
}

std::vector<const Variant*> listed_variants(gemmdock_handle handle) {
  std::vector<const Variant*> variants;
  for (const Plugin* plugin : engine_of(handle).registry().plugins()) {
    for (const Variant& variant : plugin->variants) variants.push_back(&variant);
  }
  return variants;
}

gemmdock_variant_info info_of(const Variant& variant) {
  const Plugin& plugin = *variant.plugin;
  return {0,
          variant.traits.accuracy_classes,
          variant.name.c_str(),
          plugin.name.c_str(),
          plugin.version.c_str(),
          plugin.path.c_str(),
          backend_name(plugin.descriptor.backend),
          variant.traits.parameters != nullptr ? variant.traits.parameters : "",
          variant.is_baseline() ? 1U : 0U,
          variant.is_repeatable() ? 1U : 0U};
}

}  // namespace

gemmdock_status run_call(gemmdock_handle handle, gemmdock_call& call, const char* function, ComplexScalars scalars) {
  return guard([&] {
    if (call.type == GEMMDOCK_COMPLEX64 && call.routine != GEMMDOCK_HERK) {
      read_complex("alpha", scalars.alpha, call.alpha, call.alpha_imag);
      if (call.routine == GEMMDOCK_GEMM) read_complex("beta", scalars.beta, call.beta, call.beta_imag);
    }
    multiply_and_log(handle, call, function);
  });
}

}  // namespace gemmdock::core

namespace core = gemmdock::core;

gemmdock_status gemmdock_sgemm_ex(gemmdock_handle handle, const gemmdock_call* call) {
  return core::guard([&] {
    const gemmdock_call copy = core::read_call(call);
    if (!core::is_real_gemm(copy))
      core::fail(GEMMDOCK_INVALID_ARGUMENT, "routine or type is set: such a call is for gemmdock_level3_ex");
    core::multiply_and_report(handle, copy, "gemmdock_sgemm_ex");
  });
}

gemmdock_status gemmdock_level3_ex(gemmdock_handle handle, const gemmdock_call* call) {
  return core::guard([&] { core::multiply_and_report(handle, core::read_call(call), "gemmdock_level3_ex"); });
}

gemmdock_status gemmdock_create(const gemmdock_options* options, gemmdock_handle* handle) {
  return core::guard([&] {
    core::require("handle", handle);
    *handle = nullptr;
    const auto copy =
        options != nullptr ? core::read_argument("options", options, core::kLeastOptionsBytes) : gemmdock_options{};
    *handle = std::make_unique<gemmdock_handle_state>(core::settings_of(copy)).release();
  });
}

void gemmdock_destroy(gemmdock_handle handle) {
  const core::ForkGuard no_fork;
  delete handle;
}

gemmdock_status gemmdock_variant_count(gemmdock_handle handle, size_t* count) {
  return core::guard([&] {
    core::require("count", count);
    *count = core::listed_variants(handle).size();
  });
}

gemmdock_status gemmdock_variant_at(gemmdock_handle handle, size_t index, gemmdock_variant_info* info) {
  return core::guard([&] {
    core::check_size("info", info, core::kLeastInfoBytes);
    const auto variants = core::listed_variants(handle);
    if (index >= variants.size()) {
      core::fail(GEMMDOCK_INVALID_ARGUMENT, "index is {}, but there are {} variants", index, variants.size());
    }
    core::write_sized(core::info_of(*variants[index]), info);
  });
}

gemmdock_status gemmdock_notes(gemmdock_handle handle, const char** text) {
  return core::guard([&] {
    core::require("text", text);
    thread_local std::string notes;
    notes.clear();
    for (const std::string& note : core::engine_of(handle).notes()) notes += note + '\n';
    *text = notes.c_str();
  });
}

int32_t gemmdock_gpu_count(void) {
  int32_t count = 0;
  core::guard([&] {
    core::gpu_device(0, {});  // Leaves the reason for having none in the last error.
    count = gemmdock::cuda::gpu_count();
  });
  return count;
}

const char* gemmdock_last_error(void) { return core::last_error.data(); }

const char* gemmdock_status_string(gemmdock_status status) {
  constexpr std::array kNames{"success",      "invalid argument", "invalid config", "not supported",
                              "no device",    "out of memory",    "plugin error",   "device error",
                              "system error", "execution failed"};
  return status >= 0 && static_cast<size_t>(status) < kNames.size() ? kNames[status] : "unknown status";
}

const char* gemmdock_version(void) { return GEMMDOCK_VERSION; }
