// What one worker needs on its GPU to multiply host matrices. It is kept between calls, since allocating it takes
// longer than most products.
#pragma once

#include <array>
#include <vector>

#include "core/cuda/memory.hpp"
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
  cuda::Stream sending, multiplying, fetching;
  cuda::DeviceMemory memory;
  std::array<Bounce, 2> inbound, outbound;
  Marker panel_sent;
  std::array<Marker, 2> slice_used;
  std::vector<TileSlot> slots;
};

}  // namespace gemmdock::core
