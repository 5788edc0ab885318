// The few operations that validation and timing need of a device. Copies and fills are queued in order with calls.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>

#include "core/execute/devices.hpp"

namespace gemmdock::bench {

using Memory = std::shared_ptr<std::byte>;
using Work = std::function<void()>;

struct Interval {
  double seconds = 0;
  double straggling_seconds = 0;  // How long the device stayed busy after the stream was done.
};

class Backend {
 public:
  virtual ~Backend() = default;

  // These throw GEMMDOCK_OUT_OF_MEMORY, naming the size.
  virtual Memory allocate(int64_t bytes) = 0;
  virtual Memory allocate_host(int64_t bytes) = 0;
  // For device memory of which little will be touched.
  virtual Memory allocate_sparse(int64_t bytes) { return allocate(bytes); }

  virtual void copy(std::byte* destination, const std::byte* source, int64_t bytes) = 0;
  virtual void fill(std::byte* destination, uint32_t word, int64_t bytes) = 0;
  virtual void wait() = 0;
  virtual void wait_for_all_streams() = 0;

  // Holds the stream back until `work` is queued whole, so that the host's speed leaves no gaps in it.
  virtual void queue_at_once(const Work& work) = 0;
  // Runs `lead_in` untimed, and `work` straight after it.
  virtual Interval time(const Work& lead_in, const Work& work) = 0;
  // Captures the work in a graph; the result replays it. Throws GEMMDOCK_NOT_SUPPORTED on the CPU.
  virtual Work capture(const Work& work) = 0;
  // Keeps part of the device busy from another stream for a moment.
  virtual void disturb() = 0;

  virtual void* stream() const = 0;
  virtual int64_t cache_bytes() const = 0;
};

// A GPU's context stays current on this thread while the backend lives.
std::unique_ptr<Backend> make_backend(const core::Device& device);

void fill_host(std::byte* destination, uint32_t word, int64_t bytes);

}  // namespace gemmdock::bench
