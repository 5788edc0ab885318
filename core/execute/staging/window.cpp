#include "core/execute/staging/window.hpp"

#include <cstring>
#include <utility>

#include "core/cuda/memory.hpp"
#include "core/support/parallel.hpp"

namespace gemmdock::core {
namespace {

constexpr size_t bytes_of(int64_t floats) { return static_cast<size_t>(floats) * sizeof(float); }

// Joins the matrices, and then the lines, where they follow each other evenly.
Window flattened(Window window) {
  if (window.stride == window.lines * window.leading) window.lines *= std::exchange(window.matrices, 1);
  if (window.leading == window.length || window.lines == 1) {
    window.length *= std::exchange(window.lines, 1);
    window.leading = window.length;
  }
  return window;
}

// Calls visit(address in the window, offset in the dense copy, count) on runs that together cover the window.
template <class Visit>
void for_each_run(const Window& window, int threads, const Visit& visit) {
  constexpr int64_t kLeastFloatsPerThread = 1 << 16;
  const Window flat = flattened(window);
  const int64_t share = std::max(kLeastFloatsPerThread, (flat.floats() + threads - 1) / threads);
  parallel_ranges(flat.floats(), share, [&](int64_t offset, int64_t end) {
    while (offset < end) {
      const int64_t line = offset / flat.length;
      const int64_t place = offset % flat.length;
      const int64_t count = std::min(flat.length - place, end - offset);
      visit(flat.data + line / flat.lines * flat.stride + line % flat.lines * flat.leading + place, offset, count);
      offset += count;
    }
  });
}

Window input_window(const float* data, int64_t rows, int64_t columns, bool is_transposed, int64_t leading,
                    int64_t stride, int64_t batch) {
  if (is_transposed) std::swap(rows, columns);
  return {const_cast<float*>(data), rows, columns, stride == 0 ? 1 : batch, leading, stride};
}

// The offset of element (row, column) of op(X).
int64_t offset_of(int64_t row, int64_t column, uint32_t transpose, int64_t leading) {
  return transpose != 0 ? column + row * leading : row + column * leading;
}

// Planning runs on calls whose pointers are null.
template <class Float>
void advance(Float*& pointer, int64_t floats) {
  if (pointer != nullptr) pointer += floats;
}

}  // namespace

Canonical product_of_tile(const Canonical& call, const Tiling& tiling, const Tile& tile) {
  Canonical part = call;
  auto& [work, problem, operands] = part;
  const int64_t row = tiling.rows.start(tile.row);
  const int64_t column = tiling.columns.start(tile.column);
  const int64_t matrix = tiling.groups.start(tile.group);
  advance(operands.a, offset_of(row, 0, problem.transpose_a, problem.lda) + matrix * problem.stride_a);
  advance(operands.b, offset_of(0, column, problem.transpose_b, problem.ldb) + matrix * problem.stride_b);
  advance(operands.c, offset_of(row, column, 0, problem.ldc) + matrix * problem.stride_c);
  problem.m = tiling.rows.size(tile.row);
  problem.n = tiling.columns.size(tile.column);
  problem.batch = tiling.groups.size(tile.group);
  if (problem.batch == 1) problem.stride_a = problem.stride_b = problem.stride_c = 0;
  problem.alignment_a = problem.alignment_b = problem.alignment_c = sizeof(float);
  return part;
}

Canonical product_of_slice(const Canonical& call, const Tiling& tiling, const Tile& tile, int64_t slice) {
  Canonical part = product_of_tile(call, tiling, tile);
  const int64_t start = tiling.depth.start(slice);
  advance(part.operands.a, offset_of(0, start, part.problem.transpose_a, part.problem.lda));
  advance(part.operands.b, offset_of(start, 0, part.problem.transpose_b, part.problem.ldb));
  part.problem.k = tiling.depth.size(slice);
  return part;
}

Window window_of_a(const Canonical& call) {
  const gemmdock_problem& p = call.problem;
  return input_window(call.operands.a, p.m, p.k, p.transpose_a != 0, p.lda, p.stride_a, p.batch);
}

Window window_of_b(const Canonical& call) {
  const gemmdock_problem& p = call.problem;
  return input_window(call.operands.b, p.k, p.n, p.transpose_b != 0, p.ldb, p.stride_b, p.batch);
}

Window window_of_c(const Canonical& call) {
  const gemmdock_problem& p = call.problem;
  return {call.operands.c, p.m, p.n, p.batch, p.ldc, p.stride_c};
}

Canonical on_dense_copies(const Canonical& call, const float* a, const float* b, float* c, float beta) {
  constexpr uint32_t kDeviceAlignment = 256;
  Canonical dense = call;
  auto& [work, problem, operands] = dense;
  problem.lda = window_of_a(call).length;
  problem.ldb = window_of_b(call).length;
  problem.ldc = problem.m;
  problem.stride_a = window_of_a(call).dense_stride();
  problem.stride_b = window_of_b(call).dense_stride();
  problem.stride_c = window_of_c(call).dense_stride();
  problem.alignment_a = problem.alignment_b = problem.alignment_c = kDeviceAlignment;
  problem.beta_is_zero = beta == 0 ? 1 : 0;
  operands.a = a;
  operands.b = b;
  operands.c = c;
  operands.beta = beta;
  operands.counters = nullptr;
  return dense;
}

bool is_pinned(const float* address) { return cuda::residence_of(address).kind == cuda::Residence::Kind::kPinned; }

bool is_in_reach_of_gpu(const Window& window) {
  constexpr int64_t kShortestFastLine = 128;
  const Window flat = flattened(window);
  if (flat.matrices > 1 || (flat.lines > 1 && flat.length < kShortestFastLine)) return false;
  return is_pinned(flat.data) && is_pinned(flat.data + (flat.lines - 1) * flat.leading + flat.length - 1);
}

void send(const Window& window, float* device, cuda::StreamHandle stream) {
  const Window flat = flattened(window);
  const size_t width = bytes_of(flat.length);
  cuda::copy_2d_async(device, width, flat.data, bytes_of(flat.leading), width, flat.lines, stream);
}

void fetch(const float* device, const Window& window, cuda::StreamHandle stream) {
  const Window flat = flattened(window);
  const size_t width = bytes_of(flat.length);
  cuda::copy_2d_async(flat.data, bytes_of(flat.leading), device, width, width, flat.lines, stream);
}

void gather(const Window& window, float* dense, int threads) {
  for_each_run(window, threads, [dense](const float* run, int64_t offset, int64_t count) {
    std::memcpy(dense + offset, run, bytes_of(count));
  });
}

void merge(const float* dense, float beta, const Window& window, int threads) {
  for_each_run(window, threads, [dense, beta](float* run, int64_t offset, int64_t count) {
    if (beta == 0) {
      std::memcpy(run, dense + offset, bytes_of(count));
    } else {
      for (int64_t index = 0; index < count; ++index) run[index] = dense[offset + index] + beta * run[index];
    }
  });
}

}  // namespace gemmdock::core
