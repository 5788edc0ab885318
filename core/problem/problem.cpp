#include "core/problem/problem.hpp"

#include <algorithm>
#include <cstdlib>
#include <limits>

#include "core/support/error.hpp"

namespace gemmdock::core {
namespace {

// No address space is this large, and below it sums of a few byte offsets cannot overflow.
constexpr int64_t kMaxElements = int64_t{1} << 58U;
constexpr uintptr_t kMaxAlignment = 256;

// A matrix as it lies in memory: `count` runs of `length` adjacent elements, `leading` apart.
struct Storage {
  const char* name;
  const char* leading_name;
  const char* stride_name;
  int64_t length, count, leading, stride;
};

Storage storage_of(Storage storage, bool runs_along_rows) {
  if (runs_along_rows) std::swap(storage.length, storage.count);
  return storage;
}

void check_choice(const char* name, int32_t value, int32_t last, const char* valid) {
  if (value < 0 || value > last) fail(GEMMDOCK_INVALID_ARGUMENT, "{} is {}, but must be {}", name, value, valid);
}

void check_size(const char* name, int64_t value) {
  if (value < 0) fail(GEMMDOCK_INVALID_ARGUMENT, "{} is {}, but must not be negative", name, value);
}

void check_leading(const Storage& storage) {
  if (const int64_t least = std::max<int64_t>(1, storage.length); storage.leading < least) {
    fail(GEMMDOCK_INVALID_ARGUMENT, "{} is {}, but must be at least {}", storage.leading_name, storage.leading, least);
  }
}

bool fits(int64_t count, int64_t step) {
  int64_t product = 0;
  return !__builtin_mul_overflow(count, step, &product) && product <= kMaxElements && product >= -kMaxElements;
}

void check_extent(const Storage& storage, int64_t batch) {
  if (!fits(storage.count, storage.leading)) {
    fail(GEMMDOCK_INVALID_ARGUMENT, "{} is too large to address: {} lines with {} = {}", storage.name, storage.count,
         storage.leading_name, storage.leading);
  }
  if (!fits(batch - 1, storage.stride)) {
    fail(GEMMDOCK_INVALID_ARGUMENT, "{} is too large to address: {} matrices with {} = {}", storage.name, batch,
         storage.stride_name, storage.stride);
  }
}

// The matrices of a batch may interleave, as attention heads do, but no two may share an element.
void check_no_overlap(const Storage& c, int64_t batch) {
  const int64_t span = (c.count - 1) * c.leading + c.length;
  const int64_t stride = std::abs(c.stride);
  if (stride >= c.length && (batch - 1) * stride + c.length <= c.leading) return;
  for (int64_t apart = 1; apart < batch && apart * stride < span; ++apart) {
    const int64_t offset = apart * stride % c.leading;
    if (offset < c.length || c.leading - offset < c.length) {
      fail(GEMMDOCK_INVALID_ARGUMENT, "stride_c is {}, which makes matrices of the batch overlap", c.stride);
    }
  }
}

void check_pointer(const char* name, const void* pointer, size_t alignment, bool required) {
  if (required && pointer == nullptr) fail(GEMMDOCK_INVALID_ARGUMENT, "{} is null", name);
  if (reinterpret_cast<uintptr_t>(pointer) % alignment != 0) {
    fail(GEMMDOCK_INVALID_ARGUMENT, "{} is not aligned to {} bytes", name, alignment);
  }
}

uint32_t alignment_of(const float* pointer) {
  const uintptr_t bits = reinterpret_cast<uintptr_t>(pointer) | kMaxAlignment;
  return static_cast<uint32_t>(bits & (~bits + 1));
}

bool has_arrays(const gemmdock_call& call) {
  return call.a_array != nullptr || call.b_array != nullptr || call.c_array != nullptr;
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
  if (call.k > 0 && !(host_scalars && call.alpha == 0)) return Work::kProduct;
  const bool unchanged = host_scalars && call.beta == 1 && (features & GEMMDOCK_FEATURE_BIAS_ACTIVATION) == 0;
  return unchanged ? Work::kNothing : Work::kScale;
}

void check_shape(const gemmdock_call& call, Work work) {
  check_choice("layout", call.layout, GEMMDOCK_ROW_MAJOR, "GEMMDOCK_COLUMN_MAJOR or GEMMDOCK_ROW_MAJOR");
  check_choice("transpose_a", call.transpose_a, GEMMDOCK_TRANSPOSE, "GEMMDOCK_NO_TRANSPOSE or GEMMDOCK_TRANSPOSE");
  check_choice("transpose_b", call.transpose_b, GEMMDOCK_TRANSPOSE, "GEMMDOCK_NO_TRANSPOSE or GEMMDOCK_TRANSPOSE");
  check_choice("memory", call.memory, GEMMDOCK_MEMORY_DEVICE, "a GEMMDOCK_MEMORY_* value");
  check_choice("activation", call.activation, GEMMDOCK_ACTIVATION_RELU_NAN_TO_ZERO, "a GEMMDOCK_ACTIVATION_* value");
  check_choice("bias_axis", call.bias_axis, GEMMDOCK_BIAS_PER_COLUMN, "a GEMMDOCK_BIAS_* value");
  check_size("m", call.m);
  check_size("n", call.n);
  check_size("k", call.k);
  check_size("batch", call.batch);

  const bool row_major = call.layout == GEMMDOCK_ROW_MAJOR;
  const bool strided = call.batch > 1 && !has_arrays(call);
  const int64_t batch = strided ? call.batch : 1;
  const Storage a = storage_of({"a", "lda", "stride_a", call.m, call.k, call.lda, call.stride_a},
                               row_major != (call.transpose_a == GEMMDOCK_TRANSPOSE));
  const Storage b = storage_of({"b", "ldb", "stride_b", call.k, call.n, call.ldb, call.stride_b},
                               row_major != (call.transpose_b == GEMMDOCK_TRANSPOSE));
  const Storage c = storage_of({"c", "ldc", "stride_c", call.m, call.n, call.ldc, call.stride_c}, row_major);
  check_leading(a);
  check_leading(b);
  check_leading(c);
  if (work == Work::kNothing) return;

  check_extent(c, batch);
  if (!fits(call.batch, call.m * call.n))
    fail(GEMMDOCK_INVALID_ARGUMENT, "batch is {}: too large to address", call.batch);
  if (strided) check_no_overlap(c, batch);
  if (call.bias != nullptr)
    check_extent({"bias", "length", "stride_bias", 1, 1, 1, call.stride_bias}, std::max<int64_t>(call.batch, 1));
  if (work == Work::kProduct) {
    check_extent(a, batch);
    check_extent(b, batch);
  }
}

void check_pointers(const gemmdock_call& call, Work work, uint32_t features) {
  const bool device_scalars = (features & GEMMDOCK_FEATURE_DEVICE_SCALARS) != 0;
  check_pointer("device_alpha", call.device_alpha, sizeof(float), device_scalars);
  check_pointer("device_beta", call.device_beta, sizeof(float), device_scalars);
  check_pointer("bias", call.bias, sizeof(float), false);
  check_pointer("recomputed_elements", call.recomputed_elements, sizeof(uint64_t), false);
  if (has_arrays(call)) {
    check_pointer("c_array", call.c_array, sizeof(float*), true);
    if (work != Work::kProduct) return;
    check_pointer("a_array", call.a_array, sizeof(float*), true);
    check_pointer("b_array", call.b_array, sizeof(float*), true);
    return;
  }
  check_pointer("c", call.c, sizeof(float), true);
  if (work != Work::kProduct) return;
  check_pointer("a", call.a, sizeof(float), true);
  check_pointer("b", call.b, sizeof(float), true);
  if (call.c == call.a || call.c == call.b) {
    fail(GEMMDOCK_INVALID_ARGUMENT, "c is the same matrix as {}: a product cannot be computed in place",
         call.c == call.a ? "a" : "b");
  }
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
  problem.transpose_a = static_cast<uint32_t>(call.transpose_a);
  problem.transpose_b = static_cast<uint32_t>(call.transpose_b);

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
    problem.beta_is_zero = call.beta == 0 ? 1 : 0;
  }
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

// Plugins never see a negative stride of C: the batch is walked from its other end.
void reverse_batch(gemmdock_problem& problem, gemmdock_operands& operands, Work work) {
  const auto reverse = [&](auto*& first, int64_t& stride) {
    if (first != nullptr) first += (problem.batch - 1) * stride;
    stride = -stride;
  };
  reverse(operands.c, problem.stride_c);
  reverse(operands.bias, operands.bias_batch_stride);
  if (work != Work::kProduct) return;
  reverse(operands.a, problem.stride_a);
  reverse(operands.b, problem.stride_b);
}

}  // namespace

Canonical canonicalize_shape(const gemmdock_call& call) {
  Canonical canonical;
  auto& [work, problem, operands] = canonical;
  problem.features = features_of(call);
  work = work_of(call, problem.features);
  check_shape(call, work);

  copy_arguments(call, problem, operands);
  if (call.layout == GEMMDOCK_ROW_MAJOR) swap_operands(problem, operands);
  if (problem.stride_c < 0 && work != Work::kNothing) reverse_batch(problem, operands, work);
  const bool arrays = has_arrays(call);
  problem.alignment_a = arrays ? sizeof(float) : alignment_of(operands.a);
  problem.alignment_b = arrays ? sizeof(float) : alignment_of(operands.b);
  problem.alignment_c = arrays ? sizeof(float) : alignment_of(operands.c);
  return canonical;
}

Canonical canonicalize(const gemmdock_call& call) {
  const Canonical canonical = canonicalize_shape(call);
  if (canonical.work != Work::kNothing) check_pointers(call, canonical.work, canonical.problem.features);
  return canonical;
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

std::string to_string(const gemmdock_problem& problem) {
  return fmt::format("{}x{}x{} {}{}{}", problem.m, problem.n, problem.k, problem.transpose_a != 0 ? 'T' : 'N',
                     problem.transpose_b != 0 ? 'T' : 'N',
                     problem.batch > 1 ? fmt::format(" batch {}", problem.batch) : "");
}

}  // namespace gemmdock::core
