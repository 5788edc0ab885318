// Every routine in plain loops, with one fault in each variant but the first. With MOCK_ON_GPU it is for the fake GPU.
#include <cmath>
#include <complex>
#include <csignal>
#include <cstdlib>
#include <gemmdock/plugin.hpp>
#include <utility>
#include <vector>

namespace gemmdock::plugin {
namespace {

using Number = std::complex<float>;

enum Fault {
  kNone,
  kThreeProducts,
  kNoConjugate,
  kRealAlpha,
  kFillsC,
  kReadsOtherTriangle,
  kReadsUnitDiagonal,
  kComplexDiagonal,
  kOneOfTwoProducts,
  kUnsafeInPlace,
  kInvertsBlocks,
  kSloppySolve,
  kLiftsTinyPivot,
  kSkipsZeroPivot,
  kHangsIfSingular,
  kBiasAlwaysByRow,
  kReluDropsNan,
  kMirrorsOverlap
};

struct Job {
  Problem p;
  Operands o;
  Fault fault;

  bool is(uint32_t routine) const { return p.routine == routine; }
  bool has_side() const { return p.routine >= GEMMDOCK_ROUTINE_SYMM; }
  bool is_stored(int64_t i, int64_t j) const {
    return p.structure == GEMMDOCK_STRUCTURE_FULL || (p.structure == GEMMDOCK_STRUCTURE_LOWER ? i >= j : i <= j);
  }

  Number load(const float* matrix, int64_t at) const {
    return p.type == GEMMDOCK_TYPE_COMPLEX64 ? Number(matrix[2 * at], matrix[2 * at + 1]) : matrix[at];
  }
  void store(int64_t at, Number value) const {
    if (p.type == GEMMDOCK_TYPE_COMPLEX64) o.c[2 * at + 1] = value.imag();
    o.c[p.type == GEMMDOCK_TYPE_COMPLEX64 ? 2 * at : at] = value.real();
  }
  Number op(const float* matrix, int64_t first, int64_t leading, uint32_t transpose, int64_t i, int64_t j) const {
    const Number value = load(matrix, first + (transpose != 0 ? i * leading + j : j * leading + i));
    return transpose == 2 && fault != kNoConjugate ? std::conj(value) : value;
  }

  // op(A), of a routine with a side.
  Number square(int64_t i, int64_t j) const {
    const Number value = op(o.a, 0, p.lda, p.transpose_a, i, j);
    if (i == j && p.unit_diagonal != 0) return fault == kReadsUnitDiagonal ? 1.0F + 0.0F * value : 1;
    if (p.transpose_a != 0 ? is_stored(j, i) : is_stored(i, j)) return value;
    const Number instead = is(GEMMDOCK_ROUTINE_SYMM) ? op(o.a, 0, p.lda, 0, j, i) : 0;
    return fault == kReadsOtherTriangle ? instead + 0.0F * value : instead;
  }

  Number times(Number x, Number y) const {
    const float reals = x.real() * y.real(), imaginaries = x.imag() * y.imag();
    if (p.type == GEMMDOCK_TYPE_FLOAT32) return reals;
    return {reals - imaginaries, fault == kThreeProducts
                                     ? (x.real() + x.imag()) * (y.real() + y.imag()) - reals - imaginaries
                                     : x.real() * y.imag() + x.imag() * y.real()};
  }

  // Of the two matrices whose product is wanted. Those of SYR2K have twice the depth.
  Number left(int64_t item, int64_t i, int64_t at) const {
    if (has_side()) return p.right_side != 0 ? load(o.b, at * p.ldb + i) : square(i, at);
    if (at >= p.k) return op(o.b, 0, p.ldb, p.transpose_a, i, at - p.k);
    return op(o.a, item * p.stride_a, p.lda, p.transpose_a, i, at);
  }
  Number right(int64_t item, int64_t at, int64_t j) const {
    if (has_side()) return p.right_side != 0 ? square(at, j) : load(o.b, j * p.ldb + at);
    if (is(GEMMDOCK_ROUTINE_GEMM)) return op(o.b, item * p.stride_b, p.ldb, p.transpose_b, at, j);
    return at >= p.k ? left(0, j, at - p.k) : std::conj(op(o.b, 0, p.ldb, p.transpose_a, j, at));
  }

