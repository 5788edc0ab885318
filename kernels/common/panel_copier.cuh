// Streams the panels of one operand into shared memory with asynchronous copies, for any transpose and alignment.
#pragma once

#include <algorithm>
#include <cstdint>

#include "kernels/common/gemm.hpp"
#include "kernels/common/matrix.cuh"
#include "kernels/common/panel.hpp"
#include "kernels/ptx/async_copy.cuh"

namespace gemmdock::kernels {

// How threads share a panel. It has `kRuns` runs of `kRunLength` floats that are adjacent in global memory, and each
// copy moves `Width` floats. A thread makes many copies from one run, as these need no further address arithmetic.
template <class Panel, int Threads, bool DepthMajor, int Width>
struct CopyPattern {
  static constexpr int kRuns = DepthMajor ? Panel::kLines : Panel::kDepth;
  static constexpr int kRunLength = DepthMajor ? Panel::kDepth : Panel::kLines;
  static constexpr int kRunStride = DepthMajor ? Panel::kLineStride : Panel::kDepthStride;
  static constexpr int kElementStride = DepthMajor ? Panel::kDepthStride : Panel::kLineStride;
  // Lanes cover 128 bytes of a run. A transposing copy covers 8 floats of 4 runs, which lie in 32 different banks.
  static constexpr int kLanes =
      std::min(kRunLength / Width, std::max(kElementStride == 1 ? 32 / Width : 8, Threads / kRuns));
  static constexpr int kRunStep = Threads / kLanes;
  static_assert(kRunLength % (kLanes * Width) == 0 && (kRuns % kRunStep == 0 || kRunStep > kRuns),
                "the copies cover the panel exactly");

  __device__ __forceinline__ static int first_line(uint32_t thread) {
    return DepthMajor ? thread / kLanes : thread % kLanes * Width;
  }
  __device__ __forceinline__ static int first_depth(uint32_t thread) {
    return DepthMajor ? thread % kLanes * Width : thread / kLanes;
  }

  // The pointers and the counts of what is left are those of this thread's first element.
  __device__ __forceinline__ static void copy(uint32_t thread, float* target, const float* source, int64_t leading,
                                              int lines_left, int depth_left) {
    if (kRunStep > kRuns && thread / kLanes >= kRuns) return;
#pragma unroll
    for (int run = 0; run < kRuns; run += kRunStep, source += kRunStep * leading) {
#pragma unroll
      for (int element = 0; element < kRunLength; element += kLanes * Width) {
        const bool inside = (DepthMajor ? run : element) < lines_left && (DepthMajor ? element : run) < depth_left;
        ptx::copy_async_or_zero<Width * sizeof(float)>(target + run * kRunStride + element * kElementStride,
                                                       source + element, inside);
      }
    }
  }
};

// The part of an operand that one block reads.
struct Strip {
  int64_t batch, first_line, first_depth;
  int lines;  // At most the panel's.
  int depth;
};

// Whatever lies outside the strip arrives as zero. A panel with adjacent depth takes only an operand stored that way.
template <class Panel, int Threads>
class PanelCopier {
 public:
  __device__ __forceinline__ PanelCopier(const Input& input, const Strip& strip, uint32_t thread) : thread_(thread) {
    const bool depth_major = !Panel::kLinesAdjacent || input.depth_stride == 1;
    leading_ = depth_major ? input.line_stride : input.depth_stride;
    panel_step_ = Panel::kDepth * input.depth_stride;
    const float* corner =
        matrix_of(input, strip.batch) + strip.first_line * input.line_stride + strip.first_depth * input.depth_stride;
    // A vector must lie wholly inside the strip or wholly outside.
    const bool vectors =
        is_aligned<4>(corner) && leading_ % 4 == 0 && (depth_major ? strip.depth : strip.lines) % 4 == 0;
    mode_ = depth_major && Panel::kLinesAdjacent ? kTransposing : vectors ? kVectors : kScalars;

    int line = 0;
    int depth = 0;
    with_pattern([&](auto pattern) {
      line = pattern.first_line(thread);
      depth = pattern.first_depth(thread);
    });
    source_ = corner + line * input.line_stride + depth * input.depth_stride;
    target_offset_ = line * Panel::kLineStride + depth * Panel::kDepthStride;
    lines_left_ = strip.lines - line;
    depth_left_ = strip.depth - depth;
  }

  // Starts the copies of the next panel along k.
  __device__ __forceinline__ void copy_next(float* panel) {
    with_pattern([&](auto pattern) {
      pattern.copy(thread_, panel + target_offset_, source_, leading_, lines_left_, depth_left_);
    });
    source_ += panel_step_;
    depth_left_ -= Panel::kDepth;
  }

 private:
  enum Mode { kVectors, kScalars, kTransposing };

  // The mode is the same for all threads, so this branch costs little, and one kernel serves every layout.
  template <class Action>
  __device__ __forceinline__ void with_pattern(Action action) const {
    if (mode_ == kVectors) {
      action(CopyPattern<Panel, Threads, !Panel::kLinesAdjacent, 4>{});
    } else if (mode_ == kScalars) {
      action(CopyPattern<Panel, Threads, !Panel::kLinesAdjacent, 1>{});
    } else {
      action(CopyPattern<Panel, Threads, true, 1>{});
    }
  }

  const float* source_;
  int64_t leading_, panel_step_;
  uint32_t thread_;
  int target_offset_, lines_left_, depth_left_;
  Mode mode_;
};

}  // namespace gemmdock::kernels
