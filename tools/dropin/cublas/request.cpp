#include "tools/dropin/cublas/request.hpp"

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

void read_handle(const Vendor& vendor, const Gemm& gemm, Request& request) {
  int math_mode = 0;
  int pointer_mode = 0;
  int multiprocessors = 0;
  request.object_if(vendor.math_mode == nullptr || vendor.math_mode(gemm.handle, &math_mode) != kSuccess ||
                        vendor.pointer_mode(gemm.handle, &pointer_mode) != kSuccess ||
                        vendor.stream(gemm.handle, &request.call.stream) != kSuccess,
                    kInvalidArguments);
  if (request.objection != nullptr) return;
  if (vendor.multiprocessor_target != nullptr) vendor.multiprocessor_target(gemm.handle, &multiprocessors);
  request.object_if(multiprocessors != 0, "limited to some multiprocessors");

  math_mode &= kFp32MathBits;
  if (math_mode == kTf32Math && is_tf32_turned_off()) math_mode = kDefaultMath;
  if (math_mode == kPedanticMath) request.call.accuracy = GEMMDOCK_ACCURACY_STRICT;
  if (request.call.accuracy != GEMMDOCK_ACCURACY_STRICT) {
    request.object_if(math_mode == kTf32Math, kTf32Asked);
    request.object_if(math_mode != kDefaultMath, "another math mode");
  }
  request.read_scalars(pointer_mode, gemm.alpha, gemm.beta);
}

}  // namespace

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
  call.transpose_a = transpose_a != kNoTranspose ? GEMMDOCK_TRANSPOSE : GEMMDOCK_NO_TRANSPOSE;
  call.transpose_b = transpose_b != kNoTranspose ? GEMMDOCK_TRANSPOSE : GEMMDOCK_NO_TRANSPOSE;
}

void Request::read_scalars(int pointer_mode, const void* alpha, const void* beta) {
  object_if(alpha == nullptr || beta == nullptr, kInvalidArguments);
  object_if(pointer_mode != kHostPointers && pointer_mode != kDevicePointers, "alpha is a vector");
  if (objection != nullptr) return;
  if (pointer_mode == kDevicePointers) {
    call.device_alpha = static_cast<const float*>(alpha);
    call.device_beta = static_cast<const float*>(beta);
  } else {
    call.alpha = *static_cast<const float*>(alpha);
    call.beta = *static_cast<const float*>(beta);
    object_if(call.alpha == 0, "no product");
  }
  object_if(call.m < 1 || call.n < 1 || call.k < 1 || call.batch < 1, "no product");
}

Request read_request(const Vendor& vendor, const Gemm& gemm) {
  Request request;
  gemmdock_call& call = request.call;
  call.m = gemm.m;
  call.n = gemm.n;
  call.k = gemm.k;
  call.batch = gemm.batch;
  request.read_transposes(gemm.transpose_a, gemm.transpose_b);
  request.object_if(gemm.a.type != kFloat32 || gemm.b.type != kFloat32 || gemm.c.type != kFloat32, kNotFp32);
  // Before version 11 the compute type was a data type, and cuBLAS still takes that.
  request.read_compute_type(gemm.compute_type == kFloat32 ? kCompute32 : gemm.compute_type);
  request.object_if(has_effect(gemm.algorithm), "an algorithm was named");
  request.object_if(gemm.handle == nullptr, kInvalidArguments);
  if (request.objection != nullptr) return request;

  call.lda = gemm.a.leading;
  call.ldb = gemm.b.leading;
  call.ldc = gemm.c.leading;
  call.stride_a = gemm.a.stride;
  call.stride_b = gemm.b.stride;
  call.stride_c = gemm.c.stride;
  if (gemm.pointer_arrays) {
    call.a_array = static_cast<const float* const*>(gemm.a.data);
    call.b_array = static_cast<const float* const*>(gemm.b.data);
    call.c_array = static_cast<float* const*>(gemm.c.data);
  } else {
    call.a = static_cast<const float*>(gemm.a.data);
    call.b = static_cast<const float*>(gemm.b.data);
    call.c = static_cast<float*>(const_cast<void*>(gemm.c.data));
  }
  read_handle(vendor, gemm, request);
  return request;
}

}  // namespace gemmdock::cublas
