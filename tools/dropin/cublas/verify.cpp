#include "tools/dropin/cublas/verify.hpp"

#include <unistd.h>

#include <bit>
#include <cinttypes>
#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <map>
#include <memory>

#include "core/verify/accuracy.hpp"
#include "tools/dropin/cublas/sample.hpp"

namespace gemmdock::cublas {
namespace {

class Findings {
 public:
  static Findings& instance() {
    static auto* const findings = [] {
      std::atexit([] { instance().print(); });
      return new Findings;
    }();
    return *findings;
  }

  // Counts the call, and returns its number if it is to be checked, else 0.
  uint64_t sample_number(const core::LoggedShape& shape) {
    constexpr size_t kMostShapes = 4096;
    const std::lock_guard lock(mutex_);
    if (calls_.size() == kMostShapes) calls_.clear();
    const uint64_t count = ++calls_[shape];
    return std::has_single_bit(count) && std::countr_zero(count) % 2 == 0 ? ++samples_ : 0;
  }

  void add(const core::LoggedShape& shape, const char* variant, double ours, double theirs) {
    if (shape.problem.routine == GEMMDOCK_ROUTINE_TRSM && std::isinf(theirs))
      return;  // The system has no solution in FP32.
    const std::lock_guard lock(mutex_);
    ++checked_;
    if (ours > static_cast<double>(terms_of(shape.problem) + verify::kFixedRoundings)) ++over_bound_;
    worst_of_cublas_ = std::max(worst_of_cublas_, theirs);
    if (ours >= worst_.ours) worst_ = {shape, variant, ours, theirs};
  }

 private:
  void print() {
    if (getpid() != process_) return;  // A forked child would repeat its parent.
    const std::lock_guard lock(mutex_);
    if (checked_ == 0)
      return static_cast<void>(std::fputs("gemmdock: verify: no served call could be checked\n", stderr));
    const core::ProblemKey& shape = worst_.shape.problem;
    const std::string routine =
        std::string(shape.type == GEMMDOCK_TYPE_COMPLEX64 ? "c" : "s") + core::kRoutineNames[shape.routine] + ' ';
    std::fprintf(stderr,
                 "gemmdock: verify: %" PRIu64 " calls checked against FP64, %" PRIu64
                 " over the fp32 bound\n"
                 "gemmdock: verify: worst error %.3gu, beside cuBLAS's %.3gu (u = 2^-24, relative to |A||B|)\n"
                 "gemmdock: verify: ours came from %s at %s%" PRId64 "x%" PRId64 "x%" PRId64
                 " %s%s, where cuBLAS had %.3gu\n",
                 checked_, over_bound_, worst_.ours, worst_of_cublas_, worst_.variant,
                 is_real_gemm(shape) ? "" : routine.c_str(), shape.m, shape.n, shape.k,
                 core::kTransposeNames[shape.transpose_a], core::kTransposeNames[shape.transpose_b], worst_.theirs);
  }

  struct Worst {
    core::LoggedShape shape;
    const char* variant = "";
    double ours = 0, theirs = 0;
  };

  pid_t process_ = getpid();
  std::mutex mutex_;
  std::map<core::LoggedShape, uint64_t> calls_;
  uint64_t samples_ = 0, checked_ = 0, over_bound_ = 0;
  double worst_of_cublas_ = 0;
  Worst worst_;
};

// cuBLAS works on a copy of C, with the alignment that the program may have promised it.
double error_of_cublas(const cuda::Driver& driver, const gemmdock_call& call, const Sample& sample,
                       const Forward& forward) {
  const bool row_major = call.layout == GEMMDOCK_ROW_MAJOR;
  const int64_t elements =
      (call.batch - 1) * call.stride_c + ((row_major ? call.m : call.n) - 1) * call.ldc + (row_major ? call.n : call.m);
  const size_t bytes = elements * core::element_bytes(call.type);
  void* copy = nullptr;
  if (driver.allocate.attempt(&copy, bytes) != cuda::kSuccess) throw std::runtime_error("no memory for a copy of C");
  const auto free = [&](void* address) { driver.free.attempt(address); };
  const std::unique_ptr<void, decltype(free)> owner(copy, free);
  if (driver.copy_async.attempt(copy, call.c, bytes, static_cast<cuda::StreamHandle>(call.stream)) != cuda::kSuccess ||
      forward(copy) != kSuccess) {
    throw std::runtime_error("cuBLAS gave no result");
  }
  return sample.worst_error(static_cast<const float*>(copy));
}

}  // namespace

gemmdock_status multiply_and_verify(const Backend& backend, const gemmdock_call& call, const core::LoggedShape& shape,
                                    const Forward& forward) {
  Findings& findings = Findings::instance();
  const cuda::Driver* driver = program_driver();
  gemmdock_call dry_run = call;
  dry_run.flags |= GEMMDOCK_CALL_DRY_RUN;
  if (const gemmdock_status status = backend.multiply(dry_run); status != GEMMDOCK_SUCCESS) return status;

  std::optional<gemmdock_status> status;
  try {
    const bool can_check =
        driver != nullptr && call.c_array == nullptr && call.stride_c >= 0 && is_executing(*driver, call.stream);
    if (const uint64_t turn = can_check ? findings.sample_number(shape) : 0; turn != 0) {
      const RelaxedThread relaxed(*driver);
      const Sample sample(*driver, call, turn);
      const double theirs = error_of_cublas(*driver, call, sample, forward);
      status = backend.multiply(call);
      if (status == GEMMDOCK_SUCCESS) findings.add(shape, call.report->variant, sample.worst_error(call.c), theirs);
    }
  } catch (const std::exception&) {  // The call then goes unchecked, and is not counted as checked.
  }
  return status ? *status : backend.multiply(call);
}

}  // namespace gemmdock::cublas
