// Holds the cuBLAS plugin's and the drop-in's declarations to cuBLAS's headers.
#if __has_include(<cublasLt.h>)
#include <cublasLt.h>
#endif

#if CUBLAS_VER_MAJOR >= 12
#include "plugins/cublas/cublas.cpp"
#include "tests/toolkit/same_abi.hpp"
#include "tools/dropin/cublas/request.hpp"

namespace gemmdock::cublas {
namespace {

using testing::same;

// Three functions also have a C++ overload. The C function is the one like its 64-bit form.
template <class... Arguments>
auto narrowed(cublasStatus_t (*)(Arguments...))
    -> cublasStatus_t (*)(std::conditional_t<std::is_same_v<Arguments, int64_t>, int, Arguments>...);

#define CHECK(ours, theirs) static_assert(testing::same_abi<decltype(ours), decltype(&(theirs))>())
#define TYPE_OF(type, name) type
#define CHECK_ENTRY(name, form, ...)                                                                             \
  static_assert(                                                                                                 \
      testing::same_abi<Status(GEMMDOCK_FORM_##form(TYPE_OF, int)), std::remove_reference_t<decltype(name)>>()); \
  static_assert(testing::same_abi<Status(GEMMDOCK_FORM_##form(TYPE_OF, int64_t)), decltype(name##_64)>());
#define C_FUNCTION(name) *static_cast<decltype(narrowed(name##_64))>(name)
#define cublasGemmEx C_FUNCTION(cublasGemmEx)
#define cublasGemmBatchedEx C_FUNCTION(cublasGemmBatchedEx)
#define cublasGemmStridedBatchedEx C_FUNCTION(cublasGemmStridedBatchedEx)

GEMMDOCK_CUBLAS_ENTRIES(CHECK_ENTRY)
static_assert(testing::same_abi<LtMatmul, decltype(cublasLtMatmul)>());

CHECK(Vendor::stream, cublasGetStream_v2);
CHECK(Vendor::pointer_mode, cublasGetPointerMode_v2);
CHECK(Vendor::math_mode, cublasGetMathMode);
CHECK(Vendor::multiprocessor_target, cublasGetSmCountTarget);
CHECK(Vendor::matmul_attribute, cublasLtMatmulDescGetAttribute);
CHECK(Vendor::layout_attribute, cublasLtMatrixLayoutGetAttribute);

CHECK(plugin::Library::create, cublasCreate_v2);
CHECK(plugin::Library::destroy, cublasDestroy_v2);
CHECK(plugin::Library::set_stream, cublasSetStream_v2);
CHECK(plugin::Library::set_workspace, cublasSetWorkspace_v2);
CHECK(plugin::Library::set_math_mode, cublasSetMathMode);
CHECK(plugin::Library::set_pointer_mode, cublasSetPointerMode_v2);
CHECK(plugin::Library::status_name, cublasGetStatusName);
CHECK(+plugin::Routines().gemm[0], cublasSgemm_v2_64);
CHECK(+plugin::Routines().gemm_strided[0], cublasSgemmStridedBatched_64);
CHECK(+plugin::Routines().gemm_arrays[0], cublasSgemmBatched_64);
CHECK(+plugin::Routines().rank_k[0], cublasSsyrk_v2_64);
CHECK(+plugin::Routines().trsm[0], cublasStrsm_v2_64);
CHECK(plugin::Routines::syrkx, cublasSsyrkx_64);
CHECK(plugin::Routines::syr2k, cublasSsyr2k_v2_64);
CHECK(plugin::Routines::symm, cublasSsymm_v2_64);
CHECK(plugin::Routines::trmm, cublasStrmm_v2_64);

static_assert(same(kSuccess, CUBLAS_STATUS_SUCCESS));
static_assert(same(kNotInitialized, CUBLAS_STATUS_NOT_INITIALIZED));
static_assert(same(kExecutionFailed, CUBLAS_STATUS_EXECUTION_FAILED));
static_assert(same(kNotSupported, CUBLAS_STATUS_NOT_SUPPORTED));
static_assert(same(kNoTranspose, CUBLAS_OP_N));
static_assert(same(kConjugateTranspose, CUBLAS_OP_C));
static_assert(same(kCompute32, CUBLAS_COMPUTE_32F));
static_assert(same(kCompute32Pedantic, CUBLAS_COMPUTE_32F_PEDANTIC));
static_assert(same(kCompute32FastTf32, CUBLAS_COMPUTE_32F_FAST_TF32));
static_assert(same(kDefaultAlgorithm, CUBLAS_GEMM_DEFAULT));
static_assert(same(kLastAlgorithm, CUBLAS_GEMM_ALGO23));
static_assert(same(kDefaultTensorAlgorithm, CUBLAS_GEMM_DEFAULT_TENSOR_OP));
static_assert(same(kLastTensorAlgorithm, CUBLAS_GEMM_ALGO15_TENSOR_OP));
static_assert(same(kDefaultMath, CUBLAS_DEFAULT_MATH));
static_assert(same(kPedanticMath, CUBLAS_PEDANTIC_MATH));
static_assert(same(kTf32Math, CUBLAS_TF32_TENSOR_OP_MATH));
static_assert(same(plugin::kDefaultMath, CUBLAS_DEFAULT_MATH));
static_assert(same(plugin::kPedanticMath, CUBLAS_PEDANTIC_MATH));
static_assert(same(plugin::kTf32Math, CUBLAS_TF32_TENSOR_OP_MATH));
static_assert(same(kHostPointers, CUBLAS_POINTER_MODE_HOST));
static_assert(same(kDevicePointers, CUBLAS_POINTER_MODE_DEVICE));
static_assert(same(kFullMatrix, CUBLAS_FILL_MODE_FULL));
static_assert(same(kFloat32, CUDA_R_32F));
static_assert(same(kComplex64, CUDA_C_32F));
static_assert(same(kLowerTriangle, CUBLAS_FILL_MODE_LOWER));
static_assert(same(kUpperTriangle, CUBLAS_FILL_MODE_UPPER));
static_assert(same(GEMMDOCK_RIGHT, CUBLAS_SIDE_RIGHT));
static_assert(same(GEMMDOCK_UNIT, CUBLAS_DIAG_UNIT));
static_assert(same(GEMMDOCK_CONJUGATE_TRANSPOSE, CUBLAS_OP_C));
static_assert(same(LayoutAttribute::kPlaneOffset, CUBLASLT_MATRIX_LAYOUT_PLANE_OFFSET));
static_assert(same(kPlainEpilogue, CUBLASLT_EPILOGUE_DEFAULT));
static_assert(same(kReluEpilogue, CUBLASLT_EPILOGUE_RELU));
static_assert(same(kBiasEpilogue, CUBLASLT_EPILOGUE_BIAS));
static_assert(same(kGeluEpilogue, CUBLASLT_EPILOGUE_GELU));
static_assert(same(kColumnOrder, CUBLASLT_ORDER_COL));
static_assert(same(kRowOrder, CUBLASLT_ORDER_ROW));
static_assert(same(MatmulAttribute::kComputeType, CUBLASLT_MATMUL_DESC_COMPUTE_TYPE));
static_assert(same(MatmulAttribute::kScaleType, CUBLASLT_MATMUL_DESC_SCALE_TYPE));
static_assert(same(MatmulAttribute::kPointerMode, CUBLASLT_MATMUL_DESC_POINTER_MODE));
static_assert(same(MatmulAttribute::kTransposeA, CUBLASLT_MATMUL_DESC_TRANSA));
static_assert(same(MatmulAttribute::kTransposeB, CUBLASLT_MATMUL_DESC_TRANSB));
static_assert(same(MatmulAttribute::kTransposeC, CUBLASLT_MATMUL_DESC_TRANSC));
static_assert(same(MatmulAttribute::kFillMode, CUBLASLT_MATMUL_DESC_FILL_MODE));
static_assert(same(MatmulAttribute::kEpilogue, CUBLASLT_MATMUL_DESC_EPILOGUE));
static_assert(same(MatmulAttribute::kBias, CUBLASLT_MATMUL_DESC_BIAS_POINTER));
static_assert(same(MatmulAttribute::kBiasStride, CUBLASLT_MATMUL_DESC_BIAS_BATCH_STRIDE));
static_assert(same(MatmulAttribute::kMultiprocessorTarget, CUBLASLT_MATMUL_DESC_SM_COUNT_TARGET));
static_assert(same(MatmulAttribute::kScaleA, CUBLASLT_MATMUL_DESC_A_SCALE_POINTER));
static_assert(same(MatmulAttribute::kScaleB, CUBLASLT_MATMUL_DESC_B_SCALE_POINTER));
static_assert(same(MatmulAttribute::kScaleC, CUBLASLT_MATMUL_DESC_C_SCALE_POINTER));
static_assert(same(MatmulAttribute::kScaleD, CUBLASLT_MATMUL_DESC_D_SCALE_POINTER));
static_assert(same(MatmulAttribute::kLargestOfD, CUBLASLT_MATMUL_DESC_AMAX_D_POINTER));
static_assert(same(MatmulAttribute::kBiasType, CUBLASLT_MATMUL_DESC_BIAS_DATA_TYPE));
static_assert(same(LayoutAttribute::kType, CUBLASLT_MATRIX_LAYOUT_TYPE));
static_assert(same(LayoutAttribute::kOrder, CUBLASLT_MATRIX_LAYOUT_ORDER));
static_assert(same(LayoutAttribute::kRows, CUBLASLT_MATRIX_LAYOUT_ROWS));
static_assert(same(LayoutAttribute::kColumns, CUBLASLT_MATRIX_LAYOUT_COLS));
static_assert(same(LayoutAttribute::kLeading, CUBLASLT_MATRIX_LAYOUT_LD));
static_assert(same(LayoutAttribute::kBatch, CUBLASLT_MATRIX_LAYOUT_BATCH_COUNT));
static_assert(same(LayoutAttribute::kStride, CUBLASLT_MATRIX_LAYOUT_STRIDED_BATCH_OFFSET));

}  // namespace
}  // namespace gemmdock::cublas
#endif
