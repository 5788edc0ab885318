// Lines x 32 values of an FP32 operand in shared memory, copied as they lie, at any layout, alignment and edge.
#pragma once

#include <algorithm>
#include <cstdint>

#include "kernels/common/matrix.cuh"
#include "kernels/ptx/async_copy.cuh"

namespace gemmdock::kernels {

constexpr int kRawDepth = 32;
constexpr int kSquareFloats = kRawDepth * kRawDepth;
constexpr int kCopyThreads = 128;

// How many floats lie between a 16-byte boundary and the start of run `run` from `corner`. Every fourth run has the
// same.
__device__ __forceinline__ int shift_of(const float* corner, int64_t leading, uint32_t run) {
  return static_cast<int>((reinterpret_cast<uintptr_t>(corner) / 4 + run * static_cast<uint32_t>(leading)) % 4);
}

// A window on an operand, from some line and depth onwards.
struct Window {
  const float* corner;
  int64_t leading;  // The stride that is not 1.
  int depth_left;
  int lines;
  bool depth_major;
  bool has_vectors;  // Whether every run is aligned, and ends with a whole vector.
  bool near_last_line;

  // `line` and `depth` are multiples of 4. At most `max_lines` lines are seen, and under 2^31 depths.
  __device__ __forceinline__ static Window on(const Input& input, int64_t batch, int64_t line, int64_t end_line,
                                              int max_lines, int64_t depth, int64_t end_depth) {
    const bool depth_major = input.depth_stride == 1;
    const int64_t leading = depth_major ? input.line_stride : input.depth_stride;
    const float* corner = matrix_of(input, batch) + line * input.line_stride + depth * input.depth_stride;
    const auto depths = static_cast<int>(end_depth - depth);
    const auto lines = static_cast<int>(min(end_line - line, int64_t{max_lines}));
    const bool has_vectors = is_aligned<4>(corner) && leading % 4 == 0 && (depth_major ? depths : lines) % 4 == 0;
    return {corner, leading, depths, lines, depth_major, has_vectors, end_line - line < max_lines + 4};
  }

  [[nodiscard]] __device__ __forceinline__ int depth() const { return min(depth_left, kRawDepth); }

  // Whether fewer than four floats of the operand may follow what is seen.
  [[nodiscard]] __device__ __forceinline__ bool is_near_end() const {
    return near_last_line && depth_left < kRawDepth + 4;
  }

