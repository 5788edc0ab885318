#include "core/execute/dispatcher.hpp"

#include "core/execute/attempt.hpp"
#include "core/execute/captured_call.hpp"
#include "core/execute/scale.hpp"

namespace gemmdock::core {
namespace {

uint64_t next_serial() {
  static std::atomic<uint64_t> serial{0};
  return ++serial;
}

uint64_t choice_key(const Wish& wish) {
  if (wish.variant != nullptr) return reinterpret_cast<uintptr_t>(wish.variant);
  if (wish.plugin != nullptr) return reinterpret_cast<uintptr_t>(wish.plugin);
  return wish.name.empty() ? 0 : std::hash<std::string_view>{}(wish.name);
}

}  // namespace

Dispatcher::Dispatcher(const Settings& settings, Registry& registry, const Selector& selector)
    : settings_(settings),
      registry_(registry),
      selector_(selector),
      scale_(registry.add(scale_plugin(), "built in").variants.front()),
      serial_(next_serial()),
      cpu_(cpu_device(settings), {}, 0) {}

Dispatcher::~Dispatcher() {
  gpus_.for_each([](std::unique_ptr<GpuSite>& site) { GpuSite::destroy(std::move(site)); });
}

GpuSite& Dispatcher::site_of(const cuda::ContextScope& context) {
  return *gpus_.find_or_add(context.id(), [&] {
    // A handle that comes back with a new id shows that its earlier context has ended.
    gpus_.for_each([&](const std::unique_ptr<GpuSite>& site) {
      if (site->context() == context.handle()) site->abandon();
    });
    return std::make_unique<GpuSite>(context, settings_);
  });
}

std::vector<const Variant*> Dispatcher::named_by(const Wish& wish) {
  if (wish.variant != nullptr) return {wish.variant};
  if (wish.plugin != nullptr) return variants_of(*wish.plugin);
  return wish.name.empty() ? std::vector<const Variant*>{} : registry_.resolve(wish.name);
}

Prepared Dispatcher::prepare(Site& site, const gemmdock_problem& problem, const gemmdock_device& device,
                             const Wish& wish) {
  Request request{wish.accuracy, named_by(wish), {}, wish.only_if_faster, wish.no_fallback};
  std::string load_failures;
  while (true) {
    const Selection selection = selector_.select(problem, device, site.device().name, request);
    const Variant* variant = selection.chosen.variant;
    if (variant == nullptr) return {.choice = std::string(wish.name), .label = selection.explanation + load_failures};
    try {
      return {variant,
              &site.load(*variant->plugin),
              selection.chosen.workspace_bytes,
              selection.chosen.seconds,
              std::string(wish.name),
              fmt::format("gemmdock {} {}", variant->name, to_string(problem))};
    } catch (const Error& error) {
      if (wish.is_explicit() || error.status() != GEMMDOCK_PLUGIN_ERROR) throw;
      add_note(error.what());
      load_failures += fmt::format("\n{}", error.what());
      for (const Variant& sibling : variant->plugin->variants) request.excluded.push_back(&sibling);
    }
  }
}

const Prepared& Dispatcher::select(Scratch& scratch, Site& site, const gemmdock_problem& problem,
                                   const gemmdock_device& device, const Wish& wish) {
  const SelectionKey key{serial_,
                         reinterpret_cast<uintptr_t>(&site),
                         choice_key(wish),
                         device.workspace_cap,
                         device.cpu_threads,
                         static_cast<uint8_t>(wish.accuracy),
                         static_cast<uint8_t>(device.capturing),
                         static_cast<uint8_t>(wish.only_if_faster),
                         static_cast<uint8_t>(wish.no_fallback),
                         problem};
  const Prepared* known = scratch.selections.find(key);
  if (known != nullptr && known->choice == wish.name) return *known;
  return scratch.selections.insert(key, prepare(site, problem, device, wish));
}

Outcome Dispatcher::run_on_gpu(const Canonical& call, const Wish& wish, int gpu, cuda::StreamHandle stream) {
  const cuda::ContextScope context(gpu);
  GpuSite& site = site_of(context);
  const bool capturing = cuda::is_capturing(stream);
  if (capturing) site.keep_modules_for_graphs();
  if (call.work != Work::kProduct) {
    Attempt(*this, site, call, {.variant = &scale_, .dry_run = wish.dry_run}, stream, capturing).submit({});
    return {.gpu = context.gpu()};
  }
  if (capturing && !wish.insists()) return capture_within_budget(*this, site, call, wish, stream);
  Attempt attempt(*this, site, call, wish, stream, capturing);
  const auto acquire = [&](WorkspaceDemand demand) { return site.workspace(stream, demand, capturing); };
  return attempt.submit(attempt.lease_workspace(acquire));
}

Outcome Dispatcher::multiply_on_cpu(const Canonical& call, const Wish& wish) {
  Attempt attempt(*this, cpu_, call, wish, nullptr, false);
  const auto acquire = [&](WorkspaceDemand demand) {
    return WorkspaceLease(attempt.scratch().host_workspace(demand.bytes));
  };
  return attempt.submit(attempt.lease_workspace(acquire));
}

// Host memory lets the host add the features itself, around any CPU plugin.
Outcome Dispatcher::run_on_cpu(const Canonical& call, const Wish& wish) {
  if (call.work == Work::kScale) {
    if (!wish.dry_run) scale_on_cpu(call.problem, call.operands);
    return {};
  }
  if (call.problem.features == 0) return multiply_on_cpu(call, wish);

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
      outcome = multiply_on_cpu(plain, wish);
    } catch (const Error& error) {
      throw Error(index > 0 ? GEMMDOCK_EXECUTION_FAILED : error.status(), error.what());
    }
  }
  gemmdock_operands epilogue = given;
  epilogue.beta = 1;
  if (!wish.dry_run) scale_on_cpu(call.problem, epilogue);
  return outcome;
}

void Dispatcher::add_note(std::string note) {
  constexpr size_t kMostNotes = 256;
  const std::lock_guard lock(notes_mutex_);
  if (notes_.size() < kMostNotes) notes_.insert(std::move(note));
}

std::vector<std::string> Dispatcher::notes() {
  if (settings_.jit.log) {
    gpus_.for_each([&](const std::unique_ptr<GpuSite>& site) {
      site->for_each_plugin([&](const LoadedPlugin& loaded) {
        if (!loaded.jit_log().empty())
          add_note(fmt::format("JIT log of {}: {}", loaded.plugin().name, loaded.jit_log()));
      });
    });
  }
  const std::lock_guard lock(notes_mutex_);
  return {notes_.begin(), notes_.end()};
}

}  // namespace gemmdock::core
