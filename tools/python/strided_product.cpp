#include "tools/python/strided_product.hpp"

#include <algorithm>
#include <stdexcept>
#include <string>

namespace gemmdock::python {
namespace {

std::string tuple_text(const Extents& values) {
  std::string text;
  for (const int64_t value : values) text += (text.empty() ? "" : ", ") + std::to_string(value);
  return "(" + text + (values.size() == 1 ? ",)" : ")");
}

// Counts from the end, as broadcasting does: 1 is the last dimension.
int64_t from_end(const Extents& values, size_t position, int64_t absent) {
  return position <= values.size() ? values[values.size() - position] : absent;
}

void insert_unit_dimension(StridedArray& array, int64_t dimensions_after) {
  array.shape.insert(array.shape.end() - dimensions_after, 1);
  array.strides.insert(array.strides.end() - dimensions_after, 0);
}

// The last two dimensions as the BLAS sees them: `lines` runs of `length` adjacent elements, `leading` apart.
struct Storage {
  bool is_row_major;
  int64_t lines, length, leading;
};

// A vector can be seen in either order.
Storage storage_of(const StridedArray& array, const char* name, bool prefers_row_major = true) {
  for (const bool is_row_major : {prefers_row_major, !prefers_row_major}) {
    const size_t inner = is_row_major ? 1 : 2;
    const size_t outer = 3 - inner;
    const int64_t lines = from_end(array.shape, outer, 1);
    const int64_t length = from_end(array.shape, inner, 1);
    // The stride of a dimension with one element, or of an empty array, means nothing.
    const bool is_empty = lines == 0 || length == 0;
    const int64_t leading = lines == 1 || is_empty ? std::max<int64_t>(length, 1) : from_end(array.strides, outer, 0);
    if (is_empty || ((length == 1 || from_end(array.strides, inner, 0) == 1) && leading >= length)) {
      return {is_row_major, lines, length, leading};
    }
  }
  throw std::invalid_argument(std::string(name) + " has shape " + tuple_text(array.shape) + " and element strides " +
                              tuple_text(array.strides) +
                              ", but its rows or its columns must be contiguous, distinct and in ascending order;"
                              " pass a contiguous copy");
}

// The BLAS conjugates only what it transposes.
gemmdock_transpose transpose_of(const StridedArray& array, const char* name, bool is_transposed) {
  if (!array.is_conjugate) return is_transposed ? GEMMDOCK_TRANSPOSE : GEMMDOCK_NO_TRANSPOSE;
  if (is_transposed) return GEMMDOCK_CONJUGATE_TRANSPOSE;
  throw std::invalid_argument(std::string(name) +
                              " is lazily conjugated but not transposed; call resolve_conj() on it");
}

struct AddressRange {
  intptr_t first, last;  // In floats.
};

AddressRange range_of(const StridedArray& array) {
  const auto start = reinterpret_cast<intptr_t>(array.data) / intptr_t{sizeof(float)};
  AddressRange range{start, start + array.parts - 1};
  for (size_t axis = 0; axis < array.shape.size(); ++axis) {
    (array.strides[axis] < 0 ? range.first : range.last) += (array.shape[axis] - 1) * array.strides[axis] * array.parts;
  }
  return range;
}

// Exact for two blocks of one matrix. Other arrays count as overlapping when their address ranges do.
bool overlap(const StridedArray& input, const Storage& input_storage, const StridedArray& out, const Storage& storage) {
  const AddressRange theirs = range_of(input);
  const AddressRange ours = range_of(out);
  if (theirs.last < ours.first || ours.last < theirs.first) return false;
  if (input.shape.size() > 2 || out.shape.size() > 2 || input_storage.leading != storage.leading) return true;
  const int64_t leading = storage.leading * out.parts;
  const int64_t shift = ((theirs.first - ours.first) % leading + leading) % leading;
  return shift < storage.length * out.parts || shift + input_storage.length * out.parts > leading;
}

struct BatchAxis {
  int64_t count, stride_a, stride_b, stride_c;
};

// Innermost first, with neighbours merged where one stride can walk both.
std::vector<BatchAxis> batch_axes(const StridedArray& a, const StridedArray& b, const StridedArray& out) {
  std::vector<BatchAxis> axes;
  for (size_t position = 3; position <= out.shape.size(); ++position) {
    const auto stride_of = [position](const StridedArray& array) {
      return from_end(array.shape, position, 1) == 1 ? 0 : from_end(array.strides, position, 0);
    };
    const BatchAxis axis{from_end(out.shape, position, 1), stride_of(a), stride_of(b), stride_of(out)};
    if (axis.count == 1) continue;
    if (axis.stride_c == 0) throw std::invalid_argument("out is a broadcast view, whose elements share memory");
    BatchAxis* inner = axes.empty() ? nullptr : &axes.back();
    if (inner != nullptr && axis.stride_a == inner->count * inner->stride_a &&
        axis.stride_b == inner->count * inner->stride_b && axis.stride_c == inner->count * inner->stride_c) {
      inner->count *= axis.count;
    } else {
      axes.push_back(axis);
    }
  }
  return axes;
}

// The longest axis becomes the call's batch, and each index of the others becomes a call.
std::vector<gemmdock_call> spread_over(std::vector<BatchAxis> axes, gemmdock_call first, int64_t parts) {
  const auto longest =
      std::ranges::max_element(axes, {}, [](const BatchAxis& axis) { return axis.stride_c > 0 ? axis.count : 0; });
  if (longest != axes.end() && longest->stride_c > 0) {
    first.batch = longest->count;
    first.stride_a = longest->stride_a;
    first.stride_b = longest->stride_b;
    first.stride_c = longest->stride_c;
    axes.erase(longest);
  }
  std::vector<gemmdock_call> calls{first};
  for (const BatchAxis& axis : axes) {
    const size_t step = calls.size();
    for (size_t index = step; index < step * static_cast<size_t>(axis.count); ++index) {
      gemmdock_call call = calls[index - step];
      call.a += axis.stride_a * parts;
      call.b += axis.stride_b * parts;
      call.c += axis.stride_c * parts;
      calls.push_back(call);
    }
  }
  return calls;
}

}  // namespace

Extents product_shape(const Extents& a, const Extents& b) {
  const auto mismatch = [&](const std::string& cause) {
    return std::invalid_argument("cannot multiply shapes " + tuple_text(a) + " and " + tuple_text(b) + ": " + cause);
  };
  if (a.empty() || b.empty()) throw mismatch("a scalar is not a matrix");
  const int64_t b_rows = from_end(b, b.size() == 1 ? 1 : 2, 1);
  if (a.back() != b_rows) {
    throw mismatch("a has " + std::to_string(a.back()) + " columns and b has " + std::to_string(b_rows) + " rows");
  }
  Extents shape;
  for (size_t position = std::max(a.size(), b.size()); position > 2; --position) {
    const int64_t left = from_end(a, position, 1);
    const int64_t right = from_end(b, position, 1);
    if (left != right && left != 1 && right != 1) throw mismatch("the batch dimensions do not broadcast");
    shape.push_back(left == 1 ? right : left);
  }
  if (a.size() > 1) shape.push_back(from_end(a, 2, 1));
  if (b.size() > 1) shape.push_back(b.back());
  return shape;
}

std::vector<gemmdock_call> plan_calls(StridedArray a, StridedArray b, StridedArray out,
                                      const gemmdock_call& prototype) {
  const Extents shape = product_shape(a.shape, b.shape);
  if (out.shape != shape) {
    throw std::invalid_argument("out has shape " + tuple_text(out.shape) + ", but the product of " +
                                tuple_text(a.shape) + " and " + tuple_text(b.shape) + " has " + tuple_text(shape));
  }
  if (std::ranges::count(shape, 0) > 0) return {};
  if (b.shape.size() == 1) {
    insert_unit_dimension(b, 0);
    insert_unit_dimension(out, 0);
  }
  if (a.shape.size() == 1) {
    insert_unit_dimension(a, 1);
    insert_unit_dimension(out, 1);
  }

  const Storage storage_c = storage_of(out, "out");
  const Storage storage_a = storage_of(a, "a", !a.is_conjugate || !storage_c.is_row_major);
  const Storage storage_b = storage_of(b, "b", !b.is_conjugate || !storage_c.is_row_major);
  gemmdock_call call = prototype;
  call.m = from_end(out.shape, 2, 1);
  call.n = out.shape.back();
  call.k = a.shape.back();
  if (call.k > 0 && (overlap(a, storage_a, out, storage_c) || overlap(b, storage_b, out, storage_c))) {
    throw std::invalid_argument("out overlaps a or b in memory");
  }
  call.layout = storage_c.is_row_major ? GEMMDOCK_ROW_MAJOR : GEMMDOCK_COLUMN_MAJOR;
  call.transpose_a = transpose_of(a, "a", storage_a.is_row_major != storage_c.is_row_major);
  call.transpose_b = transpose_of(b, "b", storage_b.is_row_major != storage_c.is_row_major);
  call.type = out.parts == 2 ? GEMMDOCK_COMPLEX64 : GEMMDOCK_FLOAT32;
  call.a = a.data;
  call.b = b.data;
  call.c = out.data;
  call.lda = storage_a.leading;
  call.ldb = storage_b.leading;
  call.ldc = storage_c.leading;
  call.alpha = 1;
  call.beta = 0;
  return spread_over(batch_axes(a, b, out), call, out.parts);
}

}  // namespace gemmdock::python
