#include "tools/dropin/cublas/serve.hpp"

#include <atomic>
#include <bit>
#include <utility>

#include "core/calllog/call_log.hpp"
#include "core/support/hash.hpp"
#include "tools/dropin/common/summary.hpp"
#include "tools/dropin/common/switches.hpp"
#include "tools/dropin/cublas/backend.hpp"
#include "tools/dropin/cublas/recomputed_counters.hpp"
#include "tools/dropin/cublas/timed_call.hpp"
#include "tools/dropin/cublas/verify.hpp"

namespace gemmdock::cublas {
namespace {

constexpr const char* kOutOfMemory = "out of memory";

struct Switches {
  bool disabled = dropin::is_switched_on("GEMMDOCK_DISABLE");
  bool tf32_override = dropin::is_switched_on("NVIDIA_TF32_OVERRIDE");
  bool emulates = dropin::is_set_to("CUBLAS_EMULATE_SINGLE_PRECISION", "1");
  bool verify = dropin::is_switched_on("GEMMDOCK_VERIFY");
  core::CallLog* log = core::CallLog::instance();
  dropin::SummaryTable* summary = dropin::map_summary();
  bool is_watched = log != nullptr || summary != nullptr;
};

const Switches& switches() {
  static const Switches read_once;
  return read_once;
}

// True while this thread is in the drop-in, so that a call from cuBLAS or from a plugin goes straight on.
thread_local bool is_inside = false;

struct Inside {
  bool was_inside = std::exchange(is_inside, true);
  ~Inside() { is_inside = was_inside; }
};

// Learning from the library that it expects no gain takes far longer than forwarding may, so the answer is remembered.
// By its hash alone: a collision merely sends one more call to cuBLAS.
class DeclinedCalls {
 public:
  DeclinedCalls(const gemmdock_call& call, uint64_t context_id) {
    const auto alignment = [](const void* pointer) {
      return int64_t{std::countr_zero(reinterpret_cast<uintptr_t>(pointer) | 16U)};
    };
    int64_t form = 0;
    for (const int choice :
         {call.layout, call.transpose_a, call.transpose_b, call.accuracy, call.activation, call.routine, call.type,
          call.uplo, call.side, int{reads_output(call)}, int{call.bias != nullptr}, int{call.device_alpha != nullptr},
          int{call.c_array != nullptr}, int{call.alpha_imag != 0 || call.beta_imag != 0}}) {
      form = 8 * form + choice;
    }
    hash_ = core::hash_bytes(std::array{call.m, call.n, call.k, call.batch, call.lda, call.ldb, call.ldc, call.stride_a,
                                        call.stride_b, call.stride_c, form, static_cast<int64_t>(context_id),
                                        alignment(call.a) | alignment(call.b) << 8 | alignment(call.c) << 16});
  }

  [[nodiscard]] bool contains() const { return set()[0] == hash_ || set()[1] == hash_; }
  void add() const { set()[1] = set()[0].exchange(hash_); }

  // A lack of memory may pass, so it is remembered only for some calls. They are counted in the hash's low bits.
  void postpone() const { postponed() = hash_ | kPostponedCalls; }
  [[nodiscard]] bool take_postponed() const {
    const uint64_t calls_left = postponed() ^ (hash_ & ~kPostponedCalls);
    if (calls_left == 0 || calls_left > kPostponedCalls) return false;
    --postponed();
    return true;
  }

 private:
  static constexpr uint64_t kPostponedCalls = 63;

  [[nodiscard]] std::atomic<uint64_t>& postponed() const {
    static std::array<std::atomic<uint64_t>, 256> places{};
    return places[hash_ % places.size()];
  }

  [[nodiscard]] std::array<std::atomic<uint64_t>, 2>& set() const {
    static std::array<std::array<std::atomic<uint64_t>, 2>, 4096> sets{};
    return sets[hash_ % sets.size()];
  }

