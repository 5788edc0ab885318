// What one worker needs on its GPU to multiply host matrices. It is kept between calls, since allocating it takes
// longer than most products; but the GPU's memory waits in a pool, from which the program's allocations can take it.
#pragma once

#include <array>
#include <vector>

#include "core/cuda/memory.hpp"
#include "core/cuda/pool.hpp"
#include "core/cuda/stream.hpp"

namespace gemmdock::core {

// An event that only orders work.
struct Marker : cuda::Event {
  Marker() : Event(Timing::kOff) {}
};

// Pinned memory through which pageable matrices travel, with the event of its latest copy.
struct Bounce {
  cuda::PinnedMemory memory;
  Marker copied;
};

// The room of one tile of a block.
struct TileSlot {
  Marker multiplied, fetched;
};

struct Stage {
  explicit Stage(int gpu) : pool(gpu) { pool.keep_at_most(UINT64_MAX); }

  cuda::Stream sending, multiplying, fetching;
  cuda::MemoryPool pool;
  std::array<Bounce, 2> inbound, outbound;
  Marker panel_sent;
  std::array<Marker, 2> slice_used;
  std::vector<TileSlot> slots;
};

}  // namespace gemmdock::core