  __device__ __forceinline__ void advance() {
    corner += depth_major ? kRawDepth : kRawDepth * leading;
    depth_left -= kRawDepth;
  }
};

// Where a float of a run lies. Runs of 128 bytes are swizzled, as TMA does it.
template <int Pitch>
__device__ __forceinline__ uint32_t place_in_runs(uint32_t run, uint32_t offset) {
  return run * Pitch + (Pitch == kRawDepth ? offset ^ run % 8 * 4 : offset);
}

// Starts copying Rows runs of Length consecutive floats, Width floats an access, with zeros past `rows` and `length`.
template <int Rows, int Length, int Pitch, int Width>
__device__ __forceinline__ void copy_runs(float* target, const float* source, int64_t leading, int rows, int length,
                                          uint32_t thread) {
  // Each new address waits for the copy before it, so a thread takes several floats of a run, at fixed offsets.
  constexpr int kThreadsPerRow = Length / 4;
  static_assert(kCopyThreads % kThreadsPerRow == 0, "a thread keeps its offset from row to row");
  constexpr int kRowStep = kCopyThreads / kThreadsPerRow;
  const auto offset = static_cast<int>(thread % kThreadsPerRow * Width);
  auto first_row = static_cast<int>(thread / kThreadsPerRow);
  // A warp's floats fall into 32 banks if its runs lie two apart.
  if (Width == 1 && Pitch == kRawDepth) first_row = first_row / 8 * 8 + first_row % 4 * 2 + first_row / 4 % 2;
  source += first_row * leading + offset;
#pragma unroll
  for (int step = 0; step < Rows; step += kRowStep, source += kRowStep * leading) {
#pragma unroll
    for (int part = 0; part < Length; part += kThreadsPerRow * Width) {
      ptx::copy_async_or_zero<Width * 4>(target + step * Pitch + place_in_runs<Pitch>(first_row, offset + part),
                                         source + part, step < rows - first_row && part < length - offset);
    }
  }
}

// The same at any alignment, in accesses of 16 bytes: each run lands shift_of() floats to the right, behind floats that
// are never used. An access that straddles the operand's end would be harmless, but a memory checker reports it.
template <int Rows, int Length, int Pitch>
__device__ __forceinline__ void copy_runs_shifted(float* target, const Window& window, int rows, int length,
                                                  uint32_t thread) {
  constexpr int kThreadsPerRow = Length / 4;
  constexpr int kRowStep = kCopyThreads / kThreadsPerRow;
  static_assert(kRowStep % 4 == 0 && Rows <= kCopyThreads && Length + 4 <= Pitch);
  const auto copy = [&]<int Count>(uint32_t row, int offset) {
    const int start = offset - shift_of(window.corner, window.leading, row);
    const int floats = max(min(length - start, 4), 0);
    const int rows_left = rows - static_cast<int>(row);
    const float* from = window.corner + row * window.leading + start;
    float* to = target + row * Pitch + offset;
    if (window.is_near_end() && floats % 4 != 0) {
#pragma unroll 1
      for (int step = 0; step < Count * kRowStep; step += kRowStep, from += kRowStep * window.leading) {
#pragma unroll
        for (int i = 0; i < 4; ++i) {
          ptx::copy_async_or_zero<4>(to + step * Pitch + i, from + i, step < rows_left && i < floats);
        }
      }
      return;
    }
#pragma unroll
    for (int step = 0; step < Count * kRowStep; step += kRowStep, from += kRowStep * window.leading) {
      ptx::copy_async<16>(to + step * Pitch, from, step < rows_left ? 4 * floats : 0);
    }
  };
  copy.template operator()<Rows / kRowStep>(thread / kThreadsPerRow, static_cast<int>(thread % kThreadsPerRow * 4));
  if (thread < Rows) copy.template operator()<1>(thread, Length);
}

// Each layout lets 8 lines x 4 depths, which is what a warp reads for a tensor core, fall into 32 banks. Swizzled,
// those depths must differ both in depth % 4 and in depth / 2.
enum class RawLayout {
  kPadded,
  // Cuts the runs into lines of 128 bytes. Off them, cp.async takes shared memory twice as long, and fetches more.
  kSwizzled,
  // Copies an unaligned operand several times as fast as the others do, but must be read float by float.
  kShifted
};

template <int Lines, RawLayout Layout = RawLayout::kPadded>
struct alignas(16) RawTile {
  static constexpr bool kIsSwizzled = Layout == RawLayout::kSwizzled;
  template <bool DepthMajor>
  static constexpr int kPitch = kIsSwizzled ? kRawDepth : (DepthMajor ? kRawDepth + 4 : Lines + 8);

  float values[std::max(Lines * kPitch<true>, kRawDepth* kPitch<false>)];

  __device__ __forceinline__ static int line_stride(bool depth_major) { return depth_major ? kPitch<true> : 1; }
  __device__ __forceinline__ static int depth_stride(bool depth_major) { return depth_major ? 1 : kPitch<false>; }

  // Before any shift.
  template <bool DepthMajor>
  __device__ __forceinline__ static uint32_t place(uint32_t line, uint32_t depth) {
    if constexpr (DepthMajor) return place_in_runs<kPitch<true>>(line, depth);
    if constexpr (kIsSwizzled) return line / 32 * kSquareFloats + place_in_runs<32>(depth, line % 32);
    return place_in_runs<kPitch<false>>(depth, line);
  }

  template <bool KnownVectors = false>
  __device__ __forceinline__ void copy(Window window, uint32_t thread) {
    window.has_vectors |= KnownVectors;
    if (window.depth_major) {
      copy_rows<true, Lines, kRawDepth>(window, window.lines, window.depth(), thread);
    } else {
      copy_rows<false, kRawDepth, Lines>(window, window.depth(), window.lines, thread);
    }
  }

 private:
  template <bool DepthMajor, int Rows, int Length>
  __device__ __forceinline__ void copy_rows(const Window& window, int rows, int length, uint32_t thread) {
    if constexpr (Layout == RawLayout::kShifted) {
      copy_runs_shifted<Rows, Length, kPitch<DepthMajor>>(values, window, rows, length, thread);
    } else if (window.has_vectors) {
      copy_parts<Rows, Length, kPitch<DepthMajor>, 4>(window, rows, length, thread);
    } else {
      copy_parts<Rows, Length, kPitch<DepthMajor>, 1>(window, rows, length, thread);
    }
  }

  template <int Rows, int Length, int Pitch, int Width>
  __device__ __forceinline__ void copy_parts(const Window& window, int rows, int length, uint32_t thread) {
    constexpr int kPart = kIsSwizzled ? Pitch : Length;
#pragma unroll
    for (int first = 0; first < Length; first += kPart) {
      copy_runs<Rows, kPart, Pitch, Width>(values + first * Rows, window.corner + first, window.leading, rows,
                                           length - first, thread);
    }
  }
};

}  // namespace gemmdock::kernels
