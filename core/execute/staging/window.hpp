// The part of a caller's matrices that travels as one chunk. On the GPU and in the pinned buffers it is dense.
#pragma once

#include <cstdint>

#include "core/cuda/driver.hpp"
#include "core/execute/staging/tiling.hpp"
#include "core/problem/problem.hpp"

namespace gemmdock::core {

// `matrices` times `lines` runs of `length` adjacent floats.
struct Window {
  float* data;
  int64_t length, lines, matrices;
  int64_t leading, stride;

  [[nodiscard]] int64_t floats() const { return length * lines * matrices; }
  [[nodiscard]] int64_t dense_stride() const { return matrices > 1 ? length * lines : 0; }
};

// The whole depth of a tile, as a product in the caller's memory.
Canonical product_of_tile(const Canonical& call, const Tiling& tiling, const Tile& tile);
// One slice of that.
Canonical product_of_slice(const Canonical& call, const Tiling& tiling, const Tile& tile, int64_t slice);

// An operand that the whole batch shares has one matrix.
Window window_of_a(const Canonical& call);
Window window_of_b(const Canonical& call);
Window window_of_c(const Canonical& call);

// The same product on dense copies of its windows.
Canonical on_dense_copies(const Canonical& call, const float* a, const float* b, float* c, float beta);

bool is_pinned(const float* address);
// Whether the GPU can reach the window by itself, in a few long copies.
bool is_in_reach_of_gpu(const Window& window);
void send(const Window& window, float* device, cuda::StreamHandle stream);
void fetch(const float* device, const Window& window, cuda::StreamHandle stream);

// These run on up to `threads` cores, since one cannot keep up with the bus.
void gather(const Window& window, float* dense, int threads);
// window = dense + beta window, where beta = 0 does not read the window.
void merge(const float* dense, float beta, const Window& window, int threads);

}  // namespace gemmdock::core
