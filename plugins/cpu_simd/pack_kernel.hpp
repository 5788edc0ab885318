// Copies a block of an operand into panels, which the micro-kernel then reads in address order.
#pragma once

#include <cstdint>
#include <cstring>

#include "plugins/cpu_simd/kernel_set.hpp"

namespace gemmdock::cpu {

template <class Isa, int kWidth>
class Pack {
 public:
  static void pack(const Lines& source, int64_t count, int64_t depth, float* panels) {
    if (source.line_stride == 1) {
      copy(source, count, depth, panels);
      return;
    }
    for (int64_t line = 0; line < count; line += kWidth) {
      transpose(source.data + line * source.line_stride, source.line_stride, least(count - line, kWidth), depth,
                panels + line * depth);
    }
  }

 private:
  static constexpr int kSquare = Isa::kSquare;
  static constexpr int kSquareLines = kWidth < kSquare ? kWidth : kSquare;
  static_assert(kSquare <= kPackOverrun);

  static int64_t least(int64_t left, int64_t right) { return left < right ? left : right; }

  // Takes a few values of k at a time across all panels: that reads a few long runs, which the hardware prefetches.
  static void copy(const Lines& source, int64_t count, int64_t depth, float* panels) {
    constexpr int64_t kRuns = 8;
    const int64_t stride = source.depth_stride;
    for (int64_t start = 0; start < depth; start += kRuns) {
      const int64_t runs = least(kRuns, depth - start);
      for (int64_t line = 0; line < count; line += kWidth) {
        const float* from = source.data + start * stride + line;
        float* to = panels + line * depth + start * kWidth;
        if (count - line < kWidth) {
          for (int64_t run = 0; run < runs; ++run) copy_some(from + run * stride, count - line, to + run * kWidth);
          continue;
        }
        for (int64_t run = 0; run < runs; ++run, from += stride, to += kWidth) {
#pragma GCC unroll 4
          for (int offset = 0; offset < kWidth; offset += 16) __builtin_prefetch(from + kRuns * stride + offset, 0, 2);
          std::memcpy(to, from, kWidth * sizeof(float));
        }
      }
    }
  }

  static void copy_some(const float* from, int64_t count, float* to) {
    for (; count >= Isa::kLanes; count -= Isa::kLanes, from += Isa::kLanes, to += Isa::kLanes) {
      Isa::store(to, Isa::load(from));
    }
    if (count > 0) Isa::store(to, Isa::load(from, Isa::first_lanes(static_cast<int>(count))));
  }

  // A square that is wider than the panel spills into the next value of k, which is then written over.
  static void transpose(const float* data, int64_t stride, int64_t count, int64_t depth, float* panel) {
    static_assert(kWidth < kSquare || kWidth % kSquare == 0);
    for (int64_t first = 0; first < count; first += kSquare) {
      const float* lines[kSquare];
      for (int line = 0; line < kSquare; ++line) lines[line] = data + least(first + line, count - 1) * stride;
      const int64_t ahead = kSquareLines * stride;
      int64_t start = 0;
      for (; start + kSquare <= depth; start += kSquare) {
#pragma GCC unroll 8
        for (int line = 0; line < kSquareLines; ++line) __builtin_prefetch(lines[line] + start + ahead, 0, 2);
        Isa::transpose_square(lines, start, panel + start * kWidth + first, kWidth);
      }
      for (; start < depth; ++start) {
        for (int line = 0; line < kSquareLines; ++line) panel[start * kWidth + first + line] = lines[line][start];
      }
    }
  }
};

}  // namespace gemmdock::cpu
