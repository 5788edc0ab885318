// A header-only C++ wrapper over gemmdock.h: an owning handle, matrix views, and exceptions in place of statuses.
//
//   gemmdock::multiply(gemmdock::row_major(a, m, k), gemmdock::row_major(b, k, n), gemmdock::row_major(c, m, n));
#pragma once

#include <gemmdock/gemmdock.h>

#include <memory>
#include <stdexcept>
#include <string>
#include <type_traits>
#include <vector>

namespace gemmdock {

class Error : public std::runtime_error {
 public:
  Error(gemmdock_status status, const std::string& message) : std::runtime_error(message), status_(status) {}
  [[nodiscard]] gemmdock_status status() const noexcept { return status_; }

 private:
  gemmdock_status status_;
};

inline void check(gemmdock_status status) {
  if (status != GEMMDOCK_SUCCESS) throw Error(status, gemmdock_last_error());
}

// A view of a matrix in host or device memory.
template <class Element>
struct Matrix {
  Element* data;
  int64_t rows, columns;
  int64_t leading;
  gemmdock_layout layout;

  [[nodiscard]] Matrix transposed() const {
    return {data, columns, rows, leading, layout == GEMMDOCK_ROW_MAJOR ? GEMMDOCK_COLUMN_MAJOR : GEMMDOCK_ROW_MAJOR};
  }

  template <class Const, class = std::enable_if_t<std::is_same_v<Const, const Element>>>
  operator Matrix<Const>() const {
    return {data, rows, columns, leading, layout};
  }
};

// A leading dimension of 0 means that there is no padding.
template <class Element>
Matrix<Element> column_major(Element* data, int64_t rows, int64_t columns, int64_t leading = 0) {
  const int64_t tight = rows > 1 ? rows : 1;
  return {data, rows, columns, leading != 0 ? leading : tight, GEMMDOCK_COLUMN_MAJOR};
}

template <class Element>
Matrix<Element> row_major(Element* data, int64_t rows, int64_t columns, int64_t leading = 0) {
  return column_major(data, columns, rows, leading).transposed();
}

// The call for C = alpha A B + beta C, whose other fields can then be set. The three layouts may differ.
inline gemmdock_call make_call(Matrix<const float> a, Matrix<const float> b, Matrix<float> c, float alpha = 1,
                               float beta = 0) {
  if (a.columns != b.rows || a.rows != c.rows || b.columns != c.columns) {
    const auto shape = [](auto matrix) { return std::to_string(matrix.rows) + "x" + std::to_string(matrix.columns); };
    throw Error(GEMMDOCK_INVALID_ARGUMENT,
                "the shapes do not agree: a is " + shape(a) + ", b is " + shape(b) + " and c is " + shape(c));
  }
  gemmdock_call call{};
  call.size = sizeof(call);
  call.layout = c.layout;
  call.transpose_a = a.layout == c.layout ? GEMMDOCK_NO_TRANSPOSE : GEMMDOCK_TRANSPOSE;
  call.transpose_b = b.layout == c.layout ? GEMMDOCK_NO_TRANSPOSE : GEMMDOCK_TRANSPOSE;
  call.m = c.rows;
  call.n = c.columns;
  call.k = a.columns;
  call.a = a.data;
  call.b = b.data;
  call.c = c.data;
  call.lda = a.leading;
  call.ldb = b.leading;
  call.ldc = c.leading;
  call.alpha = alpha;
  call.beta = beta;
  return call;
}

class Handle {
 public:
  // Stands for the default handle.
  Handle() = default;

  // Sets the options' size itself.
  explicit Handle(gemmdock_options options) {
    options.size = sizeof(options);
    gemmdock_handle handle = nullptr;
    check(gemmdock_create(&options, &handle));
    handle_.reset(handle);
  }

  [[nodiscard]] gemmdock_handle get() const noexcept { return handle_.get(); }

  // Sets the call's size and report itself.
  gemmdock_report multiply(gemmdock_call call) const {
    gemmdock_report report{};
    report.size = sizeof(report);
    call.size = sizeof(call);
    call.report = &report;
    const bool is_sgemm = call.routine == GEMMDOCK_GEMM && call.type == GEMMDOCK_FLOAT32;
    check((is_sgemm ? gemmdock_sgemm_ex : gemmdock_level3_ex)(get(), &call));
    return report;
  }

  gemmdock_report multiply(Matrix<const float> a, Matrix<const float> b, Matrix<float> c, float alpha = 1,
                           float beta = 0, void* stream = nullptr) const {
    gemmdock_call call = make_call(a, b, c, alpha, beta);
    call.stream = stream;
    return multiply(call);
  }

  [[nodiscard]] std::vector<gemmdock_variant_info> variants() const {
    size_t count = 0;
    check(gemmdock_variant_count(get(), &count));
    std::vector<gemmdock_variant_info> variants(count);
    for (size_t index = 0; index < count; ++index) {
      variants[index].size = sizeof(gemmdock_variant_info);
      check(gemmdock_variant_at(get(), index, &variants[index]));
    }
    return variants;
  }

  [[nodiscard]] std::string notes() const {
    const char* text = nullptr;
    check(gemmdock_notes(get(), &text));
    return text;
  }

 private:
  struct Destroy {
    void operator()(gemmdock_handle handle) const noexcept { gemmdock_destroy(handle); }
  };
  std::unique_ptr<gemmdock_handle_state, Destroy> handle_;
};

inline gemmdock_report multiply(Matrix<const float> a, Matrix<const float> b, Matrix<float> c, float alpha = 1,
                                float beta = 0, void* stream = nullptr) {
  return Handle().multiply(a, b, c, alpha, beta, stream);
}

}  // namespace gemmdock
