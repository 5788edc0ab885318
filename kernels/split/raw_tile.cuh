// Lines x 32 values of an FP32 operand in shared memory, copied as they lie, at any layout, alignment and edge.
#pragma once

#include <cstdint>

#include "kernels/common/matrix.cuh"
#include "kernels/ptx/async_copy.cuh"

namespace gemmdock::kernels::split {

constexpr int kRawDepth = 32;
constexpr int kCopyThreads = 128;

// A window on an operand, from some line and depth onwards.
struct Window {
  const float* corner;
  int64_t leading;  // The stride that is not 1.
  int depth_left;
  int lines;
  bool depth_major, aligned;

  // `line` and `depth` are multiples of 4. At most `max_lines` lines are seen, and under 2^31 depths.
  __device__ __forceinline__ static Window on(const Input& input, int64_t batch, int64_t line, int64_t end_line,
                                              int max_lines, int64_t depth, int64_t end_depth) {
    const bool depth_major = input.depth_stride == 1;
    const int64_t leading = depth_major ? input.line_stride : input.depth_stride;
    const float* corner = matrix_of(input, batch) + line * input.line_stride + depth * input.depth_stride;
    return {corner,
            leading,
            static_cast<int>(end_depth - depth),
            static_cast<int>(min(end_line - line, int64_t{max_lines})),
            depth_major,
            is_aligned<4>(corner) && leading % 4 == 0};
  }

  [[nodiscard]] __device__ __forceinline__ int depth() const { return min(depth_left, kRawDepth); }

  __device__ __forceinline__ void advance() {
    corner += depth_major ? kRawDepth : kRawDepth * leading;
    depth_left -= kRawDepth;
  }
};

// Starts copying Rows runs of Length consecutive floats, Width floats an access, with zeros past `rows` and `length`.
template <int Rows, int Length, int Pitch, int Width>
__device__ __forceinline__ void copy_runs(float* target, const float* source, int64_t leading, int rows, int length,
                                          uint32_t thread) {
  constexpr int kThreadsPerRow = Length / Width;
  static_assert(kCopyThreads % kThreadsPerRow == 0, "a thread keeps its offset from row to row");
  constexpr int kRowStep = kCopyThreads / kThreadsPerRow;
  const auto offset = static_cast<int>(thread % kThreadsPerRow * Width);
  const auto first_row = static_cast<int>(thread / kThreadsPerRow);
  const int rows_left = offset < length ? rows - first_row : 0;
  source += first_row * leading + offset;
  target += first_row * Pitch + offset;
#pragma unroll
  for (int step = 0; step < Rows; step += kRowStep, source += kRowStep * leading) {
    ptx::copy_async_or_zero<Width * 4>(target + step * Pitch, source, step < rows_left);
  }
}

// The pitches let 8 lines x 4 depths, which is what a warp reads for a tensor core, fall into 32 banks.
template <int Lines>
struct alignas(16) RawTile {
  static constexpr int kDepthMajorPitch = kRawDepth + 4;
  static constexpr int kLineMajorPitch = Lines + 8;

  float values[Lines * kDepthMajorPitch > kRawDepth* kLineMajorPitch ? Lines* kDepthMajorPitch
                                                                     : kRawDepth* kLineMajorPitch];

  __device__ __forceinline__ static int line_stride(bool depth_major) { return depth_major ? kDepthMajorPitch : 1; }
  __device__ __forceinline__ static int depth_stride(bool depth_major) { return depth_major ? 1 : kLineMajorPitch; }

  __device__ __forceinline__ void copy(const Window& window, uint32_t thread) {
    if (window.depth_major) {
      copy_rows<Lines, kRawDepth, kDepthMajorPitch>(window, window.lines, window.depth(), thread);
    } else {
      copy_rows<kRawDepth, Lines, kLineMajorPitch>(window, window.depth(), window.lines, thread);
    }
  }

 private:
  template <int Rows, int Length, int Pitch>
  __device__ __forceinline__ void copy_rows(const Window& window, int rows, int length, uint32_t thread) {
    if (window.aligned && length % 4 == 0) {
      copy_runs<Rows, Length, Pitch, 4>(values, window.corner, window.leading, rows, length, thread);
    } else {
      copy_runs<Rows, Length, Pitch, 1>(values, window.corner, window.leading, rows, length, thread);
    }
  }
};

}  // namespace gemmdock::kernels::split
