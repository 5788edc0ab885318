// The Fortran BLAS functions that netlib's testers call, on gemmdock's routines. NETLIB_BLOCK makes lowering cut their
// small matrices; with a GEMMDOCK_DEVICE of cuda they are copied to the GPU and back.
#include <algorithm>
#include <cctype>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <deque>
#include <map>

#include "core/cuda/context.hpp"
#include "core/cuda/memory.hpp"
#include "core/execute/engine.hpp"
#include "core/problem/problem.hpp"
#include "core/support/error.hpp"

extern "C" void xerbla_(const char* name, const int* position, size_t name_length);

namespace gemmdock::testing {
namespace {

using Text = const char*;
using Size = const int*;
using In = const float*;

// Says at exit how many calls each plugin served.
struct Server {
  static core::Settings settings() {
    core::Settings made = core::load_settings();
    made.largest_block = std::stoi(std::getenv("NETLIB_BLOCK"));
    return made;
  }
  ~Server() {
    for (const auto& [plugin, count] : calls) std::printf("served %s %d\n", plugin.c_str(), count);
  }

  core::Engine& engine = *new core::Engine(settings());
  std::map<std::string, int> calls;
};

core::Outcome run_on_gpu(core::Engine& engine, gemmdock_call call) {
  const auto [work, problem, operands] = core::canonicalize(call);
  if (work == core::Work::kNothing) return {};
  const cuda::ContextScope context;
  std::deque<cuda::DeviceMemory> copies;
  const auto bytes_of = [&](int64_t leading, int64_t columns) {
    return leading * columns * core::element_bytes(call.type);
  };
  const auto upload = [&](const float* matrix, size_t bytes) {
    float* copy = copies.emplace_back(bytes + 1).data();
    cuda::copy_async(copy, matrix, bytes, nullptr);
    return copy;
  };
  const bool b_has_k_columns =
      core::updates_triangle(call.routine) ? problem.transpose_a == 0 : problem.transpose_b != 0;
  const bool a_has_k_columns = core::has_side(call.routine) || problem.transpose_a == 0;
  call.a = upload(operands.a, bytes_of(problem.lda, a_has_k_columns ? problem.k : problem.m));
  call.c = upload(operands.c, bytes_of(problem.ldc, problem.n));
  call.b = operands.b == operands.c
               ? call.c
               : upload(operands.b, bytes_of(problem.ldb, b_has_k_columns ? problem.k : problem.n));
  const core::Outcome outcome = engine.multiply(call);
  cuda::copy_async(operands.c, call.c, bytes_of(problem.ldc, problem.n), nullptr);
  return outcome;
}

// `arguments` are gemmdock's names for those of the function, in order. An error must start with one of them.
void serve(const gemmdock_call& call, const char* function, std::string_view arguments) {
  static Server server;
  try {
    const bool on_gpu = server.engine.settings().device.kind == core::DeviceChoice::Kind::kCuda;
    const core::Outcome outcome = on_gpu ? run_on_gpu(server.engine, call) : server.engine.multiply(call);
    if (outcome.variant != nullptr) ++server.calls[outcome.variant->plugin->name];
  } catch (const core::Error& error) {
    if (error.status() != GEMMDOCK_INVALID_ARGUMENT) throw;
    const std::string name(error.what(), std::strcspn(error.what(), " "));
    const int position =
        1 + static_cast<int>(std::ranges::count(arguments.substr(0, arguments.find(' ' + name + ' ')), ' '));
    xerbla_(function, &position, std::strlen(function));
  }
}

int32_t choice(Text letter, std::string_view letters) {
  return static_cast<int32_t>(letters.find(static_cast<char>(std::toupper(*letter))));
}

gemmdock_call call_of(gemmdock_routine routine, Text uplo, Text transpose, In alpha, In a, Size lda, In b, Size ldb,
                      In beta, float* c, Size ldc) {
  gemmdock_call call{};
  call.routine = routine, call.uplo = choice(uplo, "?LU"), call.transpose_a = choice(transpose, "NTC");
  call.alpha = *alpha, call.beta = *beta;
  call.a = a, call.lda = *lda, call.b = b, call.ldb = *ldb, call.c = c, call.ldc = *ldc;
  return call;
}

void triangular(const char* function, gemmdock_routine routine, Text side, Text uplo, Text transpose, Text diag, Size m,
                Size n, In alpha, In a, Size lda, float* b, Size ldb) {
  gemmdock_call call = call_of(routine, uplo, transpose, alpha, a, lda, b, ldb, alpha, b, ldb);
  call.side = choice(side, "LR"), call.diag = choice(diag, "NU"), call.m = *m, call.n = *n;
  if (*function == 'C') call.type = GEMMDOCK_COMPLEX64, call.alpha_imag = alpha[1];
  serve(call, function, " side uplo transpose_a diag m n alpha a lda b ldb ");
}

}  // namespace

#pragma GCC visibility push(default)
extern "C" {

void cgemm_(Text transpose_a, Text transpose_b, Size m, Size n, Size k, In alpha, In a, Size lda, In b, Size ldb,
            In beta, float* c, Size ldc) {
  gemmdock_call call = call_of(GEMMDOCK_GEMM, "?", transpose_a, alpha, a, lda, b, ldb, beta, c, ldc);
  call.type = GEMMDOCK_COMPLEX64, call.alpha_imag = alpha[1], call.beta_imag = beta[1];
  call.transpose_b = choice(transpose_b, "NTC"), call.m = *m, call.n = *n, call.k = *k;
  serve(call, "CGEMM ", " transpose_a transpose_b m n k alpha a lda b ldb beta c ldc ");
}

void ssymm_(Text side, Text uplo, Size m, Size n, In alpha, In a, Size lda, In b, Size ldb, In beta, float* c,
            Size ldc) {
  gemmdock_call call = call_of(GEMMDOCK_SYMM, uplo, "N", alpha, a, lda, b, ldb, beta, c, ldc);
  call.side = choice(side, "LR"), call.m = *m, call.n = *n;
  serve(call, "SSYMM ", " side uplo m n alpha a lda b ldb beta c ldc ");
}

void ssyr2k_(Text uplo, Text transpose, Size n, Size k, In alpha, In a, Size lda, In b, Size ldb, In beta, float* c,
             Size ldc) {
  gemmdock_call call = call_of(GEMMDOCK_SYR2K, uplo, transpose, alpha, a, lda, b, ldb, beta, c, ldc);
  call.n = *n, call.k = *k;
  serve(call, "SSYR2K", " uplo transpose_a n k alpha a lda b ldb beta c ldc ");
}

void ssyrk_(Text uplo, Text transpose, Size n, Size k, In alpha, In a, Size lda, In beta, float* c, Size ldc) {
  gemmdock_call call = call_of(GEMMDOCK_SYRK, uplo, transpose, alpha, a, lda, a, lda, beta, c, ldc);
  call.n = *n, call.k = *k;
  serve(call, "SSYRK ", " uplo transpose_a n k alpha a lda beta c ldc ");
}

void cherk_(Text uplo, Text transpose, Size n, Size k, In alpha, In a, Size lda, In beta, float* c, Size ldc) {
  gemmdock_call call = call_of(GEMMDOCK_HERK, uplo, transpose, alpha, a, lda, a, lda, beta, c, ldc);
  call.type = GEMMDOCK_COMPLEX64, call.n = *n, call.k = *k;
  serve(call, "CHERK ", " uplo transpose_a n k alpha a lda beta c ldc ");
}

void strmm_(Text side, Text uplo, Text transpose, Text diag, Size m, Size n, In alpha, In a, Size lda, float* b,
            Size ldb) {
  triangular("STRMM ", GEMMDOCK_TRMM, side, uplo, transpose, diag, m, n, alpha, a, lda, b, ldb);
}

void strsm_(Text side, Text uplo, Text transpose, Text diag, Size m, Size n, In alpha, In a, Size lda, float* b,
            Size ldb) {
  triangular("STRSM ", GEMMDOCK_TRSM, side, uplo, transpose, diag, m, n, alpha, a, lda, b, ldb);
}

void ctrsm_(Text side, Text uplo, Text transpose, Text diag, Size m, Size n, In alpha, In a, Size lda, float* b,
            Size ldb) {
  triangular("CTRSM ", GEMMDOCK_TRSM, side, uplo, transpose, diag, m, n, alpha, a, lda, b, ldb);
}

}  // extern "C"
#pragma GCC visibility pop

}  // namespace gemmdock::testing
