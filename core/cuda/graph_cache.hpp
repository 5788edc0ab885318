// Which stream has which graph.
#pragma once

#include <mutex>
#include <span>
#include <vector>

#include "core/cuda/kernel_graph.hpp"

namespace gemmdock::cuda {

// The graphs of one context that no stream has taken. Building one may wait for the GPU, as loading a kernel may. So
// all of a kind are built when it is first seen, and a shape that has run on one stream waits on none.
class GraphPool {
 public:
  // One with no graph, if none is left or the stream cannot use it.
  [[nodiscard]] KernelGraph take(std::span<const KernelLaunch> kernels, StreamHandle stream);

  void abandon();  // For when the context has ended.

 private:
  struct Kind {
    KernelGraph pattern;
    std::vector<KernelGraph> spares{};
  };

  Kind* find_or_build(std::span<const KernelLaunch> kernels);

  std::mutex mutex_;
  std::vector<Kind> kinds_;
};

// The graphs of one stream. For one thread at a time.
class GraphCache {
 public:
  static constexpr size_t kLeastKernels = 3, kMostKernels = 16;

  explicit GraphCache(GraphPool* pool = nullptr) : pool_(pool) {}  // Only one with a pool can launch.

  // Returns false, with nothing queued, if the kernels must be launched one by one.
  [[nodiscard]] bool launch(std::span<const KernelLaunch> kernels, StreamHandle stream);

  void abandon();  // For when the context has ended.

 private:
  GraphPool* pool_;
  std::vector<KernelGraph> graphs_;
};

}  // namespace gemmdock::cuda
