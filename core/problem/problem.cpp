#include "core/problem/problem.hpp"

#include <algorithm>

#include "core/problem/checks.hpp"
#include "core/support/error.hpp"

namespace gemmdock::core {
namespace {

uint32_t alignment_of(const float* pointer) {
  const uintptr_t bits = reinterpret_cast<uintptr_t>(pointer) | kMaxAlignment;
  return static_cast<uint32_t>(bits & (~bits + 1));
}

uint32_t features_of(const gemmdock_call& call) {
  uint32_t features = 0;
  if (call.device_alpha != nullptr || call.device_beta != nullptr) features |= GEMMDOCK_FEATURE_DEVICE_SCALARS;
  if (call.bias != nullptr || call.activation != GEMMDOCK_ACTIVATION_NONE) features |= GEMMDOCK_FEATURE_BIAS_ACTIVATION;
  if (call.activation == GEMMDOCK_ACTIVATION_RELU_NAN_TO_ZERO) features |= GEMMDOCK_FEATURE_RELU_NAN_TO_ZERO;
  if (has_arrays(call)) features |= GEMMDOCK_FEATURE_POINTER_ARRAYS;
  return features;
}

Work work_of(const gemmdock_call& call, uint32_t features) {
  // A caller who leaves the batch out sets no stride either; one who counts no matrices does.
  const bool empty_batch = call.batch == 0 && (call.stride_c != 0 || has_arrays(call));
  if (call.m == 0 || call.n == 0 || empty_batch) return Work::kNothing;
  const bool host_scalars = (features & GEMMDOCK_FEATURE_DEVICE_SCALARS) == 0;
  if (call.k > 0 && !(host_scalars && call.alpha == 0 && call.alpha_imag == 0)) return Work::kProduct;
  const bool unchanged =
      host_scalars && call.beta == 1 && call.beta_imag == 0 && (features & GEMMDOCK_FEATURE_BIAS_ACTIVATION) == 0;
  return unchanged ? Work::kNothing : Work::kScale;
}

void copy_arguments(const gemmdock_call& call, gemmdock_problem& problem, gemmdock_operands& operands) {
  problem.size = sizeof(problem);
  problem.m = call.m;
  problem.n = call.n;
  problem.k = call.k;
  problem.lda = call.lda;
  problem.ldb = call.ldb;
  problem.ldc = call.ldc;
  problem.batch = std::max<int64_t>(call.batch, 1);
  const int32_t last_transpose = call.type == GEMMDOCK_COMPLEX64 ? GEMMDOCK_CONJUGATE_TRANSPOSE : GEMMDOCK_TRANSPOSE;
  problem.transpose_a = static_cast<uint32_t>(std::min(call.transpose_a, last_transpose));
  problem.transpose_b = static_cast<uint32_t>(std::min(call.transpose_b, last_transpose));
  problem.type = static_cast<uint32_t>(call.type);
  problem.routine = static_cast<uint32_t>(call.routine);
  if (call.routine != GEMMDOCK_GEMM) problem.structure = static_cast<uint32_t>(call.uplo);
  problem.right_side = has_side(call.routine) ? static_cast<uint16_t>(call.side) : 0;
  problem.unit_diagonal = has_triangular_a(call.routine) ? static_cast<uint16_t>(call.diag) : 0;

  operands.size = sizeof(operands);
  if (has_arrays(call)) {
    operands.a_array = call.a_array;
    operands.b_array = call.b_array;
    operands.c_array = call.c_array;
  } else {
    operands.a = call.a;
    operands.b = call.b;
    operands.c = call.c;
    if (problem.batch > 1) {
      problem.stride_a = call.stride_a;
      problem.stride_b = call.stride_b;
      problem.stride_c = call.stride_c;
    }
  }
  if ((problem.features & GEMMDOCK_FEATURE_DEVICE_SCALARS) != 0) {
    operands.device_alpha = call.device_alpha;
    operands.device_beta = call.device_beta;
  } else {
    operands.alpha = call.alpha;
    operands.beta = call.beta;
    operands.alpha_imag = call.alpha_imag;
    operands.beta_imag = call.beta_imag;
    problem.beta_is_zero = call.beta == 0 && call.beta_imag == 0 ? 1 : 0;
  }
  if (has_triangular_a(call.routine)) problem.beta_is_zero = 1;
  static_assert(sizeof(gemmdock_counters) == sizeof(*call.recomputed_elements));
  operands.counters = reinterpret_cast<gemmdock_counters*>(call.recomputed_elements);
  operands.activation = static_cast<uint32_t>(call.activation);
  if (call.bias != nullptr) {
    operands.bias = call.bias;
    (call.bias_axis == GEMMDOCK_BIAS_PER_ROW ? operands.bias_row_stride : operands.bias_column_stride) = 1;
    operands.bias_batch_stride = problem.batch > 1 ? call.stride_bias : 0;
  }
}

// A row-major C is a column-major C^T = op(B)^T op(A)^T.
void swap_operands(gemmdock_problem& problem, gemmdock_operands& operands) {
  std::swap(problem.m, problem.n);
  std::swap(problem.lda, problem.ldb);
  std::swap(problem.stride_a, problem.stride_b);
  std::swap(problem.transpose_a, problem.transpose_b);
  std::swap(operands.a, operands.b);
  std::swap(operands.a_array, operands.b_array);
  std::swap(operands.bias_row_stride, operands.bias_column_stride);
}

// Likewise for the other routines, whose triangle changes its name.
void transpose_routine(gemmdock_problem& problem, gemmdock_operands& operands) {
  problem.structure = GEMMDOCK_STRUCTURE_LOWER + GEMMDOCK_STRUCTURE_UPPER - problem.structure;
  if (has_side(problem.routine)) {
    std::swap(problem.m, problem.n);
    problem.right_side ^= 1U;
    return;
  }
  const uint32_t transpose =
      problem.type == GEMMDOCK_TYPE_COMPLEX64 ? GEMMDOCK_CONJUGATE_TRANSPOSE : GEMMDOCK_TRANSPOSE;
  problem.transpose_a = transpose - problem.transpose_a;
  std::swap(problem.lda, problem.ldb);
  std::swap(operands.a, operands.b);
}

// Plugins never see a negative stride of C: the batch is walked from its other end.
void reverse_batch(gemmdock_problem& problem, gemmdock_operands& operands, Work work) {
  const auto reverse = [&](auto*& first, int64_t& stride) {
    if (first != nullptr) first += (problem.batch - 1) * stride * floats_per_element(problem.type);
    stride = -stride;
  };
  reverse(operands.c, problem.stride_c);
  reverse(operands.bias, operands.bias_batch_stride);
  if (work != Work::kProduct) return;
  reverse(operands.a, problem.stride_a);
  reverse(operands.b, problem.stride_b);
}

// Fills in the arguments that a routine lacks, and clears those that it ignores.
gemmdock_call completed(gemmdock_call call) {
  check_routine(call);
  if (call.type == GEMMDOCK_FLOAT32 || call.routine == GEMMDOCK_HERK) call.alpha_imag = call.beta_imag = 0;
  if (call.routine == GEMMDOCK_GEMM) return call;
  call.batch = 1;
  call.transpose_b = GEMMDOCK_NO_TRANSPOSE;
  if (call.routine == GEMMDOCK_SYMM) call.transpose_a = GEMMDOCK_NO_TRANSPOSE;
  if (has_side(call.routine)) call.k = call.side == GEMMDOCK_LEFT ? call.m : call.n;
  if (updates_triangle(call.routine)) call.m = call.n;
  if (!has_b(call.routine)) {
    call.b = call.routine == GEMMDOCK_TRSM ? call.c : call.a;
    call.ldb = call.routine == GEMMDOCK_TRSM ? call.ldc : call.lda;
  }
  if (has_triangular_a(call.routine)) {
    call.beta = call.beta_imag = 0;
    call.device_beta = call.device_alpha;
  }
  return call;
}

Canonical canonical_shape(const gemmdock_call& call) {
  Canonical canonical;
  auto& [work, problem, operands] = canonical;
  problem.features = features_of(call);
  work = work_of(call, problem.features);
  check_shape(call, work);

  copy_arguments(call, problem, operands);
  if (call.layout == GEMMDOCK_ROW_MAJOR)
    (call.routine == GEMMDOCK_GEMM ? swap_operands : transpose_routine)(problem, operands);
  if (problem.stride_c < 0 && work != Work::kNothing) reverse_batch(problem, operands, work);
  const bool arrays = has_arrays(call);
  problem.alignment_a = arrays ? sizeof(float) : alignment_of(operands.a);
  problem.alignment_b = arrays ? sizeof(float) : alignment_of(operands.b);
  problem.alignment_c = arrays ? sizeof(float) : alignment_of(operands.c);
  return canonical;
}

Canonical checked(const gemmdock_call& call) {
  const Canonical canonical = canonical_shape(call);
  if (canonical.work != Work::kNothing) check_pointers(call, canonical.work, canonical.problem.features);
  return canonical;
}

bool is_complete(const gemmdock_call& call) {
  return is_real_gemm(call) && call.alpha_imag == 0 && call.beta_imag == 0;
}

}  // namespace

Canonical canonicalize_shape(const gemmdock_call& call) {
  return is_complete(call) ? canonical_shape(call) : canonical_shape(completed(call));
}

Canonical canonicalize(const gemmdock_call& call) {
  return is_complete(call) ? checked(call) : checked(completed(call));
}

gemmdock_problem dense_problem(int64_t m, int64_t n, int64_t k, bool transpose_a, bool transpose_b, int64_t batch) {
  // A product too large to address must reach the checks as such.
  const auto elements = [](int64_t rows, int64_t columns) { return fits(rows, columns) ? rows * columns : 0; };
  gemmdock_call call{};
  call.transpose_a = transpose_a ? GEMMDOCK_TRANSPOSE : GEMMDOCK_NO_TRANSPOSE;
  call.transpose_b = transpose_b ? GEMMDOCK_TRANSPOSE : GEMMDOCK_NO_TRANSPOSE;
  call.m = m;
  call.n = n;
  call.k = k;
  call.lda = std::max<int64_t>(1, transpose_a ? k : m);
  call.ldb = std::max<int64_t>(1, transpose_b ? n : k);
  call.ldc = std::max<int64_t>(1, m);
  call.alpha = 1;
  call.batch = batch;
  call.stride_a = elements(m, k);
  call.stride_b = elements(k, n);
  call.stride_c = elements(m, n);
  return canonicalize_shape(call).problem;
}

float* invented_address(uintptr_t region, uintptr_t alignment) {
  return reinterpret_cast<float*>((region << 44U) + alignment);
}

gemmdock_operands invented_operands(const gemmdock_problem& problem) {
  gemmdock_operands operands{};
  operands.size = sizeof(operands);
  if ((problem.features & GEMMDOCK_FEATURE_POINTER_ARRAYS) != 0) {
    operands.a_array = reinterpret_cast<const float* const*>(invented_address(1));
    operands.b_array = reinterpret_cast<const float* const*>(invented_address(2));
    operands.c_array = reinterpret_cast<float* const*>(invented_address(3));
  } else {
    operands.a = invented_address(1, problem.alignment_a);
    operands.b = invented_address(2, problem.alignment_b);
    operands.c = invented_address(3, problem.alignment_c);
  }
  if (!has_b(problem.routine)) operands.b = problem.routine == GEMMDOCK_ROUTINE_TRSM ? operands.c : operands.a;
  if ((problem.features & GEMMDOCK_FEATURE_DEVICE_SCALARS) != 0) {
    operands.device_alpha = invented_address(4);
    operands.device_beta = invented_address(4, sizeof(float));
  } else {
    operands.alpha = 1;
    operands.beta = problem.beta_is_zero != 0 ? 0 : 1;
  }
  if ((problem.features & GEMMDOCK_FEATURE_BIAS_ACTIVATION) != 0) {
    operands.bias = invented_address(5);
    operands.bias_row_stride = 1;
  }
  if ((problem.features & GEMMDOCK_FEATURE_CONDITION) != 0)
    operands.condition = reinterpret_cast<uint32_t*>(invented_address(7));
  return operands;
}

std::string to_string(const gemmdock_problem& p) {
  std::string text =
      is_real_gemm(p) ? ""
                      : fmt::format("{}{} ", p.type == GEMMDOCK_TYPE_COMPLEX64 ? 'c' : 's', kRoutineNames[p.routine]);
  text += fmt::format("{}x{}x{} {}", p.m, p.n, p.k, kTransposeNames[p.transpose_a]);
  if (p.routine == GEMMDOCK_ROUTINE_GEMM) text += kTransposeNames[p.transpose_b];
  if (has_side(p.routine)) text += fmt::format(" {}", kSideNames[p.right_side]);
  if (p.routine != GEMMDOCK_ROUTINE_GEMM) text += fmt::format(" {}", kStructureNames[p.structure]);
  if (p.unit_diagonal != 0) text += " unit";
  return p.batch > 1 ? fmt::format("{} batch {}", text, p.batch) : text;
}

}  // namespace gemmdock::core
