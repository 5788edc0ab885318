#include "tools/workbench/problems/workload.hpp"

#include <algorithm>
#include <cmath>
#include <tuple>
#include <utility>

#include "core/problem/problem.hpp"
#include "core/support/error.hpp"
#include "core/support/text.hpp"
#include "tools/workbench/problems/families.hpp"

namespace gemmdock::verify {
namespace {

// The matrix op(X) of the given size, with X stored as the workload says.
Matrix place(const char* name, const Workload& w, const Storage& storage, int64_t rows, int64_t columns,
             uint8_t transpose) {
  const bool by_rows = (transpose != GEMMDOCK_NO_TRANSPOSE) != w.row_major;
  const int64_t length = by_rows ? columns : rows, count = by_rows ? rows : columns;
  const int64_t given = w.one_array ? w.m + w.k : storage.leading;
  const int64_t leading = given != 0 ? given : std::max<int64_t>(length, 1);
  const double one = static_cast<double>(leading) * count;
  const double step = std::max(one, std::fabs(static_cast<double>(storage.stride.value_or(0))));
  if (const double bytes = w.element_bytes() * (one + (w.batch - 1) * step); bytes > kMostMatrixBytes) {
    core::fail(GEMMDOCK_INVALID_ARGUMENT, "{} would take {:.3g} bytes, past the limit of {}", name, bytes,
               core::format_bytes(kMostMatrixBytes));
  }
  return {nullptr,
          rows,
          columns,
          w.batch,
          by_rows ? leading : 1,
          by_rows ? 1 : leading,
          storage.stride.value_or(leading * count),
          w.is_complex() ? 2 : 1,
          transpose == GEMMDOCK_CONJUGATE_TRANSPOSE};
}

// A, B and C by their names in BLAS.
std::array<Matrix, 3> operands_of(const Workload& w) {
  const core::ProblemKey key = w.key();
  const Triangle triangle = key.structure == GEMMDOCK_LOWER ? Triangle::kLower : Triangle::kUpper;
  const bool has_side = core::has_side(w.routine);
  Matrix a = place("A", w, w.a, has_side ? w.k : w.m, w.k, key.transpose_a);
  if (has_side) {
    a.triangle = triangle;
    if (key.transpose_a != GEMMDOCK_NO_TRANSPOSE) a.triangle = a.transposed().triangle;
    a.is_symmetric = w.routine == GEMMDOCK_SYMM;
    if (w.unit_diagonal) a.diagonal = Diagonal::kUnit;
    const Matrix b = place("B", w, core::has_b(w.routine) && !w.in_place ? w.b : w.c, w.m, w.n, GEMMDOCK_NO_TRANSPOSE);
    return {a, b, place("C", w, w.c, w.m, w.n, GEMMDOCK_NO_TRANSPOSE)};
  }
  Matrix b = w.routine == GEMMDOCK_GEMM
                 ? place("B", w, w.b, w.k, w.n, key.transpose_b)
                 : place("B", w, core::has_b(w.routine) ? w.b : w.a, w.n, w.k, key.transpose_a).transposed();
  Matrix c = place("C", w, w.c, w.m, w.n, GEMMDOCK_NO_TRANSPOSE);
  if (w.routine != GEMMDOCK_GEMM) c.triangle = triangle;
  if (w.routine == GEMMDOCK_HERK) {
    b.is_conjugate = !a.is_conjugate;
    c.diagonal = Diagonal::kReal;
  }
  return {a, b, c};
}

void settle_sizes(Workload& w) {
  const char* const routine = core::kRoutineNames.at(w.routine);
  if (core::updates_triangle(w.routine)) {
    if (w.k == kNoSize && w.m != kNoSize && w.n != kNoSize) w.k = std::exchange(w.n, w.m);  // "NxK"
    if (w.m == kNoSize) w.m = w.n;
  }
  const int64_t order = w.right_side ? w.n : w.m;
  if (core::has_side(w.routine) && w.k == kNoSize) w.k = order;
  for (const auto& [name, size] : {std::pair{'n', w.n}, {'m', w.m}, {'k', w.k}}) {
    if (size == kNoSize)
      core::fail(GEMMDOCK_INVALID_ARGUMENT, "{} needs {}: a shape is MxNxK, MxNxKxBATCH or one size", routine, name);
  }
  if (core::updates_triangle(w.routine) && w.m != w.n)
    core::fail(GEMMDOCK_INVALID_ARGUMENT, "the C of {} is square, but m is {} and n is {}", routine, w.m, w.n);
  if (core::has_side(w.routine) && w.k != order) {
    core::fail(GEMMDOCK_INVALID_ARGUMENT, "k is {}, but the A of {} on the {} has the order {}; leave k out", w.k,
               routine, core::kSideNames.at(w.right_side ? 1 : 0), order);
  }
}

void check_keys(const Workload& w) {
  const auto only_if = [&](bool is_allowed, bool is_given, std::string_view what) {
    if (is_allowed || !is_given) return;
    core::fail(GEMMDOCK_INVALID_ARGUMENT, "{} in {} has no {}", core::kRoutineNames.at(w.routine),
               core::kTypeNames.at(w.key().type), what);
  };
  if (!core::takes_type(w.routine, w.key().type)) {
    core::fail(GEMMDOCK_INVALID_ARGUMENT, "{} does not take the type {}", core::kRoutineNames.at(w.routine),
               core::kTypeNames.at(w.key().type));
  }
  const bool is_gemm = w.routine == GEMMDOCK_GEMM;
  only_if(!is_gemm, w.uplo != GEMMDOCK_STRUCTURE_FULL, "uplo");
  only_if(core::has_side(w.routine), w.right_side, "side");
  only_if(core::has_triangular_a(w.routine), w.unit_diagonal, "diag");
  only_if(!core::has_triangular_a(w.routine), w.beta != Scalar(), "beta");
  only_if(w.routine != GEMMDOCK_SYMM, w.transpose_a != 0, "transa");
  only_if(w.routine != GEMMDOCK_HERK, w.transpose_a == GEMMDOCK_TRANSPOSE, "transa=T; it takes N or C");
  only_if(is_gemm, w.transpose_b != 0, "transb");
  only_if(is_gemm, w.batch > 1, "batch");
  only_if(is_gemm, w.same_operand, "same_operand");
  only_if(w.is_complex() && w.routine != GEMMDOCK_HERK, w.alpha.imag() != 0 || w.beta.imag() != 0, "complex scalars");
  only_if(w.is_real_gemm(), w.has_epilogue(), "bias or activation");
  only_if(is_gemm, w.one_array, "one_array");
  only_if(w.routine == GEMMDOCK_TRMM, w.in_place, "in_place");
  only_if(core::has_b(w.routine) && !w.in_place, w.b.leading != 0 || w.b.offset != 0,
          "B of its own, so no ldb or offset_b; one that is overwritten is C");
  const Family* const family = find_family(w.data);
  only_if(w.routine == GEMMDOCK_TRSM, family != nullptr && family->kind == FamilyKind::kTriangle,
          w.data + " data, which is for trsm");
}

}  // namespace

core::ProblemKey Workload::key() const {
  const uint8_t element = type.value_or(routine == GEMMDOCK_HERK ? GEMMDOCK_COMPLEX64 : GEMMDOCK_FLOAT32);
  const uint8_t last = element == GEMMDOCK_COMPLEX64 ? GEMMDOCK_CONJUGATE_TRANSPOSE : GEMMDOCK_TRANSPOSE;
  const uint8_t structure = routine == GEMMDOCK_GEMM ? uplo : std::max<uint8_t>(uplo, GEMMDOCK_LOWER);
  return {
      m,       n,       k,          batch,        std::min(transpose_a, last), std::min(transpose_b, last), structure,
      element, routine, right_side, unit_diagonal};
}

double Workload::bytes() const {
  const double in_c = (core::updates_triangle(routine) ? 0.5 : 1.0) * m * n;
  const double in_a = core::has_side(routine) ? 0.5 * k * k : 1.0 * m * k;
  const double in_b = core::has_side(routine) ? in_c : (core::has_b(routine) ? 1.0 * k * n : 0);
  return 1.0 * element_bytes() * batch * (in_a + in_b + (beta == Scalar() ? 1 : 2) * in_c);
}

Workload workload_of(const core::ProblemKey& key) {
  Workload workload{key.m, key.n, key.k, key.batch, key.transpose_a, key.transpose_b};
  workload.routine = key.routine;
  workload.type = key.type;
  workload.uplo = key.structure;
  workload.right_side = key.right_side;
  workload.unit_diagonal = key.unit_diagonal;
  return workload;
}

void drop_foreign_keys(Workload& w) {
  if (w.routine == GEMMDOCK_GEMM) w.uplo = GEMMDOCK_STRUCTURE_FULL;
  w.right_side = w.right_side && core::has_side(w.routine);
  w.unit_diagonal = w.unit_diagonal && core::has_triangular_a(w.routine);
}

Workload fit_to_routine(Workload w) {
  if (w.routine == GEMMDOCK_GEMM) return w;
  if (core::has_side(w.routine)) w.k = w.right_side ? w.n : w.m;
  if (core::updates_triangle(w.routine)) w.m = w.n;
  w.transpose_b = GEMMDOCK_NO_TRANSPOSE;
  if (w.routine == GEMMDOCK_SYMM) w.transpose_a = GEMMDOCK_NO_TRANSPOSE;
  if (w.routine == GEMMDOCK_HERK && w.transpose_a != 0) w.transpose_a = GEMMDOCK_CONJUGATE_TRANSPOSE;
  return w;
}

Workload settle(Workload w) {
  check_keys(w);
  settle_sizes(w);
  if (w.one_array && (w.transpose_a != 0 || w.transpose_b != 0 || w.row_major || w.batch > 1)) {
    core::fail(GEMMDOCK_INVALID_ARGUMENT, "one_array needs a column-major problem with no transpose and no batch");
  }
  const gemmdock_call call = call_of(w);
  if (w.same_operand && (w.one_array || w.m != w.n || (w.transpose_a == 0) == (w.transpose_b == 0) ||
                         call.lda != call.ldb || call.stride_a != call.stride_b)) {
    core::fail(GEMMDOCK_INVALID_ARGUMENT, "same_operand needs m = n, NT or TN, and A and B stored alike");
  }
  core::canonicalize_shape(call);
  return w;
}

std::string to_string(const Workload& w) {
  const core::ProblemKey key = w.key();
  std::string text = fmt::format("{}x{}x{}", w.m, w.n, w.k);
  const auto add = [&](bool wanted, std::string_view name, const auto& value) {
    if (wanted) text += fmt::format(",{}={}", name, value);
  };
  if (w.batch > 1) text += fmt::format("x{}", w.batch);
  if (key.transpose_a != 0 || key.transpose_b != 0) {
    text += fmt::format(",{}{}", core::kTransposeNames.at(key.transpose_a),
                        w.routine == GEMMDOCK_GEMM ? core::kTransposeNames.at(key.transpose_b) : "");
  }
  add(w.routine != GEMMDOCK_GEMM, "routine", core::kRoutineNames.at(w.routine));
  add(w.is_complex() && w.routine != GEMMDOCK_HERK, "type", core::kTypeNames.at(key.type));
  add(w.uplo == GEMMDOCK_UPPER, "uplo", core::kStructureNames.at(w.uplo));
  add(w.right_side, "side", core::kSideNames.back());
  add(w.unit_diagonal, "diag", core::kDiagonalNames.back());
  add(w.row_major, "layout", "row");
  add(w.alpha.real() != 1, "alpha", w.alpha.real());
  add(w.alpha.imag() != 0, "alpha_imag", w.alpha.imag());
  add(w.beta.real() != 0, "beta", w.beta.real());
  add(w.beta.imag() != 0, "beta_imag", w.beta.imag());
  add(w.data != "normal", "data", w.data);
  add(w.seed != 0, "seed", w.seed);
  for (const auto& [name, storage] : {std::pair{'a', w.a}, {'b', w.b}, {'c', w.c}}) {
    add(storage.leading != 0, std::string("ld") + name, storage.leading);
    add(storage.stride && w.batch > 1, std::string("stride_") + name, storage.stride.value_or(0));
    add(storage.offset != 0, std::string("offset_") + name, storage.offset);
  }
  add(w.device_scalars, "device_scalars", true);
  add(w.one_array, "one_array", true);
  add(w.same_operand, "same_operand", true);
  add(w.in_place, "in_place", true);
  add(w.bias != Bias::kNone, "bias", kBiasNames.at(static_cast<size_t>(w.bias)));
  add(w.activation != GEMMDOCK_ACTIVATION_NONE, "activation", kActivationNames.at(w.activation));
  return text;
}

Product product_of(const Workload& w) {
  std::array<Matrix, 3> operands = operands_of(w);
  for (Matrix& matrix : operands) matrix.batch_stride = w.batch > 1 ? matrix.batch_stride : 0;
  const auto& [a, b, c] = operands;
  Product product{w.right_side ? b : a, w.right_side ? a : b, c, w.alpha, w.beta, {}, w.activation};
  if (w.routine == GEMMDOCK_SYR2K) product.form = Form::kPlusTranspose;
  if (w.routine == GEMMDOCK_TRSM) product.form = Form::kSolve;
  return product;
}

gemmdock_call call_of(const Workload& w) {
  const core::ProblemKey key = w.key();
  gemmdock_call call{};
  call.size = sizeof(call);
  call.layout = w.row_major ? GEMMDOCK_ROW_MAJOR : GEMMDOCK_COLUMN_MAJOR;
  call.routine = key.routine;
  call.type = key.type;
  call.uplo = key.structure;
  call.side = w.right_side ? GEMMDOCK_RIGHT : GEMMDOCK_LEFT;
  call.diag = w.unit_diagonal ? GEMMDOCK_UNIT : GEMMDOCK_NON_UNIT;
  call.transpose_a = key.transpose_a;
  call.transpose_b = key.transpose_b;
  call.m = w.m;
  call.n = w.n;
  call.k = w.k;
  call.batch = w.batch;
  call.alpha = w.alpha.real();
  call.alpha_imag = w.alpha.imag();
  call.beta = w.beta.real();
  call.beta_imag = w.beta.imag();
  call.activation = w.activation;
  call.bias_axis = w.bias == Bias::kPerColumn ? GEMMDOCK_BIAS_PER_COLUMN : GEMMDOCK_BIAS_PER_ROW;
  const auto steps = [](const Matrix& x) { return std::pair(std::max(x.row_stride, x.column_stride), x.batch_stride); };
  const auto [a, b, c] = operands_of(w);
  std::tie(call.lda, call.stride_a) = steps(a);
  std::tie(call.ldb, call.stride_b) = steps(b);
  std::tie(call.ldc, call.stride_c) = steps(c);
  return call;
}

gemmdock_problem problem_of(const Workload& workload) {
  gemmdock_call call = call_of(workload);
  const auto address = [&](const Storage& storage) {
    return reinterpret_cast<float*>((uintptr_t{1} << 44) + storage.offset * workload.element_bytes());
  };
  call.a = address(workload.a);
  call.b = address(workload.b);
  call.c = address(workload.c);
  if (workload.bias != Bias::kNone) call.bias = address({});
  if (workload.device_scalars) call.device_alpha = call.device_beta = &call.alpha;
  return core::canonicalize_shape(call).problem;
}

}  // namespace gemmdock::verify
