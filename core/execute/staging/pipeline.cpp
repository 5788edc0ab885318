#include "core/execute/staging/pipeline.hpp"

namespace gemmdock::core {
namespace {

// Frees the old memory first.
float* with_room(cuda::PinnedMemory& memory, int64_t floats) {
  if (const size_t bytes = static_cast<size_t>(floats) * sizeof(float); memory.bytes() < bytes) {
    memory = {};
    memory = cuda::PinnedMemory(bytes);
  }
  return memory.data();
}

}  // namespace

Pipeline::Pipeline(const StagedProduct& product, Stage& stage, int gpu)
    : product_(product), tiling_(product.tiling), stage_(stage), gpu_(gpu) {
  const auto slots = static_cast<size_t>(tiling_.block_rows.step * tiling_.block_columns.step);
  if (stage_.slots.size() < slots) stage_.slots.resize(slots);
}

Pipeline::~Pipeline() {
  for (const cuda::Stream* stream : {&stage_.sending, &stage_.multiplying, &stage_.fetching}) {
    cuda::loaded_driver()->synchronize_stream.attempt(stream->get());
  }
  if (memory_ != nullptr) cuda::loaded_driver()->free.attempt(memory_);
}

// The GPU's memory holds the block of C, then the A and B panels of even slices, then those of odd slices.
float* Pipeline::c_tile(int64_t slot) const { return memory_ + slot * tiling_.c_floats(); }

float* Pipeline::a_panel(int64_t row) const {
  const int64_t rows = tiling_.block_rows.step;
  const int64_t columns = tiling_.block_columns.step;
  const int64_t slice_floats = rows * tiling_.a_floats() + columns * tiling_.b_floats();
  return c_tile(rows * columns) + slices_done_ % 2 * slice_floats + row * tiling_.a_floats();
}

float* Pipeline::b_panel(int64_t column) const {
  return a_panel(tiling_.block_rows.step) + column * tiling_.b_floats();
}

Window Pipeline::window_of(const Tile& tile) const {
  return window_of_c(product_of_tile(product_.call, tiling_, tile));
}

void Pipeline::run(int64_t first, int64_t step) {
  const size_t bytes = tiling_.device_floats() * sizeof(float);
  if (stage_.pool.reserved_bytes() < bytes) stage_.pool.trim_to(0);  // Never both, which could pass the cap.
  memory_ = static_cast<float*>(stage_.pool.allocate(bytes, stage_.sending.get()));
  stage_.sending.synchronize();
  for (int64_t index = first; index < tiling_.block_count(); index += step) {
    for (int64_t slice = 0; slice < tiling_.depth.count(); ++slice) multiply_slice(tiling_.block(index), slice);
  }
  while (!arriving_.empty()) store_oldest();
  stage_.fetching.synchronize();
  for (const Tile& tile : overwritten_) product_.states[tiling_.index_of(tile)] = TileState::kStored;
}

// Panels of A and B are sent in turn, and each tile is multiplied as soon as both of its panels are there.
void Pipeline::multiply_slice(const Block& block, int64_t slice) {
  const Marker& slice_used = stage_.slice_used[slices_done_ % 2];
  slice_used.hold_back(stage_.sending.get());
  for (int64_t turn = 0; turn < std::max(block.rows, block.columns); ++turn) {
    const Tile last{block.first.row + std::min(turn, block.rows - 1),
                    block.first.column + std::min(turn, block.columns - 1), block.first.group};
    const Canonical part = product_of_slice(product_.call, tiling_, last, slice);
    if (turn < block.rows) {
      send_panel(window_of_a(part), tiling_.a_floats(), a_panel(turn));
      for (int64_t column = 0; column < std::min(turn, block.columns); ++column)
        multiply_tile(block, turn, column, slice);
    }
    if (turn < block.columns) {
      send_panel(window_of_b(part), tiling_.b_floats(), b_panel(turn));
      for (int64_t row = 0; row < std::min(turn + 1, block.rows); ++row) multiply_tile(block, row, turn, slice);
    }
  }
  slice_used.record(stage_.multiplying.get());
  ++slices_done_;
}

void Pipeline::send_panel(const Window& window, int64_t room, float* device) {
  cuda::StreamHandle stream = stage_.sending.get();
  if (is_in_reach_of_gpu(window)) {
    send(window, device, stream);
  } else {
    Bounce& bounce = stage_.inbound[panels_bounced_++ % stage_.inbound.size()];
    bounce.copied.synchronize();
    float* dense = with_room(bounce.memory, room);
    gather(window, dense, product_.copy_threads);
    cuda::copy_async(device, dense, window.floats() * sizeof(float), stream);
    bounce.copied.record(stream);
  }
  stage_.panel_sent.record(stream);
  stage_.panel_sent.hold_back(stage_.multiplying.get());
}

void Pipeline::multiply_tile(const Block& block, int64_t row, int64_t column, int64_t slice) {
  cuda::StreamHandle stream = stage_.multiplying.get();
  const Tile tile{block.first.row + row, block.first.column + column, block.first.group};
  const int64_t slot = row + column * tiling_.block_rows.step;
  if (slice == 0) {
    // The slot's tile of the block before must leave first.
    while (std::ranges::find(waiting_, slot, &Finished::slot) != waiting_.end()) store_oldest();
    stage_.slots[slot].fetched.hold_back(stream);
  }
  const Canonical part = product_of_slice(product_.call, tiling_, tile, slice);
  product_.dispatcher.run_on_gpu(on_dense_copies(part, a_panel(row), b_panel(column), c_tile(slot), slice == 0 ? 0 : 1),
                                 product_.options, gpu_, stream);
  if (slice + 1 == tiling_.depth.count()) fetch_tile({tile, slot});
}

void Pipeline::fetch_tile(const Finished& finished) {
  const TileSlot& slot = stage_.slots[finished.slot];
  slot.multiplied.record(stage_.multiplying.get());
  const Window window = window_of(finished.tile);
  if (product_.call.operands.beta != 0 || !is_in_reach_of_gpu(window)) {
    waiting_.push_back(finished);
    return start_fetches();
  }
  cuda::StreamHandle stream = stage_.fetching.get();
  slot.multiplied.hold_back(stream);
  overwritten_.push_back(finished.tile);
  product_.states[tiling_.index_of(finished.tile)] = TileState::kOverwritten;
  fetch(c_tile(finished.slot), window, stream);
  slot.fetched.record(stream);
}

void Pipeline::start_fetches() {
  cuda::StreamHandle stream = stage_.fetching.get();
  for (; !waiting_.empty() && arriving_.size() < stage_.outbound.size(); waiting_.pop_front()) {
    const auto [tile, slot] = waiting_.front();
    Bounce& bounce = stage_.outbound[(tiles_stored_ + arriving_.size()) % stage_.outbound.size()];
    stage_.slots[slot].multiplied.hold_back(stream);
    cuda::copy_async(with_room(bounce.memory, tiling_.c_floats()), c_tile(slot),
                     window_of(tile).floats() * sizeof(float), stream);
    bounce.copied.record(stream);
    stage_.slots[slot].fetched.record(stream);
    arriving_.push_back(tile);
  }
}

void Pipeline::store_oldest() {
  const Bounce& bounce = stage_.outbound[tiles_stored_ % stage_.outbound.size()];
  bounce.copied.synchronize();
  merge(bounce.memory.data(), product_.call.operands.beta, window_of(arriving_.front()), product_.copy_threads);
  product_.states[tiling_.index_of(arriving_.front())] = TileState::kStored;
  arriving_.pop_front();
  ++tiles_stored_;
  start_fetches();
}

}  // namespace gemmdock::core
