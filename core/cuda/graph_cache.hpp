// Which stream has which graph.
#pragma once

#include <mutex>
#include <span>
#include <vector>

#include "core/cuda/chain.hpp"

namespace gemmdock::cuda {

// The graphs of one context that no stream has taken. Building one may wait for the GPU, as loading a kernel may. So
// all of a kind are built when it is first seen, and a shape that has run on one stream waits on none.
class ChainStock {
 public:
  // One with no graph, if none is left or the stream cannot use it.
  [[nodiscard]] Chain take(std::span<const KernelLaunch> kernels, StreamHandle stream);

  void abandon();  // For when the context has ended.

 private:
  struct Kind {
    Chain pattern;
    std::vector<Chain> spares{};
  };

  Kind* find_or_build(std::span<const KernelLaunch> kernels);

  std::mutex mutex_;
  std::vector<Kind> kinds_;
};

// The graphs of one stream. For one thread at a time.
class Chains {
 public:
  static constexpr size_t kLeastKernels = 3, kMostKernels = 16;

  explicit Chains(ChainStock* stock = nullptr) : stock_(stock) {}  // Only one with a stock can launch.

  // Returns false, with nothing queued, if the kernels must be launched one by one.
  [[nodiscard]] bool launch(std::span<const KernelLaunch> kernels, StreamHandle stream);

  void abandon();  // For when the context has ended.

 private:
  ChainStock* stock_;
  std::vector<Chain> chains_;
};

}  // namespace gemmdock::cuda
