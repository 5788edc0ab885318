#include "tools/dropin/blas/serve.hpp"

#include <gemmdock/gemmdock.h>
#include <pthread.h>

#include <algorithm>
#include <atomic>
#include <cerrno>
#include <cfenv>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <mutex>
#include <new>
#include <string_view>
#include <utility>
#include <vector>

#include "core/calllog/call_log.hpp"
#include "core/support/fork_guard.hpp"
#include "core/support/waiting.hpp"
#include "tools/dropin/common/library.hpp"
#include "tools/dropin/common/summary.hpp"
#include "tools/dropin/common/switches.hpp"

namespace gemmdock::blas {
namespace {

void warn(const char* consequence, const char* cause) {
  const size_t length = std::strlen(cause);
  std::fprintf(stderr, "gemmdock: %s: %s%s", consequence, cause, length > 0 && cause[length - 1] == '\n' ? "" : "\n");
}

gemmdock_call call_of(const Arguments& arguments, const ProgramBlas& blas, gemmdock_report* report) {
  gemmdock_call call{};
  call.size = sizeof(call);
  call.transpose_a = arguments.operation_a == Operation::kPlain ? GEMMDOCK_NO_TRANSPOSE : GEMMDOCK_TRANSPOSE;
  call.transpose_b = arguments.operation_b == Operation::kPlain ? GEMMDOCK_NO_TRANSPOSE : GEMMDOCK_TRANSPOSE;
  call.m = arguments.m;
  call.n = arguments.n;
  call.k = arguments.k;
  call.alpha = arguments.alpha;
  call.a = arguments.a;
  call.lda = arguments.lda;
  call.b = arguments.b;
  call.ldb = arguments.ldb;
  call.beta = arguments.beta;
  call.c = arguments.c;
  call.ldc = arguments.ldc;
  call.memory = GEMMDOCK_MEMORY_HOST;
  call.flags = GEMMDOCK_CALL_FINISH_ON_CPU | GEMMDOCK_CALL_UNLOGGED;
  if (blas.function != nullptr) call.flags |= GEMMDOCK_CALL_NO_FALLBACK;  // Which would load a second BLAS.
  if (blas.thread_count != nullptr) call.max_cpu_threads = std::max(blas.thread_count(), 0);
  call.report = report;
  return call;
}

// Why only the program's BLAS knows what a legal call should do; or null.
const char* objection_to(const Arguments& call) {
  if (call.m == 0 || call.n == 0 || call.k == 0 || call.alpha == 0) return "no product";
  return std::fegetround() != FE_TONEAREST || fegetexcept() > 0 ? "another floating-point mode" : nullptr;
}

// C as it was before a plugin that may fail half-way.
class SavedOutput {
 public:
  SavedOutput(const Arguments& call, bool is_needed) : call_(call), values_(is_needed ? call.m * call.n : 0) {
    for (size_t first = 0; first < values_.size(); first += call.m)
      std::copy_n(column_at(first), call.m, &values_[first]);
  }
  void restore() const {
    for (size_t first = 0; first < values_.size(); first += call_.m)
      std::copy_n(&values_[first], call_.m, column_at(first));
  }

 private:
  [[nodiscard]] float* column_at(size_t first) const { return call_.c + first / call_.m * call_.ldc; }

  const Arguments& call_;
  std::vector<float> values_;
};

struct Service {
  const char* variant;  // Null if the call is still to be done.
  const char* reason;   // Why it is.
};

// The library's state in one process. It is never destroyed, since static destructors may still multiply.
class Server {
 public:
  explicit Server(bool is_forked) {
    if (is_disabled_) return;
    const auto library = dropin::Library::open();
    if (!library) {
      warn("leaving every call to the program's BLAS", dlerror());
      return;
    }
    library_ = *library;
    is_on_cpu_ = is_forked;
    handle_ = create(is_forked);
    may_meet_other_plugins_ = handle_ != nullptr && may_meet_other_plugins();
  }

  Service serve(const Arguments& arguments, const ProgramBlas& blas) {
    gemmdock_handle handle = handle_.load(std::memory_order_acquire);
    if (handle == nullptr) return {nullptr, is_disabled_ ? "disabled" : "gemmdock cannot start"};
    gemmdock_report report{};
    report.size = sizeof(report);
    const gemmdock_call call = call_of(arguments, blas, &report);
    const SavedOutput saved(arguments, arguments.beta != 0 && may_fail_half_way(handle, call));
    const gemmdock_status status = library_.multiply(handle, &call);
    if (status == GEMMDOCK_SUCCESS) {
      if (report.finished_on_cpu != 0) leave_gpu(library_.notes_of(handle));
      return {report.variant, ""};
    }
    saved.restore();
    if (status == GEMMDOCK_INVALID_ARGUMENT) return {nullptr, "invalid arguments"};
    if (status == GEMMDOCK_NO_DEVICE || status == GEMMDOCK_DEVICE_ERROR) {
      leave_gpu(library_.last_error());
      if (handle_ != handle) return serve(arguments, blas);
    }
    if (!has_warned_.exchange(true)) warn("leaving some calls to the program's BLAS", library_.last_error());
    return {nullptr, status == GEMMDOCK_NOT_SUPPORTED ? "declined" : "failed"};
  }

