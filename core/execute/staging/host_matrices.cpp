#include "core/execute/staging/host_matrices.hpp"

#include <exception>
#include <gemmdock/plugin.hpp>
#include <limits>
#include <thread>

#include "core/support/error.hpp"
#include "core/support/text.hpp"

namespace gemmdock::core {
namespace {

// The driver reports no speed for the bus, so these are those of PCIe 4 and of a few cores that copy.
constexpr double kPinnedBytesPerSecond = 25e9;
constexpr double kPageableBytesPerSecond = 15e9;
constexpr double kRoundTripSeconds = 100e-6;
// Starting CUDA takes a large part of a second. Unless a GPU was asked for, quicker products are no reason to.
constexpr double kLeastSecondsToStartCuda = 10e-3;
// Below this many operations no CPU is as slow as the round trip, and asking costs more than it could save.
constexpr double kLeastFlops = 4e6;
// Under this many a worker, more GPUs gain less than their contexts cost.
constexpr double kLeastFlopsPerGpu = 1e12;
constexpr int kMostCopyThreads = 16;

// Of a GPU's workspace cap. The rest is left for the rounding of the allocators.
constexpr double kShareForPanels = 0.6;
constexpr double kShareForKernels = 0.25;

uint64_t share_of(uint64_t bytes, double share, int64_t workers) {
  return static_cast<uint64_t>(static_cast<double>(bytes) * share / static_cast<double>(workers));
}

double transfer_seconds(const Canonical& call, double floats) {
  return floats * sizeof(float) / (is_pinned(call.operands.a) ? kPinnedBytesPerSecond : kPageableBytesPerSecond);
}

}  // namespace

Outcome HostMatrices::multiply(const Canonical& call, const CallOptions& options, bool always_finishes) {
  if (!is_real_gemm(call.problem) && call.work == Work::kProduct && names_gpu_plugin(options)) {
    fail(GEMMDOCK_NOT_SUPPORTED, "a GPU plugin was named, but with matrices in host memory {} runs only on the CPU",
         to_string(call.problem));
  }
  if (settings_.device.kind == DeviceChoice::Kind::kCpu || call.work != Work::kProduct || call.problem.features != 0 ||
      !is_real_gemm(call.problem)) {
    return dispatcher_.run_on_cpu(call, options);
  }
  const bool must_use_gpu = names_gpu_plugin(options);
  const std::optional<Route> route = must_use_gpu ? plan_route(call, options) : faster_route(call, options);
  if (!route) return dispatcher_.run_on_cpu(call, options);
  if (options.dry_run) return route->outcome;

  std::vector<TileState> states(route->tiling.tile_count(), TileState::kUntouched);
  const int copy_threads =
      std::min<int>(kMostCopyThreads, std::min(dispatcher_.cpu().traits.cpu_threads, options.max_cpu_threads));
  const StagedProduct product{dispatcher_, call, route->options, route->tiling, copy_threads, states};
  try {
    run_workers(*route, product);
    return route->outcome;
  } catch (const std::exception& gpu_failure) {
    const auto* error = dynamic_cast<const Error*>(&gpu_failure);
    std::string cause = gpu_failure.what();
    if (!must_use_gpu || always_finishes) {
      try {
        dispatcher_.add_note("the GPU failed, so the CPU finished a product: " + cause);
        return finish_on_cpu(product, {.accuracy = options.accuracy,
                                       .no_fallback = options.no_fallback,
                                       .max_cpu_threads = options.max_cpu_threads});
      } catch (const std::exception& cpu_failure) {
        cause += fmt::format("; then the CPU failed too: {}", cpu_failure.what());
      }
    }
    if (std::ranges::any_of(states, [](TileState state) { return state != TileState::kUntouched; })) {
      throw Error(GEMMDOCK_EXECUTION_FAILED, cause);
    }
    // A kernel that fails has written only to our own copy of C.
    const gemmdock_status status = error != nullptr ? error->status() : GEMMDOCK_SYSTEM_ERROR;
    throw Error(status == GEMMDOCK_EXECUTION_FAILED ? GEMMDOCK_DEVICE_ERROR : status, cause);
  }
}

bool HostMatrices::names_gpu_plugin(const CallOptions& options) const {
  if (!options.is_explicit()) return false;
  const std::vector<const Variant*> named = dispatcher_.named_by(options);
  return !named.empty() && named.front()->plugin->descriptor.backend == GEMMDOCK_BACKEND_CUDA;
}

// The choice follows from estimates alone, so the same call always takes the same route and gives the same bits.
std::optional<HostMatrices::Route> HostMatrices::faster_route(const Canonical& call, const CallOptions& options) const {
  if (options.is_explicit() || plugin::flops(call.problem) < kLeastFlops || cuda::in_forked_child())
    return std::nullopt;
  const bool gpu_was_named = settings_.device.kind == DeviceChoice::Kind::kCuda;

  CallOptions question = options;
  question.dry_run = true;
  double cpu_seconds = std::numeric_limits<double>::infinity();
  try {
    cpu_seconds = dispatcher_.run_on_cpu(call, question).estimated_seconds;
  } catch (const Error& error) {
    if (error.status() != GEMMDOCK_NOT_SUPPORTED) throw;
  }
  if (cpu_seconds < (gpu_was_named ? kRoundTripSeconds : kLeastSecondsToStartCuda)) return std::nullopt;

  try {
    Route route = plan_route(call, options);
    if (route.outcome.estimated_seconds < cpu_seconds) return route;
  } catch (const Error& error) {
    if (gpu_was_named && error.status() != GEMMDOCK_NOT_SUPPORTED) throw;
    if (error.status() != GEMMDOCK_NO_DEVICE)
      dispatcher_.add_note(fmt::format("a product stayed on the CPU: {}", error.what()));
  }
  return std::nullopt;
}

std::vector<int> HostMatrices::worker_gpus() const {
  if (!settings_.host_gpus.empty()) return settings_.host_gpus;
  if (settings_.device.kind == DeviceChoice::Kind::kCuda) return {settings_.device.index};
  // Every worker gets the same share, so a slower model would hold the others back.
  const std::string model = gpu_device(0, settings_).name;
  std::vector<int> gpus{0};
  for (int gpu = 1; gpu < cuda::gpu_count(); ++gpu) {
    if (gpu_device(gpu, settings_).name == model) gpus.push_back(gpu);
  }
  return gpus;
}

HostMatrices::Route HostMatrices::plan_route(const Canonical& call, const CallOptions& options) const {
  Route route{worker_gpus(), {}, options, {}};
  if (settings_.host_gpus.empty()) {
    const double useful = std::max(1.0, plugin::flops(call.problem) / kLeastFlopsPerGpu);
    route.gpus.resize(static_cast<size_t>(std::min(useful, static_cast<double>(route.gpus.size()))));
  }

  const std::lock_guard lock(stages_mutex_);
  uint64_t panel_bytes = std::numeric_limits<uint64_t>::max();
  for (const int gpu : route.gpus) {
    const cuda::ContextScope context(gpu);
    const cuda::RelaxedCapture relaxed;
    GpuState& state = dispatcher_.state_of(context);
    const uint64_t cap =
        std::min(state.device().traits.workspace_cap, cuda::free_memory_bytes() + state.staged_bytes());
    const int64_t workers = std::ranges::count(route.gpus, gpu);
    panel_bytes = std::min(panel_bytes, share_of(cap, kShareForPanels, workers));
    route.options.workspace_cap = std::min(route.options.workspace_cap, share_of(cap, kShareForKernels, workers));
  }
  std::optional<Tiling> tiling = choose_tiling(call.problem, panel_bytes, std::ssize(route.gpus));
  if (!tiling) {
    fail(GEMMDOCK_NOT_SUPPORTED, "the workspace cap and the free GPU memory leave only {} for panels of host matrices",
         format_bytes(panel_bytes));
  }
  if (call.operands.beta == 0 && is_pinned(call.operands.a) && is_pinned(call.operands.c)) {
    tiling = with_tall_tiles(*tiling);
  }
  route.tiling = *tiling;
  route.gpus.resize(std::min(std::ssize(route.gpus), tiling->block_count()));

  CallOptions question = route.options;
  question.dry_run = true;
  const Canonical first = on_dense_copies(product_of_slice(call, *tiling, {}, 0), nullptr, nullptr, nullptr, 0);
  const cuda::ContextScope context(route.gpus.front());
  route.outcome =
      dispatcher_.run_on_gpu(first, question, context.gpu(), dispatcher_.state_of(context).stage(0).multiplying.get());

  const double multiplying =
      route.outcome.estimated_seconds * plugin::flops(call.problem) / plugin::flops(first.problem);
  const double moving = transfer_seconds(call, tiling->floats_sent() + tiling->floats_returned());
  route.outcome.estimated_seconds =
      kRoundTripSeconds + std::max(multiplying, moving) / static_cast<double>(route.gpus.size());
  route.outcome.workspace_bytes += tiling->device_floats() * sizeof(float);
  return route;
}

// Blocks are dealt out in a fixed order, so that each always meets the same GPU. Rethrows the first failure.
void HostMatrices::run_workers(const Route& route, const StagedProduct& product) const {
  const std::lock_guard lock(stages_mutex_);
  const int64_t workers = std::ssize(route.gpus);
  std::vector<std::exception_ptr> failures(workers);
  const auto work = [&](int64_t worker) {
    try {
      const int gpu = route.gpus[worker];
      const cuda::ContextScope context(gpu);
      const cuda::RelaxedCapture relaxed;
      Stage& stage = dispatcher_.state_of(context).stage(std::count(&route.gpus.front(), &route.gpus[worker], gpu));
      Pipeline(product, stage, gpu).run(worker, workers);
    } catch (...) {
      failures[worker] = std::current_exception();
    }
  };
  {
    std::vector<std::jthread> others;
    for (int64_t worker = 1; worker < workers; ++worker) others.emplace_back(work, worker);
    work(0);
  }
  for (const std::exception_ptr& failure : failures) {
    if (failure) std::rethrow_exception(failure);
  }
}

Outcome HostMatrices::finish_on_cpu(const StagedProduct& product, const CallOptions& options) const {
  Outcome outcome;
  for (int64_t index = 0; index < product.tiling.tile_count(); ++index) {
    TileState& state = product.states[index];
    if (state == TileState::kStored) continue;
    state = TileState::kOverwritten;
    outcome =
        dispatcher_.run_on_cpu(product_of_tile(product.call, product.tiling, product.tiling.tile(index)), options);
  }
  outcome.finished_on_cpu = true;
  return outcome;
}

}  // namespace gemmdock::core
