// Runs a CUDA kernel's source on the CPU, with a fiber for each thread.
//
// A thread runs alone from one barrier to the next, and an asynchronous copy lands only when it is waited for. Both are
// the least that a GPU promises, so a missing barrier or wait gives a wrong result every time rather than now and then.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <stdexcept>

namespace gemmdock::shim {

struct Index {
  uint32_t x = 1, y = 1, z = 1;
};

// The order in which threads and blocks take their turns. A race that one order hides, the other shows.
enum class Order { kForward, kBackward };

struct Launch {
  Index grid;
  uint32_t threads = 1;
  uint32_t cluster_blocks = 1;
  bool cluster_along_x = false;  // Or else along y.
  uint32_t shared_bytes = 0;
  bool dependent = false;
};

// Something that a kernel did is undefined on a GPU.
class KernelFault : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

// Throws KernelFault. Not reentrant.
void run(const Launch& launch, Order order, const std::function<void()>& kernel);

inline int tf32_multiplies = 0;  // By the first thread of each block.

// For the kernel that is running.
inline Index thread_index, block_index, block_size, grid_size;
void sync_warp();
void sync_block();
void sync_cluster();
void wait_until(const std::function<bool()>& condition);
uint32_t cluster_rank();
float* dynamic_shared();
const float* in_cluster_block(const float* local, int rank);
void start_copy(void* shared, const void* global, int bytes, int source_bytes);
void commit_copies();
void wait_for_copies(int pending_groups);
void wait_for_prior_grids();

}  // namespace gemmdock::shim
