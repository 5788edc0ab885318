// Every entry point, called through cuBLAS's own headers with the real library behind the drop-in.
#include <cublasLt.h>
#include <cublas_v2.h>

#include <cstdio>
#include <cstdlib>

#include "tests/gpu/gpu_fixture.hpp"
#include "tools/dropin/cublas/cublas_abi.hpp"

namespace gemmdock::testing {
namespace {

static_assert(cublas::kNotInitialized == CUBLAS_STATUS_NOT_INITIALIZED &&
              cublas::kExecutionFailed == CUBLAS_STATUS_EXECUTION_FAILED &&
              cublas::kNotSupported == CUBLAS_STATUS_NOT_SUPPORTED &&
              cublas::kCompute32Pedantic == CUBLAS_COMPUTE_32F_PEDANTIC &&
              cublas::kCompute32FastTf32 == CUBLAS_COMPUTE_32F_FAST_TF32 &&
              cublas::kPedanticMath == CUBLAS_PEDANTIC_MATH && cublas::kTf32Math == CUBLAS_TF32_TENSOR_OP_MATH &&
              cublas::kLastAlgorithm == CUBLAS_GEMM_ALGO23 &&
              cublas::kLastTensorAlgorithm == CUBLAS_GEMM_ALGO15_TENSOR_OP &&
              cublas::kDefaultTensorAlgorithm == CUBLAS_GEMM_DEFAULT_TENSOR_OP);

// Who served a call is told by the drop-in's log, which is written at exit: so each test runs in a child process.
class DropIn : public Gpu {
 protected:
  void SetUp() override {
    setenv("GEMMDOCK_PLUGIN", "small", 1);
    setenv("GEMMDOCK_LOG", "stderr", 1);
    GTEST_FLAG_SET(death_test_style, "threadsafe");
    Gpu::SetUp();
  }
};

// Returns what went wrong.
std::string call_every_gemm() {
  cublasHandle_t handle = nullptr;
  cublasCreate(&handle);
  const Stream stream = make_stream();
  cublasSetStream(handle, stream.get());
  const DeviceProduct product(
      {.m = 33, .n = 17, .k = 9, .batch = 2, .transpose_a = true, .alpha = 2, .beta = -1, .padding = 3});
  const gemmdock_call& x = product.call;
  const Buffer<const float*> a(std::vector{x.a, x.a + x.stride_a});
  const Buffer<const float*> b(std::vector{x.b, x.b + x.stride_b});
  const Buffer<float*> c(std::vector{x.c, x.c + x.stride_c});
  constexpr cudaDataType kFloat = CUDA_R_32F;

  std::string faults;
  const auto test = [&](const char* name, const auto& call) {
    product.restore();
    cuda_check(cudaDeviceSynchronize());
    if (call(x.lda) != CUBLAS_STATUS_SUCCESS || !product.mismatch().empty())
      faults += std::string(name) + " is wrong\n";
    if (call(1) != CUBLAS_STATUS_INVALID_VALUE) faults += std::string(name) + " took a bad lda\n";
  };
  const auto begin = [&](auto function, auto... rest) {
    return function(handle, CUBLAS_OP_C, CUBLAS_OP_N, x.m, x.n, x.k, &x.alpha, rest...);
  };
  const auto in_turn = [&](const auto& one) {
    one(x.a, x.b, x.c);
    return one(x.a + x.stride_a, x.b + x.stride_b, x.c + x.stride_c);
  };
  const auto test_all = [&](auto sgemm, auto sgemm_ex, auto gemm_ex, auto arrays, auto arrays_ex, auto strided,
                            auto strided_ex) {
    using Input = const float*;
    test("Sgemm", [&](int64_t lda) {
      return in_turn([&](Input p, Input q, float* r) { return begin(sgemm, p, lda, q, x.ldb, &x.beta, r, x.ldc); });
    });
    test("SgemmEx", [&](int64_t lda) {
      return in_turn([&](Input p, Input q, float* r) {
        return begin(sgemm_ex, p, kFloat, lda, q, kFloat, x.ldb, &x.beta, r, kFloat, x.ldc);
      });
    });
    test("GemmEx", [&](int64_t lda) {
      return in_turn([&](Input p, Input q, float* r) {
        return begin(gemm_ex, p, kFloat, lda, q, kFloat, x.ldb, &x.beta, r, kFloat, x.ldc, CUBLAS_COMPUTE_32F,
                     CUBLAS_GEMM_DEFAULT);
      });
    });
    test("SgemmBatched",
         [&](int64_t lda) { return begin(arrays, a.get(), lda, b.get(), x.ldb, &x.beta, c.get(), x.ldc, 2); });
    test("GemmBatchedEx", [&](int64_t lda) {
      return begin(arrays_ex, reinterpret_cast<const void* const*>(a.get()), kFloat, lda,
                   reinterpret_cast<const void* const*>(b.get()), kFloat, x.ldb, &x.beta,
                   reinterpret_cast<void* const*>(c.get()), kFloat, x.ldc, 2, CUBLAS_COMPUTE_32F, CUBLAS_GEMM_DEFAULT);
    });
    test("SgemmStridedBatched", [&](int64_t lda) {
      return begin(strided, x.a, lda, x.stride_a, x.b, x.ldb, x.stride_b, &x.beta, x.c, x.ldc, x.stride_c, 2);
    });
    test("GemmStridedBatchedEx", [&](int64_t lda) {
      return begin(strided_ex, x.a, kFloat, lda, x.stride_a, x.b, kFloat, x.ldb, x.stride_b, &x.beta, x.c, kFloat,
                   x.ldc, x.stride_c, 2, CUBLAS_COMPUTE_32F, CUBLAS_GEMM_DEFAULT);
    });
  };
  // The header overloads the 32-bit Ex functions, which only a call can choose between.
  test_all(
      cublasSgemm_v2, cublasSgemmEx, [](auto... all) { return cublasGemmEx(all...); }, cublasSgemmBatched,
      [](auto... all) { return cublasGemmBatchedEx(all...); }, cublasSgemmStridedBatched,
      [](auto... all) { return cublasGemmStridedBatchedEx(all...); });
  test_all(cublasSgemm_v2_64, cublasSgemmEx_64, cublasGemmEx_64, cublasSgemmBatched_64, cublasGemmBatchedEx_64,
           cublasSgemmStridedBatched_64, cublasGemmStridedBatchedEx_64);
  return faults;
}

std::string call_matmul(const Recipe& recipe, cublasLtEpilogue_t epilogue) {
  const DeviceProduct product(recipe);
  const gemmdock_call& x = product.call;
  const auto layout = [&](int64_t rows, int64_t columns, int64_t leading, int64_t stride) {
    cublasLtMatrixLayoutOpaque_t value{};
    const auto batch = static_cast<int32_t>(x.batch);
    const int32_t order = x.layout == GEMMDOCK_ROW_MAJOR ? CUBLASLT_ORDER_ROW : CUBLASLT_ORDER_COL;
    cublasLtMatrixLayoutInit(&value, CUDA_R_32F, rows, columns, leading);
    cublasLtMatrixLayoutSetAttribute(&value, CUBLASLT_MATRIX_LAYOUT_ORDER, &order, sizeof(order));
    cublasLtMatrixLayoutSetAttribute(&value, CUBLASLT_MATRIX_LAYOUT_BATCH_COUNT, &batch, sizeof(batch));
    cublasLtMatrixLayoutSetAttribute(&value, CUBLASLT_MATRIX_LAYOUT_STRIDED_BATCH_OFFSET, &stride, sizeof(stride));
    return value;
  };
  auto a = layout(x.m, x.k, x.lda, x.stride_a);
  auto b = layout(x.n, x.k, x.ldb, x.stride_b);
  auto c = layout(x.m, x.n, x.ldc, x.stride_c);
  cublasLtMatmulDescOpaque_t description{};
  cublasLtMatmulDescInit(&description, CUBLAS_COMPUTE_32F, CUDA_R_32F);
  const auto set = [&](cublasLtMatmulDescAttributes_t attribute, auto value) {
    cublasLtMatmulDescSetAttribute(&description, attribute, &value, sizeof(value));
  };
  set(CUBLASLT_MATMUL_DESC_TRANSB, CUBLAS_OP_T);
  set(CUBLASLT_MATMUL_DESC_EPILOGUE, epilogue);
  set(CUBLASLT_MATMUL_DESC_BIAS_POINTER, x.bias);
  set(CUBLASLT_MATMUL_DESC_BIAS_BATCH_STRIDE, x.stride_bias);
  cublasLtHandle_t handle = nullptr;
  cublasLtCreate(&handle);
  cublasLtMatmul(handle, &description, &x.alpha, x.a, &a, x.b, &b, &x.beta, x.c, &c, x.c, &c, nullptr, nullptr, 0,
                 nullptr);
  return product.mismatch();
}

[[noreturn]] void exit_with(const std::string& faults) {
  std::fputs(faults.c_str(), stderr);
  std::exit(faults.empty() ? 0 : 1);
}

TEST_F(DropIn, EveryGemmIsServedAndABadArgumentGetsCublassStatus) {
  std::vector<::testing::Matcher<const std::string&>> served;
  for (const std::string name : {"Sgemm_v2", "SgemmEx", "GemmEx", "SgemmBatched", "GemmBatchedEx",
                                 "SgemmStridedBatched", "GemmStridedBatchedEx"}) {
    for (const char* suffix : {"", "_64"}) served.push_back(::testing::HasSubstr("cublas" + name + suffix + ",small/"));
  }
  EXPECT_EXIT(exit_with(call_every_gemm()), ::testing::ExitedWithCode(0), ::testing::AllOfArray(served));
}

TEST_F(DropIn, MatmulIsServedWithEachEpilogueAndOrder) {
  const auto call_all = [] {
    Recipe recipe{.m = 32,
                  .n = 16,
                  .k = 8,
                  .batch = 2,
                  .layout = GEMMDOCK_ROW_MAJOR,
                  .transpose_b = true,
                  .alpha = 0.25,
                  .beta = 1,
                  .padding = 4};
    std::string faults = call_matmul(recipe, CUBLASLT_EPILOGUE_DEFAULT);
    recipe.layout = GEMMDOCK_COLUMN_MAJOR;
    recipe.bias = true;
    faults += call_matmul(recipe, CUBLASLT_EPILOGUE_BIAS);
    recipe.activation = GEMMDOCK_ACTIVATION_RELU_NAN_TO_ZERO;
    recipe.nan_in_a = true;
    faults += call_matmul(recipe, CUBLASLT_EPILOGUE_RELU_BIAS);
    recipe.activation = GEMMDOCK_ACTIVATION_GELU;
    return faults + call_matmul(recipe, CUBLASLT_EPILOGUE_GELU_BIAS);
  };
  using ::testing::HasSubstr;
  EXPECT_EXIT(exit_with(call_all()), ::testing::ExitedWithCode(0),
              ::testing::AllOf(HasSubstr("T,N,16,32,8,2,1,cublasLtMatmul,small/"),
                               HasSubstr("N,T,32,16,8,2,3,cublasLtMatmul,small/")));
}

}  // namespace
}  // namespace gemmdock::testing
