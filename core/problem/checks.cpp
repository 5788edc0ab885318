#include "core/problem/checks.hpp"

#include <algorithm>
#include <cstdlib>

#include "core/support/error.hpp"

namespace gemmdock::core {
namespace {

// No address space is this large, and below it sums of a few byte offsets cannot overflow.
constexpr int64_t kMaxElements = int64_t{1} << 58U;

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

// BLAS calls the one matrix that these routines read and write B.
bool is_in_place(const gemmdock_call& call) {
  return has_triangular_a(call.routine) && call.b == call.c && call.ldb == call.ldc;
}

constexpr const char* kTransposes = "GEMMDOCK_NO_TRANSPOSE, GEMMDOCK_TRANSPOSE or GEMMDOCK_CONJUGATE_TRANSPOSE";

}  // namespace

bool fits(int64_t count, int64_t step) {
  int64_t product = 0;
  return !__builtin_mul_overflow(count, step, &product) && product <= kMaxElements && product >= -kMaxElements;
}

void check_routine(const gemmdock_call& call) {
  check_choice("routine", call.routine, GEMMDOCK_TRSM, "a gemmdock_routine");
  check_choice("type", call.type, GEMMDOCK_COMPLEX64, "GEMMDOCK_FLOAT32 or GEMMDOCK_COMPLEX64");
  const char* name = kRoutineNames[call.routine];
  if (!takes_type(call.routine, call.type))
    fail(GEMMDOCK_INVALID_ARGUMENT, "type is {}, which {} does not take", kTypeNames[call.type], name);
  if (!is_real_gemm(call) && (call.bias != nullptr || call.activation != GEMMDOCK_ACTIVATION_NONE))
    fail(GEMMDOCK_INVALID_ARGUMENT, "only a real gemm takes a bias or an activation");
  if (call.routine == GEMMDOCK_GEMM) return;

  if (call.batch < 0 || call.batch > 1 || has_arrays(call))
    fail(GEMMDOCK_INVALID_ARGUMENT, "{} takes one matrix, not a batch", name);
  if (call.uplo != GEMMDOCK_LOWER && call.uplo != GEMMDOCK_UPPER)
    fail(GEMMDOCK_INVALID_ARGUMENT, "uplo is {}, but must be GEMMDOCK_LOWER or GEMMDOCK_UPPER", call.uplo);
  if (has_side(call.routine)) check_choice("side", call.side, GEMMDOCK_RIGHT, "GEMMDOCK_LEFT or GEMMDOCK_RIGHT");
  if (has_triangular_a(call.routine))
    check_choice("diag", call.diag, GEMMDOCK_UNIT, "GEMMDOCK_NON_UNIT or GEMMDOCK_UNIT");
  if (call.routine == GEMMDOCK_HERK && call.transpose_a == GEMMDOCK_TRANSPOSE)
    fail(GEMMDOCK_INVALID_ARGUMENT,
         "transpose_a is GEMMDOCK_TRANSPOSE, but for herk must be GEMMDOCK_CONJUGATE_TRANSPOSE");
}

void check_shape(const gemmdock_call& call, Work work) {
  check_choice("layout", call.layout, GEMMDOCK_ROW_MAJOR, "GEMMDOCK_COLUMN_MAJOR or GEMMDOCK_ROW_MAJOR");
  check_choice("transpose_a", call.transpose_a, GEMMDOCK_CONJUGATE_TRANSPOSE, kTransposes);
  check_choice("transpose_b", call.transpose_b, GEMMDOCK_CONJUGATE_TRANSPOSE, kTransposes);
  check_choice("memory", call.memory, GEMMDOCK_MEMORY_DEVICE, "a GEMMDOCK_MEMORY_* value");
  check_choice("activation", call.activation, GEMMDOCK_ACTIVATION_RELU_NAN_TO_ZERO, "a GEMMDOCK_ACTIVATION_* value");
  check_choice("bias_axis", call.bias_axis, GEMMDOCK_BIAS_PER_COLUMN, "a GEMMDOCK_BIAS_* value");
  if (!updates_triangle(call.routine)) check_size("m", call.m);
  check_size("n", call.n);
  check_size("k", call.k);
  check_size("batch", call.batch);

  const bool row_major = call.layout == GEMMDOCK_ROW_MAJOR;
  const bool strided = call.batch > 1 && !has_arrays(call);
  const int64_t batch = strided ? call.batch : 1;
  const Storage a =
      storage_of({"a", "lda", "stride_a", has_side(call.routine) ? call.k : call.m, call.k, call.lda, call.stride_a},
                 row_major != (call.transpose_a != GEMMDOCK_NO_TRANSPOSE));
  const bool b_is_transposed = updates_triangle(call.routine) ? call.transpose_a == GEMMDOCK_NO_TRANSPOSE
                                                              : call.transpose_b != GEMMDOCK_NO_TRANSPOSE;
  const Storage b =
      storage_of({"b", "ldb", "stride_b", has_side(call.routine) ? call.m : call.k, call.n, call.ldb, call.stride_b},
                 row_major != b_is_transposed);
  const Storage c = storage_of({is_in_place(call) ? "b" : "c", is_in_place(call) ? "ldb" : "ldc", "stride_c", call.m,
                                call.n, call.ldc, call.stride_c},
                               row_major);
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
  check_pointer(is_in_place(call) ? "b" : "c", call.c, sizeof(float), true);
  if (work != Work::kProduct) return;
  check_pointer("a", call.a, sizeof(float), true);
  check_pointer("b", call.b, sizeof(float), true);
  if (call.c == call.a || (call.c == call.b && !is_in_place(call))) {
    fail(GEMMDOCK_INVALID_ARGUMENT, "c is the same matrix as {}: a product cannot be computed in place",
         call.c == call.a ? "a" : "b");
  }
}

}  // namespace gemmdock::core