  uint64_t hash_;
};

core::LoggedShape shape_of(Entry entry, const gemmdock_call& call) {
  const auto byte = [](int32_t choice) { return static_cast<uint8_t>(choice); };
  core::ProblemKey key{call.m,
                       call.n,
                       call.k,
                       call.batch,
                       byte(call.transpose_a),
                       byte(call.transpose_b),
                       byte(call.uplo),
                       byte(call.type),
                       byte(call.routine),
                       call.side == GEMMDOCK_RIGHT,
                       call.diag == GEMMDOCK_UNIT};
  if (call.layout == GEMMDOCK_ROW_MAJOR) {
    std::swap(key.m, key.n);
    std::swap(key.transpose_a, key.transpose_b);
  }
  return {entry.name(), key};
}

const char* objection_of_environment(const Switches& given) {
  if (given.disabled) return "GEMMDOCK_DISABLE";
  if (given.tf32_override) return "NVIDIA_TF32_OVERRIDE";
  // cuBLAS's own emulation, which its estimate leaves out, exists only on these GPUs.
  return given.emulates && current_compute_capability() / 10 == 10 ? "CUBLAS_EMULATE_SINGLE_PRECISION" : nullptr;
}

struct Attempt {
  const char* variant = nullptr;  // Null to forward, for the reason below.
  const char* reason = "";
  bool spoiled_output = false;
  uint64_t workspace_bytes = 0;
  double estimated_seconds = 0;
};

Attempt decline(const Backend& backend, uint64_t context_id, void* stream) {
  return {.reason = backend.has_kernels(context_id, stream) ? dropin::kNoGain : dropin::kNoKernel};
}

Attempt attempt(gemmdock_call& call, const core::LoggedShape& shape, const Forward& forward) try {
  const uint64_t context_id = current_context_id();
  const DeclinedCalls declined(call, context_id);
  if (declined.contains())
    return switches().is_watched ? decline(*Backend::instance(), context_id, call.stream) : Attempt{};
  if (declined.take_postponed()) return {.reason = kOutOfMemory};
  const Backend* backend = Backend::instance();
  if (backend == nullptr) return {.reason = "gemmdock could not start"};

  gemmdock_report report{};
  report.size = sizeof(report);
  call.size = sizeof(call);
  call.memory = GEMMDOCK_MEMORY_DEVICE;
  call.flags = GEMMDOCK_CALL_ONLY_IF_FASTER | GEMMDOCK_CALL_UNLOGGED;
  call.report = &report;
  if (switches().log != nullptr)
    call.recomputed_elements = recomputed_counter(*switches().log, shape, context_id, call.stream);

  switch (switches().verify ? multiply_and_verify(*backend, call, shape, forward) : backend->multiply(call)) {
    case GEMMDOCK_SUCCESS:
      return {.variant = report.variant,
              .workspace_bytes = report.workspace_bytes,
              .estimated_seconds = report.estimated_seconds};
    case GEMMDOCK_NOT_SUPPORTED:
    case GEMMDOCK_NO_DEVICE:
      declined.add();
      return decline(*backend, context_id, call.stream);
    case GEMMDOCK_INVALID_ARGUMENT:
      return {.reason = kInvalidArguments};
    case GEMMDOCK_OUT_OF_MEMORY:
      declined.postpone();
      return {.reason = kOutOfMemory};
    case GEMMDOCK_EXECUTION_FAILED:
      // cuBLAS can start again only if C was not an input.
      backend->warn_of_failure();
      return {.reason = "gemmdock failed", .spoiled_output = reads_output(call)};
    default:
      backend->warn_of_failure();
      return {.reason = "gemmdock failed"};
  }
} catch (const std::bad_alloc&) {
  return {.reason = kOutOfMemory};
}

template <class Read>
Status serve_with(Entry entry, const Route& route, const Read& read, const Forward& forward) {
  const Inside inside;
  if (inside.was_inside || route.from_cublas) return forward();
  const Switches& given = switches();
  const char* objection = objection_of_environment(given);
  if (objection != nullptr && !given.is_watched) return forward();

  Request request = read();
  if (objection == nullptr) objection = request.objection;
  const core::LoggedShape shape = shape_of(entry, request.call);
  // After an objection the stream may be unknown, and verifying would count as the call's time.
  TimedCall timed;
  if (given.summary != nullptr && objection == nullptr && !given.verify) timed.begin(request.call, shape, given.log);
  const Attempt outcome = objection != nullptr ? Attempt{.reason = objection} : attempt(request.call, shape, forward);
  const bool is_served = outcome.variant != nullptr;
  const Status status = outcome.spoiled_output ? kExecutionFailed : (is_served ? kSuccess : forward());
  if (!given.is_watched) return status;

  const char* served_by = is_served ? outcome.variant : "cublas";
  if (given.summary != nullptr) {
    timed.end(dropin::count_call(*given.summary, {shape.problem, true, served_by, outcome.reason,
                                                  outcome.workspace_bytes, outcome.estimated_seconds}));
    if (is_served) describe_gpu(*given.summary);
  }
  if (given.log != nullptr && !outcome.spoiled_output) given.log->add(shape, served_by, outcome.reason);
  return status;
}

}  // namespace

Status serve(Entry entry, const Route& route, const Arguments& given, const Forward& forward) {
  return serve_with(
      entry, route, [&] { return read_request(*route.vendor, given); }, forward);
}

Status serve(Entry entry, const Route& route, const Matmul& matmul, const Forward& forward) {
  return serve_with(
      entry, route, [&] { return read_request(*route.vendor, matmul, switches().is_watched); }, forward);
}

}  // namespace gemmdock::cublas
