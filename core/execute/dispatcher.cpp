#include "core/execute/dispatcher.hpp"

#include "core/execute/captured_call.hpp"
#include "core/execute/lowered_call.hpp"
#include "core/execute/scale.hpp"
#include "core/execute/submission.hpp"
#include "core/lower/routine_selection.hpp"

namespace gemmdock::core {
namespace {

uint64_t next_serial() {
  static std::atomic<uint64_t> serial{0};
  return ++serial;
}

uint64_t choice_key(const CallOptions& options) {
  if (options.variant != nullptr) return reinterpret_cast<uintptr_t>(options.variant);
  if (options.plugin != nullptr) return reinterpret_cast<uintptr_t>(options.plugin);
  return options.name.empty() ? 0 : std::hash<std::string_view>{}(options.name);
}

}  // namespace

gemmdock_device limited_device(const DeviceState& state, const CallOptions& options, bool capturing) {
  gemmdock_device device = state.device().traits;
  device.capturing = capturing ? 1 : 0;
  device.workspace_cap = std::min(device.workspace_cap, options.workspace_cap);
  if (options.max_cpu_threads < device.cpu_threads) set_cpu_threads(device, options.max_cpu_threads);
  return device;
}

Dispatcher::Dispatcher(const Settings& settings, Registry& registry, const Selector& selector)
    : settings_(settings),
      registry_(registry),
      selector_(selector),
      scale_(registry.add(scale_plugin(), "built in").variants.front()),
      serial_(next_serial()),
      cpu_(cpu_device(settings), {}, 0) {}

Dispatcher::~Dispatcher() {
  gpus_.for_each([](std::unique_ptr<GpuState>& state) { GpuState::destroy(std::move(state)); });
}

GpuState& Dispatcher::state_of(const cuda::ContextScope& context) {
  return *gpus_.find_or_add(context.id(), [&] {
    // A handle that comes back with a new id shows that its earlier context has ended.
    gpus_.for_each([&](const std::unique_ptr<GpuState>& state) {
      if (state->context() == context.handle()) state->abandon();
    });
    return std::make_unique<GpuState>(context, settings_);
  });
}

std::vector<const Variant*> Dispatcher::named_by(const CallOptions& options) {
  if (options.variant != nullptr) return {options.variant};
  if (options.plugin != nullptr) return variants_of(*options.plugin);
  return options.name.empty() ? std::vector<const Variant*>{} : registry_.resolve(options.name);
}

Prepared Dispatcher::prepare(DeviceState& state, const gemmdock_problem& problem, const gemmdock_device& device,
                             const CallOptions& options) {
  Request request{options.accuracy, named_by(options), {}, options.only_if_faster, options.no_fallback};
  std::string load_failures;
  while (true) {
    const Selection selection = selector_.select(problem, device, state.device().name, request);
    const Variant* variant = selection.chosen.variant;
    if (variant == nullptr)
      return {.choice = std::string(options.name), .label = selection.explanation + load_failures};
    try {
      return {variant,
              &state.load(*variant->plugin),
              selection.chosen.workspace_bytes,
              selection.chosen.seconds,
              seconds_for_lowering(selection),
              std::string(options.name),
              fmt::format("gemmdock {} {}", variant->name, to_string(problem))};
    } catch (const Error& error) {
      if (options.is_explicit() || error.status() != GEMMDOCK_PLUGIN_ERROR) throw;
      add_note(error.what());
      load_failures += fmt::format("\n{}", error.what());
      for (const Variant& sibling : variant->plugin->variants) request.excluded.push_back(&sibling);
    }
  }
}

const Prepared& Dispatcher::select(Scratch& scratch, DeviceState& state, const gemmdock_problem& problem,
                                   const gemmdock_device& device, const CallOptions& options) {
  const SelectionKey key{serial_,
                         reinterpret_cast<uintptr_t>(&state),
                         choice_key(options),
                         device.workspace_cap,
                         device.cpu_threads,
                         static_cast<uint8_t>(options.accuracy),
                         static_cast<uint8_t>(device.capturing),
                         static_cast<uint8_t>(options.only_if_faster),
                         static_cast<uint8_t>(options.no_fallback),
                         key_of(problem),
                         {problem.lda, problem.ldb, problem.ldc, problem.stride_a, problem.stride_b, problem.stride_c},
                         {problem.alignment_a, problem.alignment_b, problem.alignment_c},
                         static_cast<uint16_t>(problem.features),
                         static_cast<uint16_t>(problem.beta_is_zero)};
  const Prepared* known = scratch.selections.find(key);
  if (known != nullptr && known->choice == options.name) return *known;
  return scratch.selections.insert(key, prepare(state, problem, device, options));
}

Outcome Dispatcher::run_on_gpu(const Canonical& call, const CallOptions& options, int gpu, cuda::StreamHandle stream) {
  const cuda::ContextScope context(gpu);
  GpuState& state = state_of(context);
  try {
    return submit(state, context.gpu(), call, options, stream);
  } catch (const Error& error) {
    // A caller that tries again must not be refused by what was free before.
    if (error.status() == GEMMDOCK_OUT_OF_MEMORY) state.review_next_refusal();
    throw;
  }
}

Outcome Dispatcher::submit(GpuState& state, int gpu, const Canonical& call, const CallOptions& options,
                           cuda::StreamHandle stream) {
  const bool capturing = cuda::is_capturing(stream);
  if (capturing) state.keep_modules_for_graphs();
  if (!is_real_gemm(call.problem)) {
    if (const auto outcome = run_lowered(*this, state, call, options, {&state, stream, capturing})) return *outcome;
  }
  if (call.work != Work::kProduct) {
    Submission(*this, state, call, {.variant = &scale_, .dry_run = options.dry_run}, stream, capturing).submit({});
    return {.gpu = gpu};
  }
  if (capturing && !options.is_mandatory()) return capture_within_budget(*this, state, call, options, stream);
  Submission submission(*this, state, call, options, stream, capturing);
  const auto acquire = [&](WorkspaceDemand demand) { return state.workspace(stream, demand, capturing); };
  return submission.submit(submission.lease_workspace(acquire));
}

Outcome Dispatcher::multiply_on_cpu(const Canonical& call, const CallOptions& options) {
  Submission submission(*this, cpu_, call, options, nullptr, false);
  const auto acquire = [&](WorkspaceDemand demand) {
    return WorkspaceLease(submission.scratch().host_workspace(demand.bytes));
  };
  return submission.submit(submission.lease_workspace(acquire));
}

// Host memory lets the host add the features itself, around any CPU plugin.
Outcome Dispatcher::run_on_cpu(const Canonical& call, const CallOptions& options) {
  if (!is_real_gemm(call.problem)) {
    const std::optional<Outcome> outcome = run_lowered(*this, cpu_, call, options, {});
    return outcome ? *outcome : multiply_on_cpu(call, options);
  }
  if (call.work == Work::kScale) {
    if (!options.dry_run) scale_on_cpu(call.problem, call.operands);
    return {};
  }
  if (call.problem.features == 0) return multiply_on_cpu(call, options);

  const gemmdock_operands& given = call.operands;
  const bool arrays = given.c_array != nullptr;
  Canonical plain{Work::kProduct, call.problem, {}};
  plain.problem.features = 0;
  if (arrays) plain.problem.batch = 1;
  plain.operands.size = sizeof(plain.operands);
  plain.operands.alpha = given.alpha;
  plain.operands.beta = given.beta;
  Outcome outcome;
  for (int64_t index = 0; index < call.problem.batch; index += plain.problem.batch) {
    plain.operands.a = arrays ? given.a_array[index] : given.a;
    plain.operands.b = arrays ? given.b_array[index] : given.b;
    plain.operands.c = arrays ? given.c_array[index] : given.c;
    try {
      outcome = multiply_on_cpu(plain, options);
    } catch (const Error& error) {
      throw Error(index > 0 ? GEMMDOCK_EXECUTION_FAILED : error.status(), error.what());
    }
  }
  gemmdock_operands epilogue = given;
  epilogue.beta = 1;
  if (!options.dry_run) scale_on_cpu(call.problem, epilogue);
  return outcome;
}

void Dispatcher::add_note(std::string note) {
  constexpr size_t kMostNotes = 256;
  const std::lock_guard lock(notes_mutex_);
  if (notes_.size() < kMostNotes) notes_.insert(std::move(note));
}

std::vector<std::string> Dispatcher::notes() {
  if (settings_.jit.log) {
    gpus_.for_each([&](const std::unique_ptr<GpuState>& state) {
      state->for_each_plugin([&](const LoadedPlugin& loaded) {
        if (!loaded.jit_log().empty())
          add_note(fmt::format("JIT log of {}: {}", loaded.plugin().name, loaded.jit_log()));
      });
    });
  }
  const std::lock_guard lock(notes_mutex_);
  return {notes_.begin(), notes_.end()};
}

}  // namespace gemmdock::core
