// OpenBLAS as a plugin: the CPU's baseline, and its fallback.
#include <algorithm>
#include <climits>
#include <gemmdock/plugin.hpp>
#include <memory>
#include <string>

#include "plugins/common/vendor_library.hpp"

namespace gemmdock::plugin {
namespace {

// The Fortran entry point: OpenBLAS's cblas_sgemm is no faster, and other BLAS libraries implement it by calling
// sgemm_.
using Sgemm = void (*)(const char*, const char*, const int*, const int*, const int*, const float*, const float*,
                       const int*, const float*, const int*, const float*, float*, const int*, size_t, size_t);

struct Library {
  Sgemm sgemm;
  int (*threads)();
  void (*set_threads)(int);
};

struct Job {
  Problem problem;
  Operands operands;
  int threads;
};

int32_t multiply(gemmdock_callback_context* context) {
  const auto& library = *static_cast<const Library*>(context->state);
  const auto& [problem, operands, threads] = *static_cast<const Job*>(context->payload);
  const auto [m, n, k, lda, ldb, ldc] =
      std::array{int(problem.m), int(problem.n), int(problem.k), int(problem.lda), int(problem.ldb), int(problem.ldc)};

  // The count is OpenBLAS's only setting, and the program may share it.
  const int usual_threads = library.threads();
  if (threads != usual_threads) library.set_threads(threads);
  for (int64_t batch = 0; batch < problem.batch; ++batch) {
    library.sgemm(problem.transpose_a != 0 ? "T" : "N", problem.transpose_b != 0 ? "T" : "N", &m, &n, &k,
                  &operands.alpha, operands.a + batch * problem.stride_a, &lda, operands.b + batch * problem.stride_b,
                  &ldb, &operands.beta, operands.c + batch * problem.stride_c, &ldc, 1, 1);
  }
  if (threads != usual_threads) library.set_threads(usual_threads);
  return 0;
}

struct OpenBlas {
  static Answer query(const Problem& problem, const Device& device, const Variant& /*variant*/) {
    if (std::max({problem.m, problem.n, problem.k, problem.lda, problem.ldb, problem.ldc}) > INT_MAX) {
      return decline("OpenBLAS takes sizes and leading dimensions of 32 bits");
    }
    constexpr double kCallSeconds = 1e-7;
    constexpr double kShareOfPeak = 0.8;
    return accept(kCallSeconds * static_cast<double>(problem.batch) +
                  flops(problem) / (kShareOfPeak * device.fp32_flops) +
                  operand_bytes(problem) / device.memory_bytes_per_second);
  }

  static void record(const Call& call, Recorder& recorder) {
    recorder.callback(multiply, Job{call.problem, call.operands, static_cast<int>(call.device.cpu_threads)});
  }

  static int32_t open(const Device* /*device*/, void** state, char* error) {
    constexpr std::array kNames{GEMMDOCK_OPENBLAS_FILE};
    void* handle = open_vendor_library(kNames).handle;
    const auto find = [&]<class Function>(Function& function, const char* name) {
      function = reinterpret_cast<Function>(dlsym(handle, (std::string(GEMMDOCK_OPENBLAS_PREFIX) + name).c_str()));
      return function != nullptr;
    };
    Library library{};
    if (handle == nullptr || !find(library.sgemm, "sgemm_") || !find(library.threads, "openblas_get_num_threads") ||
        !find(library.set_threads, "openblas_set_num_threads")) {
      std::snprintf(error, GEMMDOCK_MESSAGE_BYTES, "cannot open OpenBLAS: %s", dlerror());
      return 1;
    }
    *state = new (std::nothrow) Library(library);
    return *state == nullptr ? 1 : 0;
  }

  static void close(void* state) { delete static_cast<Library*>(state); }
};

// Not repeatable: its sums are ordered by its thread count, which the program can change.
constexpr std::array kVariants{
    variant("sgemm", GEMMDOCK_CLASS_STRICT | GEMMDOCK_CLASS_FP32, {.flags = GEMMDOCK_VARIANT_BASELINE})};

}  // namespace
}  // namespace gemmdock::plugin

GEMMDOCK_CPU_PLUGIN(gemmdock::plugin::OpenBlas, "openblas", "1", gemmdock::plugin::kVariants)
