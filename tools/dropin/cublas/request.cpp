#include "tools/dropin/cublas/request.hpp"

#include <algorithm>

#include "tools/dropin/common/switches.hpp"
#include "tools/dropin/cublas/backend.hpp"

namespace gemmdock::cublas {
namespace {

// This setting overrides the program's, so that its calls for TF32 are plain FP32 ones.
bool is_tf32_turned_off() {
  static const bool is_off = dropin::is_set_to("NVIDIA_TF32_OVERRIDE", "0");
  return is_off;
}

// From Ampere on, cuBLAS checks an algorithm's number and then ignores it.
bool has_effect(int algorithm) {
  if (algorithm == kDefaultAlgorithm || algorithm == kDefaultTensorAlgorithm) return false;
  const bool is_numbered = (algorithm >= 0 && algorithm <= kLastAlgorithm) ||
                           (algorithm > kDefaultTensorAlgorithm && algorithm <= kLastTensorAlgorithm);
  return !is_numbered || current_compute_capability() < 80;
}

void read_handle(const Vendor& vendor, const Arguments& given, Request& request) {
  int math_mode = 0;
  int pointer_mode = 0;
  int multiprocessors = 0;
  request.object_if(vendor.math_mode == nullptr || vendor.math_mode(given.handle, &math_mode) != kSuccess ||
                        vendor.pointer_mode(given.handle, &pointer_mode) != kSuccess ||
                        vendor.stream(given.handle, &request.call.stream) != kSuccess,
                    kInvalidArguments);
  if (request.objection != nullptr) return;
  if (vendor.multiprocessor_target != nullptr) vendor.multiprocessor_target(given.handle, &multiprocessors);
  request.object_if(multiprocessors != 0, "limited to some multiprocessors");

  math_mode &= kFp32MathBits;
  if (math_mode == kTf32Math && is_tf32_turned_off()) math_mode = kDefaultMath;
  if (math_mode == kPedanticMath) request.call.accuracy = GEMMDOCK_ACCURACY_STRICT;
  if (request.call.accuracy != GEMMDOCK_ACCURACY_STRICT) {
    request.object_if(math_mode == kTf32Math, kTf32Asked);
    request.object_if(math_mode != kDefaultMath, "another math mode");
  }
  request.read_scalars(pointer_mode, given.alpha, core::has_triangular_a(given.routine) ? given.alpha : given.beta);
}

// cuBLAS numbers the sides and diagonals as gemmdock does.
void read_routine(const Arguments& given, Request& request) {
  gemmdock_call& call = request.call;
  call.routine = given.routine;
  if (given.routine == GEMMDOCK_GEMM) return;
  for (const int choice : {given.uplo, given.side, given.diag})
    request.object_if(choice != 0 && choice != 1, kInvalidArguments);
  call.uplo = given.uplo == kUpperTriangle ? GEMMDOCK_UPPER : GEMMDOCK_LOWER;
  call.side = given.side == GEMMDOCK_RIGHT ? GEMMDOCK_RIGHT : GEMMDOCK_LEFT;
  call.diag = given.diag == GEMMDOCK_UNIT ? GEMMDOCK_UNIT : GEMMDOCK_NON_UNIT;
  if (core::updates_triangle(call.routine)) call.m = call.n;
  if (core::has_side(call.routine)) call.k = call.side == GEMMDOCK_LEFT ? call.m : call.n;
}

}  // namespace

void Request::read_types(int a_type, int b_type, int c_type) {
  const bool are_alike = a_type == c_type && b_type == c_type;
  if (are_alike && c_type == kComplex64) call.type = GEMMDOCK_COMPLEX64;
  object_if(!are_alike || (c_type != kFloat32 && c_type != kComplex64), kNotFp32);
}

void Request::read_compute_type(int compute_type) {
  if (compute_type == kCompute32FastTf32 && is_tf32_turned_off()) compute_type = kCompute32;
  object_if(compute_type == kCompute32FastTf32, kTf32Asked);
  object_if(compute_type != kCompute32 && compute_type != kCompute32Pedantic, kNotFp32);
  if (compute_type == kCompute32Pedantic) call.accuracy = GEMMDOCK_ACCURACY_STRICT;
}

void Request::read_transposes(int transpose_a, int transpose_b) {
  for (const int transpose : {transpose_a, transpose_b}) {
    object_if(transpose < kNoTranspose || transpose > kConjugateTranspose, kInvalidArguments);
  }
  const int last = call.type == GEMMDOCK_COMPLEX64 ? GEMMDOCK_CONJUGATE_TRANSPOSE : GEMMDOCK_TRANSPOSE;
  call.transpose_a = std::clamp(transpose_a, kNoTranspose, last);
  call.transpose_b = std::clamp(transpose_b, kNoTranspose, last);
}

void Request::read_scalars(int pointer_mode, const void* alpha, const void* beta) {
  object_if(alpha == nullptr || beta == nullptr, kInvalidArguments);
  object_if(pointer_mode != kHostPointers && pointer_mode != kDevicePointers, "alpha is a vector");
  if (objection != nullptr) return;
  const auto *alpha_parts = static_cast<const float*>(alpha), *beta_parts = static_cast<const float*>(beta);
  const bool has_beta = !core::has_triangular_a(call.routine);
  const bool are_complex = call.type == GEMMDOCK_COMPLEX64 && call.routine != GEMMDOCK_HERK;
  if (pointer_mode == kDevicePointers) {
    call.device_alpha = alpha_parts;
    if (has_beta) call.device_beta = beta_parts;
  } else {
    call.alpha = alpha_parts[0];
    if (has_beta) call.beta = beta_parts[0];
    if (are_complex) call.alpha_imag = alpha_parts[1];
    if (are_complex && has_beta) call.beta_imag = beta_parts[1];
    object_if(call.alpha == 0 && call.alpha_imag == 0, "no product");
  }
  object_if(call.m < 1 || call.n < 1 || call.k < 1 || call.batch < 1, "no product");
}

Request read_request(const Vendor& vendor, const Arguments& given) {
  Request request;
  gemmdock_call& call = request.call;
  call.m = given.m;
  call.n = given.n;
  call.k = given.k;
  call.batch = given.array_length.value_or(given.batch);
  request.object_if(given.type != kAnyType && given.c_type != given.type, kNotFp32);
  request.read_types(given.a_type, given.b_type, given.c_type);
  request.read_transposes(given.transa, given.transb);
  read_routine(given, request);
  // Before version 11 the compute type was a data type, and cuBLAS still takes that.
  request.read_compute_type(given.compute_type == given.c_type ? kCompute32 : given.compute_type);
  request.object_if(has_effect(given.algorithm), "an algorithm was named");
  request.object_if(given.handle == nullptr, kInvalidArguments);
  if (request.objection != nullptr) return request;

  call.lda = given.lda;
  call.ldb = given.ldb;
  call.ldc = given.ldc;
  call.stride_a = given.stride_a;
  call.stride_b = given.stride_b;
  call.stride_c = given.stride_c;
  if (given.array_length) {
    call.a_array = static_cast<const float* const*>(given.a);
    call.b_array = static_cast<const float* const*>(given.b);
    call.c_array = static_cast<float* const*>(given.c);
  } else {
    call.a = static_cast<const float*>(given.a);
    call.b = static_cast<const float*>(given.b);
    call.c = static_cast<float*>(given.c);
  }
  read_handle(vendor, given, request);
  return request;
}

}  // namespace gemmdock::cublas
