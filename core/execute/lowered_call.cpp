#include "core/execute/lowered_call.hpp"

#include <limits>

#include "core/execute/trace_range.hpp"
#include "core/lower/routine_selection.hpp"
#include "core/support/error.hpp"
#include "core/support/fork_guard.hpp"

namespace gemmdock::core {
namespace {

// Lowers twice: to learn the size of the workspace, and with its address.
class LoweredCall final : public lower::Planner {
 public:
  LoweredCall(Dispatcher& dispatcher, DeviceState& state, const Canonical& call, const CallOptions& options,
              const GpuQueue& gpu)
      : dispatcher_(dispatcher), state_(state), call_(call), options_(options), gpu_(gpu) {
    for_products_.only_if_faster = false;
    for_products_.no_fallback = options.no_fallback || options.only_if_faster;
    if (gpu.capturing && !options.is_mandatory())
      device_.workspace_cap = std::min(device_.workspace_cap, gpu.state->most_workspace_for_a_captured_call());
  }

  // Where a rule gives the call to a baseline it is not lowered, even if the baseline must then decline it.
  bool is_taken_whole(bool may_fall_back) {
    CallOptions options = options_;
    options.only_if_faster = options.only_if_faster && may_fall_back;
    options.no_fallback = options.no_fallback || !may_fall_back;
    return call_.work == Work::kProduct &&
           dispatcher_.select(*scratch_, state_, call_.problem, device_, options).variant != nullptr;
  }

  WorkspaceLease plan_and_lease() {
    check_alignment();
    plan();
    while (!options_.dry_run && totals_.workspace_bytes() > 0) {
      const uint64_t wanted = totals_.workspace_bytes();
      uint64_t room = wanted / 2;
      try {
        WorkspaceLease lease = acquire(wanted);
        if (!lease.room()) return lease;
        room = *lease.room();
      } catch (const Error& error) {
        if (error.status() != GEMMDOCK_OUT_OF_MEMORY || options_.is_mandatory()) throw;
      }
      device_.workspace_cap = room;
      plan_within_shortage(wanted);
    }
    return {};
  }

  Outcome submit(WorkspaceLease lease) {
    if (!options_.dry_run) {
      record(static_cast<std::byte*>(lease.address()));
      run(lease);
    }
    const Device& place = state_.device();
    return {call_.work == Work::kProduct ? &variant_of(totals_) : nullptr, totals_.workspace_bytes(), totals_.seconds,
            place.is_gpu() ? place.id.index : -1};
  }

  lower::ProductChoice choose(const gemmdock_problem& problem, const gemmdock_device& device) override {
    latest_ = &dispatcher_.select(*scratch_, state_, problem, device, for_products_);
    if (latest_->variant == nullptr) throw Error(GEMMDOCK_NOT_SUPPORTED, latest_->label);
    return {latest_->variant, latest_->workspace_bytes, latest_->seconds_for_lowering};
  }

  void add(const Canonical& product, const gemmdock_device& device, double /*seconds*/) override {
    if (!is_recording_) return;
    void* workspace = latest_->workspace_bytes > 0 ? product_workspace_ : nullptr;
    next_plan(*latest_->variant, *latest_->plugin)
        .record(*latest_->variant, product.problem, device, product.operands, workspace, &scratch_->tensor_maps);
  }

  void add(const lower::HostStep& step, double /*seconds*/) override {
    if (is_recording_) next_plan(variant_of({}), state_.load(dispatcher_.host_plugin())).record(step, device_);
  }

 private:
  // The kernels load both parts at once, and a fault would end the caller's context.
  void check_alignment() const {
    const gemmdock_problem& problem = call_.problem;
    const uint32_t of_inputs = call_.work == Work::kProduct ? problem.alignment_a | problem.alignment_b : 0;
    if (gpu_.state != nullptr && problem.type == GEMMDOCK_TYPE_COMPLEX64 && call_.operands.c_array == nullptr &&
        (of_inputs | problem.alignment_c) % 8 != 0) {
      fail(GEMMDOCK_INVALID_ARGUMENT, "a complex matrix in GPU memory is not aligned to 8 bytes");
    }
  }

  lower::Totals lower_into(void* workspace) {
    return lower::lower_call(call_, {device_, workspace, dispatcher_.settings().largest_block}, *this);
  }

