// Stands in for the header of the same name. A bulk copy lands at once, so one that starts too soon spoils the result.
#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>

#include "tests/support/emulator/emulator.hpp"

namespace gemmdock::kernels::ptx {

constexpr uint32_t kBarrierBytes = 8;
constexpr uint32_t kFirstSharedAddress = 16;  // The least alignment that a kernel may count on.

inline uint32_t shared_address(const void* pointer) {
  const auto* first = reinterpret_cast<const std::byte*>(shim::dynamic_shared());
  return static_cast<uint32_t>(static_cast<const std::byte*>(pointer) - first) + kFirstSharedAddress;
}

inline std::byte* shared_bytes_at(uint32_t address, uint32_t rank = shim::cluster_rank()) {
  const float* first = shim::in_cluster_block(shim::dynamic_shared(), static_cast<int>(rank));
  return reinterpret_cast<std::byte*>(const_cast<float*>(first)) + (int64_t{address} - kFirstSharedAddress);
}

struct EmulatedBarrier {
  uint16_t arrivals;
  uint16_t pending : 15;
  uint16_t phase : 1;
  int32_t pending_bytes;

  void count(int arrived, int32_t more_bytes) {
    pending -= arrived;
    pending_bytes += more_bytes;
    if (pending == 0 && pending_bytes == 0) pending = arrivals, phase ^= 1;
  }
};
static_assert(sizeof(EmulatedBarrier) == kBarrierBytes);

inline EmulatedBarrier& barrier_at(uint32_t address, uint32_t rank = shim::cluster_rank()) {
  return *reinterpret_cast<EmulatedBarrier*>(shared_bytes_at(address, rank));
}

inline void init_barrier(uint32_t barrier, uint32_t arrivals) {
  barrier_at(barrier) = {static_cast<uint16_t>(arrivals), static_cast<uint16_t>(arrivals), 0, 0};
}

inline void fence_for_async_units() {}
inline void arrive(uint32_t barrier) { barrier_at(barrier).count(1, 0); }
inline void arrive_in_block(uint32_t barrier, uint32_t rank) { barrier_at(barrier, rank).count(1, 0); }
inline void expect_bytes(uint32_t barrier, int32_t bytes) { barrier_at(barrier).count(0, bytes); }
inline void arrive_expecting(uint32_t barrier, int32_t bytes) { barrier_at(barrier).count(1, bytes); }

inline void arrive_after_copies(uint32_t barrier) {
  shim::commit_copies();
  shim::wait_for_copies(0);
  arrive(barrier);
}

inline void send_word(uint32_t target, uint32_t word, uint32_t barrier, uint32_t rank) {
  std::memcpy(shared_bytes_at(target, rank), &word, sizeof(word));
  barrier_at(barrier, rank).count(0, -4);
}

inline void store_word(uint32_t address, uint32_t word) { std::memcpy(shared_bytes_at(address), &word, sizeof(word)); }
inline uint32_t load_word(uint32_t address) { return *reinterpret_cast<const uint32_t*>(shared_bytes_at(address)); }

inline void wait_for_phase(uint32_t barrier, uint32_t parity) {
  shim::wait_until([state = &barrier_at(barrier), parity] { return state->phase != parity; });
}

inline void bulk_multicast(uint32_t target, const void* source, int32_t bytes, uint32_t barrier, uint32_t blocks) {
  for (uint32_t rank = 0; blocks >> rank != 0; ++rank) {
    if ((blocks >> rank & 1) == 0) continue;
    std::memcpy(shared_bytes_at(target, rank), source, bytes);
    barrier_at(barrier, rank).count(0, -bytes);
  }
}

inline void bulk_copy(uint32_t target, const void* source, int32_t bytes, uint32_t barrier) {
  bulk_multicast(target, source, bytes, barrier, 1U << shim::cluster_rank());
}

}  // namespace gemmdock::kernels::ptx
