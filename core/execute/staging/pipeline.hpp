// One worker's share of a product in host memory. Sending, multiplying and fetching overlap on three streams.
//
// The GPU computes alpha A B alone, and the host adds beta C as it stores each finished tile. So C is never sent, and a
// tile that has not been stored is still as the caller left it, whatever happens to the GPU.
#pragma once

#include <deque>
#include <span>

#include "core/execute/dispatcher.hpp"
#include "core/execute/staging/stage.hpp"
#include "core/execute/staging/window.hpp"

namespace gemmdock::core {

enum class TileState : char {
  kUntouched,
  kOverwritten,  // Writing has begun. The GPU writes directly only when beta = 0, so a second try is still right.
  kStored
};

// What the workers of one call share. Each writes the states of its own tiles alone.
struct StagedProduct {
  Dispatcher& dispatcher;
  const Canonical& call;
  CallOptions options;
  Tiling tiling;
  int copy_threads;
  std::span<TileState> states;
};

class Pipeline {
 public:
  // The GPU's context must be current for as long as this lives.
  Pipeline(const StagedProduct& product, Stage& stage, int gpu);
  // Waits for the streams, so that no copy touches the caller's memory after a failure.
  ~Pipeline();
  Pipeline(const Pipeline&) = delete;
  Pipeline& operator=(const Pipeline&) = delete;

  // Multiplies the blocks first, first + step, and so on.
  void run(int64_t first, int64_t step);

 private:
  struct Finished {
    Tile tile;
    int64_t slot;
  };

  void multiply_slice(const Block& block, int64_t slice);
  void multiply_tile(const Block& block, int64_t row, int64_t column, int64_t slice);
  void send_panel(const Window& window, int64_t room, float* device);
  void fetch_tile(const Finished& finished);
  void start_fetches();
  void store_oldest();

  [[nodiscard]] float* a_panel(int64_t row) const;
  [[nodiscard]] float* b_panel(int64_t column) const;
  [[nodiscard]] float* c_tile(int64_t slot) const;
  [[nodiscard]] Window window_of(const Tile& tile) const;

  const StagedProduct& product_;
  const Tiling& tiling_;
  Stage& stage_;
  int gpu_;
  float* memory_ = nullptr;
  size_t slices_done_ = 0, panels_bounced_ = 0, tiles_stored_ = 0;
  std::deque<Finished> waiting_;  // For an outbound buffer.
  std::deque<Tile> arriving_;     // In the outbound buffers, in turn.
  std::vector<Tile> overwritten_;
};

}  // namespace gemmdock::core
