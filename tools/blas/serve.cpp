#include "tools/blas/serve.hpp"

#include <gemmdock/gemmdock.h>
#include <pthread.h>

#include <algorithm>
#include <atomic>
#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <mutex>
#include <new>
#include <utility>

#include "core/calllog/call_log.hpp"
#include "core/opener/library_opener.hpp"

namespace gemmdock::blas {
namespace {

void warn(const char* consequence, const char* cause) {
  const size_t length = std::strlen(cause);
  std::fprintf(stderr, "gemmdock: %s: %s%s", consequence, cause, length > 0 && cause[length - 1] == '\n' ? "" : "\n");
}

gemmdock_call call_of(const Arguments& arguments, gemmdock_report* report) {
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
  call.report = report;
  return call;
}

struct Service {
  const char* variant;  // Null if the call is still to be done.
  const char* reason;   // Why it is.
};

// The library's state in one process. It is never destroyed, since static destructors may still multiply.
class Server {
 public:
  explicit Server(bool is_forked) {
    const char* disable = std::getenv("GEMMDOCK_DISABLE");
    is_disabled_ = disable != nullptr && *disable != '\0' && std::strcmp(disable, "0") != 0;
    if (is_disabled_) return;
    library_ = core::open_library();
    if (library_ == nullptr) {
      warn("leaving every call to the program's BLAS", dlerror());
      return;
    }
    multiply_ = core::function_of<decltype(gemmdock_sgemm_ex)>(library_, "gemmdock_sgemm_ex");
    is_on_cpu_ = is_forked;
    handle_ = create(is_forked);
  }

  Service serve(const Arguments& arguments) {
    gemmdock_handle handle = handle_.load(std::memory_order_acquire);
    if (handle == nullptr) return {nullptr, is_disabled_ ? "disabled" : "gemmdock cannot start"};
    gemmdock_report report{};
    report.size = sizeof(report);
    const gemmdock_call call = call_of(arguments, &report);
    const gemmdock_status status = multiply_(handle, &call);
    if (status == GEMMDOCK_SUCCESS) {
      if (report.finished_on_cpu != 0) leave_gpu(notes(handle));
      return {report.variant, ""};
    }
    if (status == GEMMDOCK_EXECUTION_FAILED && arguments.beta != 0) {
      // A CPU plugin failed half-way, so the old C is lost. What is left must not pass for a result.
      warn("sgemm failed after changing C, which now holds NaN", last_error());
      for (int64_t column = 0; column < call.n; ++column) std::fill_n(call.c + column * call.ldc, call.m, NAN);
      return {"failed", ""};
    }
    if (status == GEMMDOCK_NO_DEVICE || status == GEMMDOCK_DEVICE_ERROR) {
      leave_gpu(last_error());
      if (handle_ != handle) return serve(arguments);
    }
    if (!has_warned_.exchange(true)) warn("leaving some calls to the program's BLAS", last_error());
    return {nullptr, status == GEMMDOCK_NOT_SUPPORTED ? "declined" : "failed"};
  }

 private:
  [[nodiscard]] const char* last_error() const {
    return core::function_of<decltype(gemmdock_last_error)>(library_, "gemmdock_last_error")();
  }

  const char* notes(gemmdock_handle handle) const {
    const char* text = "";
    core::function_of<decltype(gemmdock_notes)>(library_, "gemmdock_notes")(handle, &text);
    return text;
  }

  [[nodiscard]] gemmdock_handle create(bool is_cpu_only) const {
    gemmdock_options options{};
    options.size = sizeof(options);
    (is_cpu_only ? options.device : options.default_device) = "cpu";
    gemmdock_handle handle = nullptr;
    const auto create_handle = core::function_of<decltype(gemmdock_create)>(library_, "gemmdock_create");
    if (create_handle(&options, &handle) != GEMMDOCK_SUCCESS)
      warn("leaving every call to the program's BLAS", last_error());
    return handle;
  }

  // The old handle stays, as other threads may be using it.
  void leave_gpu(const char* cause) {
    const std::lock_guard lock(mutex_);
    if (std::exchange(is_on_cpu_, true)) return;
    warn("using the CPU from now on", cause);
    handle_ = create(true);
  }

  void* library_ = nullptr;
  decltype(&gemmdock_sgemm_ex) multiply_ = nullptr;
  std::atomic<gemmdock_handle> handle_{nullptr};
  std::atomic<bool> has_warned_{false};
  bool is_disabled_ = false;
  bool is_on_cpu_ = false;
  std::mutex mutex_;
};

std::atomic<Server*> current_server{nullptr};
std::mutex starting;
bool is_forked = false;

// A child starts afresh, on the CPU: CUDA does not survive a fork, and the parent's locks may be held for ever.
[[gnu::constructor]] void watch_forks() {
  pthread_atfork(nullptr, nullptr, [] {
    is_forked = true;
    current_server = nullptr;
    new (&starting) std::mutex;
  });
}

Server& server() {
  if (Server* running = current_server.load(std::memory_order_acquire)) return *running;
  const std::lock_guard lock(starting);
  if (current_server == nullptr) current_server = new Server(is_forked);
  return *current_server;
}

}  // namespace

bool serve(const Arguments& call, const char* function) {
  const Service service = server().serve(call);
  if (core::CallLog* log = core::CallLog::instance()) {
    const char* served_by = service.variant == nullptr ? "blas"
                            : *service.variant == '\0' ? "host/scale"
                                                       : service.variant;
    log->add({function, call.m, call.n, call.k, 1, call.operation_a == Operation::kTranspose,
              call.operation_b == Operation::kTranspose},
             served_by, service.reason);
  }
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
