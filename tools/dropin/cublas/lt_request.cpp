// cublasLtMatmul: D = epilogue(alpha op(A) op(B) + beta C), described by opaque attributes.
#include "tools/dropin/cublas/request.hpp"

namespace gemmdock::cublas {
namespace {

// An attribute that this version of cuBLAS lacks has its default.
template <class Value, class Getter, class Attribute>
Value attribute_of(Getter getter, void* object, Attribute attribute, Value fallback) {
  Value value{};
  size_t written = 0;
  return getter(object, attribute, &value, sizeof(value), &written) == kSuccess ? value : fallback;
}

template <class Value>
Value read(const Vendor& vendor, const Matmul& matmul, MatmulAttribute attribute, Value fallback = {}) {
  return attribute_of(vendor.matmul_attribute, matmul.description, attribute, fallback);
}

struct Layout {
  int32_t type, order, batch, batch_mode;
  int64_t rows, columns, leading, stride, plane_offset;

  bool operator==(const Layout&) const = default;
};

Layout read_layout(const Vendor& vendor, void* layout) {
  const auto get = [&](LayoutAttribute attribute, auto fallback) {
    return attribute_of(vendor.layout_attribute, layout, attribute, fallback);
  };
  const int32_t batch = get(LayoutAttribute::kBatch, int32_t{0}), type = get(LayoutAttribute::kType, int32_t{-1});
  return {type,
          get(LayoutAttribute::kOrder, int32_t{-1}),
          batch,
          get(LayoutAttribute::kBatchMode, int32_t{0}),
          get(LayoutAttribute::kRows, int64_t{0}),
          get(LayoutAttribute::kColumns, int64_t{0}),
          get(LayoutAttribute::kLeading, int64_t{0}),
          batch > 1 ? get(LayoutAttribute::kStride, int64_t{0}) : 0,
          type == kComplex64 ? get(LayoutAttribute::kPlaneOffset, int64_t{0}) : 0};
}

void read_shape(const Layout& a, const Layout& b, const Layout& d, Request& request) {
  gemmdock_call& call = request.call;
  const auto sides = [](const Layout& layout, gemmdock_transpose transpose) {
    return transpose != GEMMDOCK_NO_TRANSPOSE ? std::array{layout.columns, layout.rows}
                                              : std::array{layout.rows, layout.columns};
  };
  call.m = d.rows;
  call.n = d.columns;
  call.k = sides(a, call.transpose_a)[1];
  call.batch = d.batch;
  for (const Layout* layout : {&a, &b, &d}) {
    request.object_if((layout->order != kColumnOrder && layout->order != kRowOrder) || layout->batch_mode != 0 ||
                          layout->batch != d.batch || layout->plane_offset != 0,
                      "another layout");
  }
  request.object_if(sides(a, call.transpose_a)[0] != call.m || sides(b, call.transpose_b) != std::array{call.k, call.n},
                    kInvalidArguments);

  call.layout = d.order == kRowOrder ? GEMMDOCK_ROW_MAJOR : GEMMDOCK_COLUMN_MAJOR;
  const auto turn = [&](const Layout& layout, gemmdock_transpose& transpose) {
    if (layout.order == d.order) return;
    request.object_if(transpose == GEMMDOCK_CONJUGATE_TRANSPOSE, "another layout");
    transpose = transpose == GEMMDOCK_NO_TRANSPOSE ? GEMMDOCK_TRANSPOSE : GEMMDOCK_NO_TRANSPOSE;
  };
  turn(a, call.transpose_a);
  turn(b, call.transpose_b);
  call.lda = a.leading;
  call.ldb = b.leading;
  call.ldc = d.leading;
  call.stride_a = a.stride;
  call.stride_b = b.stride;
  call.stride_c = d.stride;
}

void read_epilogue(const Vendor& vendor, const Matmul& matmul, Request& request) {
  constexpr const char* kOther = "another epilogue";
  const auto epilogue = read<uint32_t>(vendor, matmul, MatmulAttribute::kEpilogue);
  if (epilogue == kPlainEpilogue) return;
  gemmdock_call& call = request.call;
  const uint32_t activation = epilogue & ~kBiasEpilogue;
  if (activation == kReluEpilogue) call.activation = GEMMDOCK_ACTIVATION_RELU_NAN_TO_ZERO;
  if (activation == kGeluEpilogue) call.activation = GEMMDOCK_ACTIVATION_GELU;
  request.object_if(call.activation == GEMMDOCK_ACTIVATION_NONE && epilogue != kBiasEpilogue, kOther);
  // cuBLAS has none for that order, or for that type.
  request.object_if(call.layout == GEMMDOCK_ROW_MAJOR || call.type == GEMMDOCK_COMPLEX64, kOther);
  if ((epilogue & kBiasEpilogue) == 0) return;

  call.bias = read<const float*>(vendor, matmul, MatmulAttribute::kBias);
  call.bias_axis = GEMMDOCK_BIAS_PER_ROW;
  if (call.batch > 1) call.stride_bias = read<int64_t>(vendor, matmul, MatmulAttribute::kBiasStride);
  const auto type = read<int32_t>(vendor, matmul, MatmulAttribute::kBiasType, -1);
  request.object_if(type != -1 && type != kFloat32, kNotFp32);
  request.object_if(call.bias == nullptr, kInvalidArguments);
}

bool has_other_options(const Vendor& vendor, const Matmul& matmul) {
  using enum MatmulAttribute;
  for (const MatmulAttribute pointer : {kScaleA, kScaleB, kScaleC, kScaleD, kLargestOfD}) {
    if (read<const void*>(vendor, matmul, pointer) != nullptr) return true;
  }
  return read<int32_t>(vendor, matmul, kTransposeC) != kNoTranspose ||
         read<int32_t>(vendor, matmul, kFillMode, kFullMatrix) != kFullMatrix ||
         read<int32_t>(vendor, matmul, kMultiprocessorTarget) != 0;
}

}  // namespace

Request read_request(const Vendor& vendor, const Matmul& matmul, bool want_shape) {
  Request request;
  request.object_if(vendor.matmul_attribute == nullptr || vendor.layout_attribute == nullptr ||
                        matmul.handle == nullptr || matmul.description == nullptr || matmul.a_layout == nullptr ||
                        matmul.b_layout == nullptr || matmul.c_layout == nullptr || matmul.d_layout == nullptr,
                    kInvalidArguments);
  if (request.objection != nullptr) return request;
  const int32_t type = attribute_of(vendor.layout_attribute, matmul.a_layout, LayoutAttribute::kType, int32_t{-1});
  request.read_types(type, type, type);
  request.read_compute_type(read<int32_t>(vendor, matmul, MatmulAttribute::kComputeType));
  if (request.objection != nullptr && !want_shape) return request;

  const Layout a = read_layout(vendor, matmul.a_layout), b = read_layout(vendor, matmul.b_layout),
               d = read_layout(vendor, matmul.d_layout);
  request.read_types(a.type, b.type, d.type);
  request.read_transposes(read<int32_t>(vendor, matmul, MatmulAttribute::kTransposeA),
                          read<int32_t>(vendor, matmul, MatmulAttribute::kTransposeB));
  read_shape(a, b, d, request);
  request.object_if(read<int32_t>(vendor, matmul, MatmulAttribute::kScaleType, -1) != type, kNotFp32);
  request.read_scalars(read<int32_t>(vendor, matmul, MatmulAttribute::kPointerMode), matmul.alpha, matmul.beta);
  if (request.objection != nullptr) return request;

  gemmdock_call& call = request.call;
  if (reads_output(call)) {
    request.object_if(
        matmul.c != matmul.d || (matmul.c_layout != matmul.d_layout && read_layout(vendor, matmul.c_layout) != d),
        "C differs from D");
  }
  read_epilogue(vendor, matmul, request);
  request.object_if(has_other_options(vendor, matmul), "another option");
  call.a = static_cast<const float*>(matmul.a);
  call.b = static_cast<const float*>(matmul.b);
  call.c = static_cast<float*>(matmul.d);
  call.stream = matmul.stream;
  return request;
}

}  // namespace gemmdock::cublas