  void plan() {
    const gemmdock_problem& problem = call_.problem;
    const bool must_gain = options_.only_if_faster && call_.work == Work::kProduct;
    const auto require = [&](bool gains) {
      if (!gains) fail(GEMMDOCK_NOT_SUPPORTED, "no gain is expected over the baseline for {}", to_string(problem));
    };
    // A name speaks for itself.
    const double to_beat = must_gain && !options_.is_explicit()
                               ? dispatcher_.selector().baseline_seconds(problem, device_, options_.accuracy)
                               : std::numeric_limits<double>::infinity();
    require(is_sure_gain(lower::least_totals(problem, device_), to_beat));
    totals_ = lower_into(invented_address(6));
    require(is_sure_gain(totals_, to_beat) && !(must_gain && totals_.uses_baseline));
  }

  void plan_within_shortage(uint64_t wanted) try { plan(); } catch (const Error& error) {
    if (error.status() != GEMMDOCK_NOT_SUPPORTED) throw;
    fail(GEMMDOCK_OUT_OF_MEMORY, "{} needs {} of workspace, but the cap, graphs and the free memory leave {}",
         to_string(call_.problem), format_bytes(wanted), format_bytes(device_.workspace_cap));
  }

  WorkspaceLease acquire(uint64_t bytes) {
    if (gpu_.state == nullptr) return WorkspaceLease(scratch_->host_workspace(bytes));
    return gpu_.state->workspace(gpu_.stream, {bytes, options_.is_mandatory()}, gpu_.capturing);
  }

  Plan& next_plan(const Variant& variant, LoadedPlugin& plugin) {
    std::vector<LoweredStep>& steps = scratch_->lowered_steps;
    if (step_count_ == steps.size()) steps.emplace_back();
    LoweredStep& step = steps[step_count_++];
    step.variant = &variant;
    step.plugin = &plugin;
    return step.plan;
  }

  [[nodiscard]] std::span<const LoweredStep> recorded() const {
    return std::span(scratch_->lowered_steps).first(step_count_);
  }

  void record(std::byte* workspace) {
    is_recording_ = true;
    product_workspace_ = workspace + totals_.own_bytes;
    scratch_->tensor_maps.use_context(state_.id());
    lower_into(workspace);
    for (const LoweredStep& step : recorded()) step.plugin->check(step.plan, *step.variant);
  }

  // Kernel by kernel, so that each may start behind the one before it.
  void run(WorkspaceLease& lease) {
    const TraceRange range(kRoutineNames[call_.problem.routine]);
    std::optional<ForkGuard::Pause> forks_allowed;
    if (gpu_.state == nullptr) forks_allowed.emplace();
    bool has_started = false;
    try {
      for (const LoweredStep& step : recorded()) {
        step.plugin->run(step.plan, *step.variant, {gpu_.stream, gpu_.capturing, nullptr}, scratch_->arguments);
        has_started = true;
      }
      lease.end();
    } catch (const std::exception& error) {
      if (has_started) throw Error(GEMMDOCK_EXECUTION_FAILED, error.what());
      throw;
    }
  }

  const ScratchLease scratch_;
  Dispatcher& dispatcher_;
  DeviceState& state_;
  const Canonical& call_;
  const CallOptions& options_;
  const GpuQueue& gpu_;
  CallOptions for_products_ = options_;
  gemmdock_device device_ = limited_device(state_, options_, gpu_.capturing);
  lower::Totals totals_;
  const Prepared* latest_ = nullptr;
  bool is_recording_ = false;
  void* product_workspace_ = nullptr;
  size_t step_count_ = 0;
};

}  // namespace

std::optional<Outcome> run_lowered(Dispatcher& dispatcher, DeviceState& state, const Canonical& call,
                                   const CallOptions& options, const GpuQueue& gpu) {
  LoweredCall lowered(dispatcher, state, call, options, gpu);
  if (lowered.is_taken_whole(false)) return std::nullopt;
  std::optional<WorkspaceLease> lease;
  try {
    lease.emplace(lowered.plan_and_lease());
  } catch (const Error& error) {
    const bool lacks_means = error.status() == GEMMDOCK_NOT_SUPPORTED || error.status() == GEMMDOCK_OUT_OF_MEMORY;
    if (lacks_means && lowered.is_taken_whole(true)) return std::nullopt;
    throw;
  }
  return lowered.submit(std::move(*lease));
}

}  // namespace gemmdock::core