  Number alpha() const { return {o.alpha, fault == kRealAlpha ? 0 : o.alpha_imag}; }

  Number finish(Number sum, int64_t item, int64_t i, int64_t j) const {
    Number value = times(alpha(), sum);
    if (p.beta_is_zero == 0) value += times({o.beta, o.beta_imag}, load(o.c, item * p.stride_c + j * p.ldc + i));
    if (is(GEMMDOCK_ROUTINE_HERK) && i == j && fault != kComplexDiagonal) value.imag(0);
    if (o.bias != nullptr)
      value += o.bias[fault == kBiasAlwaysByRow ? i : i * o.bias_row_stride + j * o.bias_column_stride];
    const float x = value.real();
    if (o.activation == GEMMDOCK_APPLY_GELU) return x / (1 + std::exp(-1.5957691F * (x + 0.044715F * x * x * x)));
    if (o.activation == GEMMDOCK_APPLY_RELU) return x < 0 || (fault == kReluDropsNan && std::isnan(x)) ? 0 : x;
    return value;
  }

  void multiply(int64_t item) const {
    const int64_t depth = is(GEMMDOCK_ROUTINE_SYR2K) && fault != kOneOfTwoProducts ? 2 * p.k : p.k;
    if (fault == kUnsafeInPlace && is(GEMMDOCK_ROUTINE_TRMM)) store(0, 0);
    std::vector<Number> rows(p.m * depth), columns(p.n * depth);
    for (int64_t at = 0; at < p.m * depth; ++at) rows[at] = left(item, at / depth, at % depth);
    for (int64_t at = 0; at < p.n * depth; ++at) columns[at] = right(item, at % depth, at / depth);
    for (int64_t index = 0; index < p.m * p.n; ++index) {
      const int64_t i = index % p.m, j = index / p.m;
      if (!has_side() && !is_stored(i, j) && fault != kFillsC) continue;
      const bool mirrors = fault == kMirrorsOverlap && p.m == p.n && std::abs(o.b - o.a) < 4 && i < j;
      const Number *row = &rows[(mirrors ? j : i) * depth], *column = &columns[(mirrors ? i : j) * depth];
      Number sum = 0;
      for (int64_t at = 0; at < depth; ++at) sum += times(row[at], column[at]);
      store(item * p.stride_c + j * p.ldc + i, finish(sum, item, i, j));
    }
  }

  // Forward substitution on rows [first, last) of a lower triangle, whose rows lie one after another.
  void substitute(const std::vector<Number>& t, std::vector<Number>& x, int64_t first, int64_t last) const {
    for (int64_t i = first; i < last; ++i) {
      std::complex<double> rest = x[i];
      for (int64_t j = first; j < i; ++j) rest -= times(t[i * p.k + j], x[j]);
      const Number pivot = t[i * p.k + i] + (fault == kLiftsTinyPivot ? 1e-12F : 0);
      while (fault == kHangsIfSingular && pivot == 0.0F) std::raise(SIGCONT);
      x[i] = fault == kSkipsZeroPivot && pivot == 0.0F ? 0 : Number(rest / std::complex<double>(pivot));
      if (fault == kSloppySolve && p.k == 200) x[i] *= 1 + 0x1p-17F;
    }
  }

  void multiply_by_inverse(const std::vector<Number>& t, std::vector<Number>& x, int64_t first, int64_t last) const {
    std::vector<Number> sums(p.k);
    for (int64_t j = first; j < last; ++j) {
      std::vector<Number> column(p.k);
      column[j] = 1;
      substitute(t, column, j, last);
      for (int64_t i = j; i < last; ++i) sums[i] += times(column[i], x[j]);
    }
    for (int64_t i = first; i < last; ++i) x[i] = sums[i];
  }

