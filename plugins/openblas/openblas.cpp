// OpenBLAS as a plugin: the CPU's baseline, and its fallback.
#include <algorithm>
#include <array>
#include <climits>
#include <gemmdock/plugin.hpp>
#include <memory>
#include <string>

#include "plugins/common/vendor_library.hpp"

namespace gemmdock::plugin {
namespace {

// The Fortran entry points, by GEMMDOCK_TYPE_* and GEMMDOCK_ROUTINE_*: those of CBLAS are no faster, and other BLAS
// libraries implement them by calling these.
constexpr std::array<std::array<const char*, 8>, 2> kRoutineNames{
    {{"sgemm_", "ssyrk_", nullptr, "ssyr2k_", nullptr, "ssymm_", "strmm_", "strsm_"},
     {"cgemm_", nullptr, nullptr, nullptr, "cherk_", nullptr, nullptr, "ctrsm_"}}};

struct Library {
  std::array<std::array<void*, 8>, 2> routines;
  int (*threads)();
  void (*set_threads)(int);
};

struct Job {
  Problem problem;
  Operands operands;
  int threads;
};

// Fortran takes every argument by its address, and then the length of each text.
template <class... Arguments>
void call_fortran(void* routine, Arguments... arguments) {
  reinterpret_cast<void (*)(Arguments...)>(routine)(arguments...);
}

void run_one(void* routine, const Problem& problem, const Operands& operands, int64_t item) {
  const auto [m, n, k, lda, ldb, ldc] =
      std::array{int(problem.m), int(problem.n), int(problem.k), int(problem.lda), int(problem.ldb), int(problem.ldc)};
  const std::array scalars{operands.alpha, operands.alpha_imag, operands.beta, operands.beta_imag};
  const float *alpha = scalars.data(), *beta = &scalars[2];
  const int64_t floats = is_complex(problem) ? 2 * item : item;
  const float *a = operands.a + floats * problem.stride_a, *b = operands.b + floats * problem.stride_b;
  float* const c = operands.c + floats * problem.stride_c;
  const char *transa = &"NTC"[problem.transpose_a], *transb = &"NTC"[problem.transpose_b];
  const char *uplo = &" LU"[problem.structure], *side = &"LR"[problem.right_side], *diag = &"NU"[problem.unit_diagonal];
  constexpr size_t kOne = 1;
  switch (problem.routine) {
    case GEMMDOCK_ROUTINE_GEMM:
      return call_fortran(routine, transa, transb, &m, &n, &k, alpha, a, &lda, b, &ldb, beta, c, &ldc, kOne, kOne);
    case GEMMDOCK_ROUTINE_SYRK:
    case GEMMDOCK_ROUTINE_HERK:
      return call_fortran(routine, uplo, transa, &n, &k, alpha, a, &lda, beta, c, &ldc, kOne, kOne);
    case GEMMDOCK_ROUTINE_SYR2K:
      return call_fortran(routine, uplo, transa, &n, &k, alpha, a, &lda, b, &ldb, beta, c, &ldc, kOne, kOne);
    case GEMMDOCK_ROUTINE_SYMM:
      return call_fortran(routine, side, uplo, &m, &n, alpha, a, &lda, b, &ldb, beta, c, &ldc, kOne, kOne);
    default:  // TRMM and TRSM work in place.
      for (int64_t column = 0; b != c && column < n; ++column) std::copy_n(b + column * ldb, m, c + column * ldc);
      return call_fortran(routine, side, uplo, transa, diag, &m, &n, alpha, a, &lda, c, &ldc, kOne, kOne, kOne, kOne);
  }
}

int32_t multiply(gemmdock_callback_context* context) {
  const auto& library = *static_cast<const Library*>(context->state);
  const auto& [problem, operands, threads] = *static_cast<const Job*>(context->payload);

  // The count is OpenBLAS's only setting, and the program may share it.
  const int usual_threads = library.threads();
  if (threads != usual_threads) library.set_threads(threads);
  for (int64_t item = 0; item < problem.batch; ++item)
    run_one(library.routines[problem.type][problem.routine], problem, operands, item);
  if (threads != usual_threads) library.set_threads(usual_threads);
  return 0;
}

// The least traffic of a product.
constexpr double operand_bytes(const Problem& problem) {
  const auto [m, n, k, batch] =
      std::array{double(problem.m), double(problem.n), double(problem.k), double(problem.batch)};
  // The other routines touch a triangle, or one matrix in two roles.
  const double share = (problem.routine == GEMMDOCK_ROUTINE_GEMM ? 1 : 0.5) * (is_complex(problem) ? 2 : 1);
  return share * sizeof(float) * batch * (m * k + k * n + (problem.beta_is_zero != 0 ? 1 : 2) * m * n);
}

struct OpenBlas {
  static Answer query(const Problem& problem, const Device& device, const Variant& /*variant*/) {
    if (std::max({problem.m, problem.n, problem.k, problem.lda, problem.ldb, problem.ldc}) > INT_MAX) {
      return decline("OpenBLAS takes sizes and leading dimensions of 32 bits");
    }
    if (kRoutineNames[problem.type][problem.routine] == nullptr) return decline("OpenBLAS has no such routine");
    constexpr double kCallSeconds = 1e-7;
    constexpr double kShareOfPeak = 0.8;
    return accept(kCallSeconds * static_cast<double>(problem.batch) +
                  work_factor(problem) * flops(problem) / (kShareOfPeak * device.fp32_flops) +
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
    bool has_all = handle != nullptr;
    for (size_t type = 0; type < kRoutineNames.size(); ++type) {
      for (size_t routine = 0; routine < kRoutineNames[type].size(); ++routine) {
        const char* const name = kRoutineNames[type][routine];
        has_all = has_all && (name == nullptr || find(library.routines[type][routine], name));
      }
    }
    if (!has_all || !find(library.threads, "openblas_get_num_threads") ||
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
constexpr std::array kVariants{variant("sgemm", GEMMDOCK_CLASS_STRICT | GEMMDOCK_CLASS_FP32,
                                       {.flags = GEMMDOCK_VARIANT_BASELINE, .features = GEMMDOCK_FEATURE_ROUTINES})};

}  // namespace
}  // namespace gemmdock::plugin

GEMMDOCK_CPU_PLUGIN(gemmdock::plugin::OpenBlas, "openblas", "1", gemmdock::plugin::kVariants)