 private:
  // Ours and OpenBLAS cannot. A GPU can, but the CPU then finishes from what it has not stored.
  [[nodiscard]] bool may_fail_half_way(gemmdock_handle handle, gemmdock_call call) const {
    if (!may_meet_other_plugins_) return false;
    call.flags |= GEMMDOCK_CALL_DRY_RUN;
    return library_.multiply(handle, &call) == GEMMDOCK_SUCCESS && call.report->device < 0 &&
           !is_infallible(call.report->variant);
  }

  static bool is_infallible(std::string_view variant) {
    return variant.starts_with("cpu_simd/") || variant.starts_with("openblas/");
  }

  [[nodiscard]] bool may_meet_other_plugins() const {
    const auto is_other = [](const gemmdock_variant_info& info) {
      return info.backend == std::string_view("cpu") && !is_infallible(info.name);
    };
    // Either variable may name one by its path.
    return library_.has_variant(handle_, is_other) || std::getenv("GEMMDOCK_PLUGIN") != nullptr ||
           std::getenv("GEMMDOCK_CONFIG") != nullptr;
  }

  [[nodiscard]] gemmdock_handle create(bool is_cpu_only) const {
    gemmdock_options options{};
    options.size = sizeof(options);
    (is_cpu_only ? options.device : options.default_device) = "cpu";
    gemmdock_handle handle = nullptr;
    if (library_.create(&options, &handle) != GEMMDOCK_SUCCESS)
      warn("leaving every call to the program's BLAS", library_.last_error());
    return handle;
  }

  // The old handle stays, as other threads may be using it.
  void leave_gpu(const char* cause) {
    const std::lock_guard lock(mutex_);
    if (std::exchange(is_on_cpu_, true)) return;
    warn("using the CPU from now on", cause);
    handle_ = create(true);
  }

  dropin::Library library_{};
  std::atomic<gemmdock_handle> handle_{nullptr};
  std::atomic<bool> has_warned_{false};
  bool is_disabled_ = dropin::is_switched_on("GEMMDOCK_DISABLE");
  bool is_on_cpu_ = false;
  bool may_meet_other_plugins_ = false;
  std::mutex mutex_;
};

enum class Start : uint8_t { kNotBegun, kRunning, kDone };
std::atomic<Start> start{Start::kNotBegun};
std::atomic<Server*> current_server{nullptr};
core::CallLog* call_log = nullptr;
dropin::SummaryTable* summary = nullptr;
bool is_forked = false;

// A child starts afresh, on the CPU: CUDA does not survive a fork. If the fork could not wait for another thread's
// start, the library is half-made, and the child goes without.
[[gnu::constructor]] void watch_forks() {
  pthread_atfork(nullptr, nullptr, [] {
    is_forked = true;
    current_server = nullptr;
    start = start == Start::kRunning ? Start::kDone : Start::kNotBegun;
  });
}

// Null if it cannot be had. The wait has a limit, since this thread may hold the loader's lock, which the start needs.
Server* server() {
  if (start == Start::kNotBegun) {
    const core::ForkGuard no_fork;
    if (Start expected = Start::kNotBegun; start.compare_exchange_strong(expected, Start::kRunning)) {
      try {
        call_log = core::CallLog::instance();
        if (summary == nullptr) summary = dropin::map_summary();
        current_server = new Server(is_forked);
      } catch (const std::bad_alloc&) {
      }
      start = Start::kDone;
    }
  }
  core::wait_until([] { return start == Start::kDone; }, std::chrono::seconds(2));
  return current_server;
}

Service attempt(const Arguments& call, const ProgramBlas& blas, Server& running) try {
  const char* objection = blas.function != nullptr ? objection_to(call) : nullptr;
  return objection != nullptr ? Service{nullptr, objection} : running.serve(call, blas);
} catch (const std::bad_alloc&) {
  return {nullptr, "failed"};
}

}  // namespace

bool serve(const Arguments& call, const char* function, const ProgramBlas& blas) noexcept {
  const int programs_errno = errno;
  Server* const running = server();
  const Service service = running != nullptr ? attempt(call, blas, *running) : Service{nullptr, ""};
  if (running != nullptr && (call_log != nullptr || summary != nullptr)) {
    const char* served_by = service.variant == nullptr ? "blas"
                            : *service.variant == '\0' ? "host/scale"
                                                       : service.variant;
    const core::ProblemKey problem{call.m,
                                   call.n,
                                   call.k,
                                   1,
                                   call.operation_a == Operation::kTranspose,
                                   call.operation_b == Operation::kTranspose};
    if (call_log != nullptr) call_log->add({function, problem}, served_by, service.reason);
    if (summary != nullptr) dropin::count_call(*summary, {problem, false, served_by, service.reason});
  }
  errno = programs_errno;
  return service.variant != nullptr;
}

void multiply_plainly(const Arguments& call) {
  const bool a_is_plain = call.operation_a == Operation::kPlain;
  const bool b_is_plain = call.operation_b == Operation::kPlain;
  const int64_t terms = call.alpha == 0 ? 0 : call.k;
  for (int64_t column = 0; column < call.n; ++column) {
    for (int64_t row = 0; row < call.m; ++row) {
      double sum = 0;
      for (int64_t depth = 0; depth < terms; ++depth) {
        sum += double{call.a[a_is_plain ? row + depth * call.lda : depth + row * call.lda]} *
               call.b[b_is_plain ? depth + column * call.ldb : column + depth * call.ldb];
      }
      float& c = call.c[row + column * call.ldc];
      c = static_cast<float>((terms == 0 ? 0 : call.alpha * sum) + (call.beta == 0 ? 0 : double{call.beta} * c));
    }
  }
}

}  // namespace gemmdock::blas
