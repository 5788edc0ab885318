#include "core/cuda/chains.hpp"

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

ChainStock::Kind* ChainStock::find_or_build(std::span<const KernelLaunch> kernels) {
  const auto known = std::ranges::find_if(kinds_, [&](const Kind& kind) { return kind.pattern.fits(kernels); });
  if (known != kinds_.end()) return &*known;
  if (kinds_.size() == kMostKinds) return nullptr;
  Kind& kind = kinds_.emplace_back(Kind{Chain(kernels)});
  while (kind.spares.size() < kGraphsOfAKind) {
    Chain chain(kernels);
    chain.build(kernels);
    kind.spares.push_back(std::move(chain));
  }
  return &kind;
}

Chain ChainStock::take(std::span<const KernelLaunch> kernels, StreamHandle stream) try {
  const std::lock_guard lock(mutex_);
  const RelaxedCapture relaxed;
  Kind* kind = find_or_build(kernels);
  if (kind == nullptr || kind->spares.empty() || is_green(stream)) return Chain(kernels);
  Chain chain = std::move(kind->spares.back());
  kind->spares.pop_back();
  chain.upload(stream);
  return chain;
} catch (const core::Error&) {
  return Chain(kernels);  // An old driver, say. A fault that matters shows again in the single launches.
}

void ChainStock::abandon() {
  const std::lock_guard lock(mutex_);
  for (Kind& kind : kinds_) std::ranges::for_each(kind.spares, &Chain::abandon);
  kinds_.clear();
}

bool Chains::launch(std::span<const KernelLaunch> kernels, StreamHandle stream) {
  const auto known = std::ranges::find_if(chains_, [&](const Chain& chain) { return chain.fits(kernels); });
  if (known != chains_.end()) return known->launch(kernels, stream);
  return chains_.size() < kMostKinds && chains_.emplace_back(stock_->take(kernels, stream)).launch(kernels, stream);
}

void Chains::abandon() {
  std::ranges::for_each(chains_, &Chain::abandon);
  chains_.clear();
}

}  // namespace gemmdock::cuda
