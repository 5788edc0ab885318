// A ring of slots in shared memory, which a producer fills and consumers empty, with two barriers for each.
#pragma once

#include <cstdint>

#include "kernels/ptx/hopper_barrier.cuh"

namespace gemmdock::kernels {

// Each thread keeps its own copy, which remembers the slot that it uses next.
template <int Slots>
class Ring {
 public:
  static constexpr uint32_t kBytes = 2 * Slots * ptx::kBarrierBytes;

  __device__ __forceinline__ explicit Ring(uint32_t barriers) : barriers_(barriers) {}

  __device__ __forceinline__ void init(uint32_t producers, uint32_t consumers) const {
    for (int slot = 0; slot < Slots; ++slot) {
      ptx::init_barrier(barriers_ + slot * ptx::kBarrierBytes, producers);
      ptx::init_barrier(barriers_ + (Slots + slot) * ptx::kBarrierBytes, consumers);
    }
  }

  [[nodiscard]] __device__ __forceinline__ uint32_t slot() const { return slot_; }
  [[nodiscard]] __device__ __forceinline__ uint32_t filled() const { return barriers_ + slot_ * ptx::kBarrierBytes; }
  [[nodiscard]] __device__ __forceinline__ uint32_t emptied() const { return filled() + Slots * ptx::kBarrierBytes; }

  __device__ __forceinline__ void wait_until_filled() const { ptx::wait_for_phase(filled(), parity_); }
  // On the first lap this asks for the phase before the first, which counts as complete.
  __device__ __forceinline__ void wait_until_emptied() const { ptx::wait_for_phase(emptied(), parity_ ^ 1); }

  __device__ __forceinline__ void advance() {
    if (++slot_ == Slots) slot_ = 0, parity_ ^= 1;
  }

  [[nodiscard]] __device__ __forceinline__ Ring next() const {
    Ring ring = *this;
    ring.advance();
    return ring;
  }

 private:
  uint32_t barriers_;
  uint32_t slot_ = 0;
  uint32_t parity_ = 0;
};

}  // namespace gemmdock::kernels
