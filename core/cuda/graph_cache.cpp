#include "core/cuda/graph_cache.hpp"

#include <algorithm>

#include "core/cuda/context.hpp"
#include "core/support/error.hpp"

namespace gemmdock::cuda {
namespace {

// None is ever replaced: building one graph costs as much as thirty launches.
constexpr size_t kMostKinds = 64, kGraphsOfAKind = 4;

// A graph's kernels would leave the multiprocessors that a green context confines its streams to.
bool is_green(StreamHandle stream) {
  CUgreenCtx_st* context = nullptr;
  driver().stream_green_context(stream, &context);
  return context != nullptr;
}

}  // namespace

GraphPool::Kind* GraphPool::find_or_build(std::span<const KernelLaunch> kernels) {
  const auto known = std::ranges::find_if(kinds_, [&](const Kind& kind) { return kind.pattern.fits(kernels); });
  if (known != kinds_.end()) return &*known;
  if (kinds_.size() == kMostKinds) return nullptr;
  Kind& kind = kinds_.emplace_back(Kind{KernelGraph(kernels)});
  while (kind.spares.size() < kGraphsOfAKind) {
    KernelGraph graph(kernels);
    graph.build(kernels);
    kind.spares.push_back(std::move(graph));
  }
  return &kind;
}

KernelGraph GraphPool::take(std::span<const KernelLaunch> kernels, StreamHandle stream) try {
  const std::lock_guard lock(mutex_);
  const RelaxedCapture relaxed;
  Kind* kind = find_or_build(kernels);
  if (kind == nullptr || kind->spares.empty() || is_green(stream)) return KernelGraph(kernels);
  KernelGraph graph = std::move(kind->spares.back());
  kind->spares.pop_back();
  graph.upload(stream);
  return graph;
} catch (const core::Error&) {
  return KernelGraph(kernels);  // An old driver, say. A fault that matters shows again in the single launches.
}

void GraphPool::abandon() {
  const std::lock_guard lock(mutex_);
  for (Kind& kind : kinds_) std::ranges::for_each(kind.spares, &KernelGraph::abandon);
  kinds_.clear();
}

bool GraphCache::launch(std::span<const KernelLaunch> kernels, StreamHandle stream) {
  const auto known = std::ranges::find_if(graphs_, [&](const KernelGraph& graph) { return graph.fits(kernels); });
  if (known != graphs_.end()) return known->launch(kernels, stream);
  return graphs_.size() < kMostKinds && graphs_.emplace_back(pool_->take(kernels, stream)).launch(kernels, stream);
}

void GraphCache::abandon() {
  std::ranges::for_each(graphs_, &KernelGraph::abandon);
  graphs_.clear();
}

}  // namespace gemmdock::cuda