  void solve() const {
    const bool on_right = p.right_side != 0;
    const bool backward = (p.structure == GEMMDOCK_STRUCTURE_UPPER) != ((p.transpose_a != 0) != on_right);
    const auto place = [&](int64_t i) { return backward ? p.k - 1 - i : i; };
    std::vector<Number> t(p.k * p.k), x(p.k);
    for (int64_t at = 0; at < p.k * p.k; ++at)
      t[at] = on_right ? square(place(at % p.k), place(at / p.k)) : square(place(at / p.k), place(at % p.k));
    for (int64_t line = 0; line < (on_right ? p.m : p.n); ++line) {
      const auto address = [&](int64_t i) { return on_right ? place(i) * p.ldc + line : line * p.ldc + place(i); };
      for (int64_t i = 0; i < p.k; ++i) x[i] = times(alpha(), load(o.c, address(i)));
      const int64_t block = fault == kInvertsBlocks ? 16 : p.k;
      for (int64_t first = 0; first < p.k; first += block) {
        const int64_t last = std::min(first + block, p.k);
        fault == kInvertsBlocks ? multiply_by_inverse(t, x, first, last) : substitute(t, x, first, last);
        for (int64_t i = last; i < p.k; ++i) {
          for (int64_t j = first; j < last; ++j) x[i] -= times(t[i * p.k + j], x[j]);
        }
      }
      for (int64_t i = 0; i < p.k; ++i) store(address(i), x[i]);
    }
  }
};

int32_t run_job(gemmdock_callback_context* context) {
  const auto& job = *static_cast<const Job*>(context->payload);
  for (int64_t item = 0; item < job.p.batch; ++item) job.is(GEMMDOCK_ROUTINE_TRSM) ? job.solve() : job.multiply(item);
  return 0;
}

constexpr Variant faulty(const char* name, uint32_t accuracy_class = GEMMDOCK_CLASS_STRICT) {
  return variant(name, accuracy_class, {.features = GEMMDOCK_FEATURE_ROUTINES | GEMMDOCK_FEATURE_BIAS_ACTIVATION});
}

// In the order of the faults.
constexpr std::array kFaultyVariants{faulty("good", GEMMDOCK_CLASS_FP32),
                                     faulty("three_products"),
                                     faulty("no_conjugate"),
                                     faulty("real_alpha"),
                                     faulty("fills_c"),
                                     faulty("reads_other_triangle"),
                                     faulty("reads_unit_diagonal"),
                                     faulty("complex_diagonal"),
                                     faulty("one_of_two_products"),
                                     faulty("unsafe_in_place"),
                                     faulty("inverts_blocks", GEMMDOCK_CLASS_FP32),
                                     faulty("sloppy_solve", GEMMDOCK_CLASS_FP32),
                                     faulty("lifts_tiny_pivot"),
                                     faulty("skips_zero_pivot"),
                                     faulty("hangs_if_singular"),
                                     faulty("bias_always_by_row"),
                                     faulty("relu_drops_nan"),
                                     faulty("mirrors_overlap"),
                                     faulty("declines")};

struct BrokenRoutines {
  static Answer query(const Problem& /*problem*/, const Device& /*device*/, const Variant& variant) {
    return &variant == &kFaultyVariants.back() ? decline("it never feels like it") : accept(1);
  }
  static void record(const Call& call, Recorder& recorder) {
    recorder.callback(run_job, Job{call.problem, call.operands, Fault(&call.variant - kFaultyVariants.data())});
  }
};

}  // namespace
}  // namespace gemmdock::plugin

GEMMDOCK_PLUGIN(gemmdock::plugin::BrokenRoutines, "broken_routines", "1",
                std::getenv("MOCK_ON_GPU") != nullptr ? GEMMDOCK_BACKEND_CUDA : GEMMDOCK_BACKEND_CPU,
                gemmdock::plugin::kFaultyVariants)
