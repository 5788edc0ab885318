// Multiplies matrices that are in host memory: on the CPU, or through the GPUs where that pays for the transfers.
#pragma once

#include <mutex>
#include <optional>
#include <vector>

#include "core/execute/dispatcher.hpp"
#include "core/execute/staging/pipeline.hpp"

namespace gemmdock::core {

class HostMatrices {
 public:
  HostMatrices(const Settings& settings, Dispatcher& dispatcher) : settings_(settings), dispatcher_(dispatcher) {}

  // Returns when C is complete. If a GPU fails, the CPU finishes the product, unless the caller named a GPU plugin and
  // did not ask for that.
  Outcome multiply(const Canonical& call, const CallOptions& options, bool always_finishes);

 private:
  struct Route {
    std::vector<int> gpus;  // One for each worker.
    Tiling tiling;
    CallOptions options;  // For each tile.
    Outcome outcome;
  };

  [[nodiscard]] bool names_gpu_plugin(const CallOptions& options) const;
  [[nodiscard]] std::optional<Route> faster_route(const Canonical& call, const CallOptions& options) const;
  [[nodiscard]] std::vector<int> worker_gpus() const;
  [[nodiscard]] Route plan_route(const Canonical& call, const CallOptions& options) const;
  void run_workers(const Route& route, const StagedProduct& product) const;
  Outcome finish_on_cpu(const StagedProduct& product, const CallOptions& options) const;

  const Settings& settings_;
  Dispatcher& dispatcher_;
  // Calls take turns, as they would on the bus anyway. Guards the stages of every GPU.
  mutable std::mutex stages_mutex_;
};

}  // namespace gemmdock::core
