// cuBLAS's FP32 entry points. They are unversioned, so that they bind for programs built against any cuBLAS.
#include <tuple>
#include <utility>

#include "tools/dropin/cublas/serve.hpp"

namespace gemmdock::cublas {
namespace {

// Set on the way from a function that dlsym gave out to the exported one.
thread_local const Vendor* bound_vendor = nullptr;

// `Output` and `Input` are the positions of the written matrix and of C among the original arguments.
template <size_t Output, size_t Input = Output, class Call, class... Arguments>
Status intercept(Entry entry, const void* caller, const Call& call, Arguments... arguments) {
  const Route route = bound_vendor != nullptr ? Route{std::exchange(bound_vendor, nullptr)} : route_of(caller, entry);
  if (route.vendor == nullptr) return kNotInitialized;
  const auto real = reinterpret_cast<Status (*)(Arguments...)>(route.vendor->entries[entry.index]);
  if (real == nullptr) return kNotSupported;
  const auto forward = [&](void* other_output) {
    if (other_output == nullptr) return real(arguments...);
    std::tuple changed(arguments...);
    if (std::get<Input>(changed) == std::get<Output>(changed)) std::get<Input>(changed) = other_output;
    std::get<Output>(changed) = other_output;
    return std::apply(real, changed);
  };
  return serve(entry, route, call, Forward(forward));
}

// Every GEMM takes a handle, two transposes, m, n, k, alpha, A, B, beta, C, [batch], [compute type, algorithm], where a
// matrix is an address, [type], leading dimension, [stride].
constexpr unsigned kPlain = 0, kTyped = 1, kStrided = 2, kArrays = 4;

template <unsigned Form, class... Rest>
Status intercept_gemm(Entry entry, const void* caller, void* handle, int transa, int transb, auto m, auto n, auto k,
                      const void* alpha, Rest... rest) {
  constexpr size_t kTypes = (Form & kTyped) != 0, kStrides = (Form & kStrided) != 0, kBatches = Form >= kStrided;
  constexpr size_t kEach = 2 + kTypes + kStrides, kBeta = 2 * kEach, kC = kBeta + 1, kBatch = kC + kEach;
  const std::tuple all(rest...);
  const auto matrix_at = [&]<size_t First>(std::index_sequence<First>) {
    Matrix matrix{get<First>(all), get<First + 1 + kTypes>(all)};
    if constexpr (kTypes > 0) matrix.type = get<First + 1>(all);
    if constexpr (kStrides > 0) matrix.stride = get<First + kEach - 1>(all);
    return matrix;
  };
  Gemm gemm{handle,
            transa,
            transb,
            m,
            n,
            k,
            alpha,
            matrix_at(std::index_sequence<0>()),
            matrix_at(std::index_sequence<kEach>()),
            get<kBeta>(all),
            matrix_at(std::index_sequence<kC>())};
  gemm.pointer_arrays = Form & kArrays;
  if constexpr (kBatches > 0) gemm.batch = get<kBatch>(all);
  if constexpr (kBatch + kBatches < sizeof...(Rest)) {
    gemm.compute_type = get<kBatch + kBatches>(all);
    gemm.algorithm = get<kBatch + kBatches + 1>(all);
  }
  constexpr size_t kBeforeRest = 7;
  return intercept<kBeforeRest + kC>(entry, caller, gemm, handle, transa, transb, m, n, k, alpha, rest...);
}

}  // namespace

#pragma GCC visibility push(default)
extern "C" {

Status cublasSgemm_v2(void* handle, int transa, int transb, int m, int n, int k, const void* alpha, const void* a,
                      int lda, const void* b, int ldb, const void* beta, void* c, int ldc) {
  return intercept_gemm<kPlain>("cublasSgemm_v2", __builtin_return_address(0), handle, transa, transb, m, n, k, alpha,
                                a, lda, b, ldb, beta, c, ldc);
}

Status cublasSgemm_v2_64(void* handle, int transa, int transb, int64_t m, int64_t n, int64_t k, const void* alpha,
                         const void* a, int64_t lda, const void* b, int64_t ldb, const void* beta, void* c,
                         int64_t ldc) {
  return intercept_gemm<kPlain>("cublasSgemm_v2_64", __builtin_return_address(0), handle, transa, transb, m, n, k,
                                alpha, a, lda, b, ldb, beta, c, ldc);
}

Status cublasSgemmEx(void* handle, int transa, int transb, int m, int n, int k, const void* alpha, const void* a,
                     int a_type, int lda, const void* b, int b_type, int ldb, const void* beta, void* c, int c_type,
                     int ldc) {
  return intercept_gemm<kTyped>("cublasSgemmEx", __builtin_return_address(0), handle, transa, transb, m, n, k, alpha, a,
                                a_type, lda, b, b_type, ldb, beta, c, c_type, ldc);
}

Status cublasSgemmEx_64(void* handle, int transa, int transb, int64_t m, int64_t n, int64_t k, const void* alpha,
                        const void* a, int a_type, int64_t lda, const void* b, int b_type, int64_t ldb,
                        const void* beta, void* c, int c_type, int64_t ldc) {
  return intercept_gemm<kTyped>("cublasSgemmEx_64", __builtin_return_address(0), handle, transa, transb, m, n, k, alpha,
                                a, a_type, lda, b, b_type, ldb, beta, c, c_type, ldc);
}

Status cublasSgemmBatched(void* handle, int transa, int transb, int m, int n, int k, const void* alpha, const void* a,
                          int lda, const void* b, int ldb, const void* beta, void* c, int ldc, int batch) {
  return intercept_gemm<kArrays>("cublasSgemmBatched", __builtin_return_address(0), handle, transa, transb, m, n, k,
                                 alpha, a, lda, b, ldb, beta, c, ldc, batch);
}

Status cublasSgemmBatched_64(void* handle, int transa, int transb, int64_t m, int64_t n, int64_t k, const void* alpha,
                             const void* a, int64_t lda, const void* b, int64_t ldb, const void* beta, void* c,
                             int64_t ldc, int64_t batch) {
  return intercept_gemm<kArrays>("cublasSgemmBatched_64", __builtin_return_address(0), handle, transa, transb, m, n, k,
                                 alpha, a, lda, b, ldb, beta, c, ldc, batch);
}

Status cublasSgemmStridedBatched(void* handle, int transa, int transb, int m, int n, int k, const void* alpha,
                                 const void* a, int lda, int64_t stride_a, const void* b, int ldb, int64_t stride_b,
                                 const void* beta, void* c, int ldc, int64_t stride_c, int batch) {
  return intercept_gemm<kStrided>("cublasSgemmStridedBatched", __builtin_return_address(0), handle, transa, transb, m,
                                  n, k, alpha, a, lda, stride_a, b, ldb, stride_b, beta, c, ldc, stride_c, batch);
}

Status cublasSgemmStridedBatched_64(void* handle, int transa, int transb, int64_t m, int64_t n, int64_t k,
                                    const void* alpha, const void* a, int64_t lda, int64_t stride_a, const void* b,
                                    int64_t ldb, int64_t stride_b, const void* beta, void* c, int64_t ldc,
                                    int64_t stride_c, int64_t batch) {
  return intercept_gemm<kStrided>("cublasSgemmStridedBatched_64", __builtin_return_address(0), handle, transa, transb,
                                  m, n, k, alpha, a, lda, stride_a, b, ldb, stride_b, beta, c, ldc, stride_c, batch);
}

Status cublasGemmEx(void* handle, int transa, int transb, int m, int n, int k, const void* alpha, const void* a,
                    int a_type, int lda, const void* b, int b_type, int ldb, const void* beta, void* c, int c_type,
                    int ldc, int compute_type, int algorithm) {
  return intercept_gemm<kTyped>("cublasGemmEx", __builtin_return_address(0), handle, transa, transb, m, n, k, alpha, a,
                                a_type, lda, b, b_type, ldb, beta, c, c_type, ldc, compute_type, algorithm);
}

Status cublasGemmEx_64(void* handle, int transa, int transb, int64_t m, int64_t n, int64_t k, const void* alpha,
                       const void* a, int a_type, int64_t lda, const void* b, int b_type, int64_t ldb, const void* beta,
                       void* c, int c_type, int64_t ldc, int compute_type, int algorithm) {
  return intercept_gemm<kTyped>("cublasGemmEx_64", __builtin_return_address(0), handle, transa, transb, m, n, k, alpha,
                                a, a_type, lda, b, b_type, ldb, beta, c, c_type, ldc, compute_type, algorithm);
}

Status cublasGemmBatchedEx(void* handle, int transa, int transb, int m, int n, int k, const void* alpha, const void* a,
                           int a_type, int lda, const void* b, int b_type, int ldb, const void* beta, void* c,
                           int c_type, int ldc, int batch, int compute_type, int algorithm) {
  return intercept_gemm<kTyped | kArrays>("cublasGemmBatchedEx", __builtin_return_address(0), handle, transa, transb, m,
                                          n, k, alpha, a, a_type, lda, b, b_type, ldb, beta, c, c_type, ldc, batch,
                                          compute_type, algorithm);
}

Status cublasGemmBatchedEx_64(void* handle, int transa, int transb, int64_t m, int64_t n, int64_t k, const void* alpha,
                              const void* a, int a_type, int64_t lda, const void* b, int b_type, int64_t ldb,
                              const void* beta, void* c, int c_type, int64_t ldc, int64_t batch, int compute_type,
                              int algorithm) {
  return intercept_gemm<kTyped | kArrays>("cublasGemmBatchedEx_64", __builtin_return_address(0), handle, transa, transb,
                                          m, n, k, alpha, a, a_type, lda, b, b_type, ldb, beta, c, c_type, ldc, batch,
                                          compute_type, algorithm);
}

Status cublasGemmStridedBatchedEx(void* handle, int transa, int transb, int m, int n, int k, const void* alpha,
                                  const void* a, int a_type, int lda, int64_t stride_a, const void* b, int b_type,
                                  int ldb, int64_t stride_b, const void* beta, void* c, int c_type, int ldc,
                                  int64_t stride_c, int batch, int compute_type, int algorithm) {
  return intercept_gemm<kTyped | kStrided>("cublasGemmStridedBatchedEx", __builtin_return_address(0), handle, transa,
                                           transb, m, n, k, alpha, a, a_type, lda, stride_a, b, b_type, ldb, stride_b,
                                           beta, c, c_type, ldc, stride_c, batch, compute_type, algorithm);
}

Status cublasGemmStridedBatchedEx_64(void* handle, int transa, int transb, int64_t m, int64_t n, int64_t k,
                                     const void* alpha, const void* a, int a_type, int64_t lda, int64_t stride_a,
                                     const void* b, int b_type, int64_t ldb, int64_t stride_b, const void* beta,
                                     void* c, int c_type, int64_t ldc, int64_t stride_c, int64_t batch,
                                     int compute_type, int algorithm) {
  return intercept_gemm<kTyped | kStrided>("cublasGemmStridedBatchedEx_64", __builtin_return_address(0), handle, transa,
                                           transb, m, n, k, alpha, a, a_type, lda, stride_a, b, b_type, ldb, stride_b,
                                           beta, c, c_type, ldc, stride_c, batch, compute_type, algorithm);
}

Status cublasLtMatmul(void* handle, void* description, const void* alpha, const void* a, void* a_layout, const void* b,
                      void* b_layout, const void* beta, const void* c, void* c_layout, void* d, void* d_layout,
                      const void* algorithm, void* workspace, size_t workspace_bytes, void* stream) {
  const Matmul matmul{handle, description, alpha, a, a_layout, b, b_layout, beta, c, c_layout, d, d_layout, stream};
  return intercept<10, 8>("cublasLtMatmul", __builtin_return_address(0), matmul, handle, description, alpha, a,
                          a_layout, b, b_layout, beta, c, c_layout, d, d_layout, algorithm, workspace, workspace_bytes,
                          stream);
}

}  // extern "C"
#pragma GCC visibility pop

namespace {

template <size_t VendorIndex, auto Exported, class... Arguments>
Status call_bound(Arguments... arguments) {
  bound_vendor = vendor_at(VendorIndex);
  return Exported(arguments...);
}

constexpr size_t kMostBoundVendors = 6;  // cuBLAS and cuBLASLt, in three versions.

template <auto Exported, size_t... Indices>
void* bind(size_t vendor_index, std::index_sequence<Indices...> /*all*/) {
  const std::array<decltype(Exported), sizeof...(Indices)> functions{call_bound<Indices, Exported>...};
  return reinterpret_cast<void*>(functions[vendor_index]);
}

template <auto... Exported>
void* bind_entry(size_t vendor_index, size_t entry) {
  static_assert(sizeof...(Exported) == kEntryNames.size());
  return std::array{bind<Exported>(vendor_index, std::make_index_sequence<kMostBoundVendors>())...}[entry];
}

}  // namespace

void* entry_bound_to(size_t vendor_index, size_t entry) noexcept {
  if (vendor_index >= kMostBoundVendors) return nullptr;
  // In the order of kEntryNames.
  return bind_entry<cublasLtMatmul, cublasSgemm_v2, cublasSgemm_v2_64, cublasSgemmEx, cublasSgemmEx_64,
                    cublasSgemmBatched, cublasSgemmBatched_64, cublasSgemmStridedBatched, cublasSgemmStridedBatched_64,
                    cublasGemmEx, cublasGemmEx_64, cublasGemmBatchedEx, cublasGemmBatchedEx_64,
                    cublasGemmStridedBatchedEx, cublasGemmStridedBatchedEx_64>(vendor_index, entry);
}

}  // namespace gemmdock::cublas
