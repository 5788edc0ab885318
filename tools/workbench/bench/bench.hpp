// Holds one workload's data on a device, and runs contenders on it. Its buffers only grow, and serve every workload.
#pragma once

#include <array>
#include <functional>
#include <memory>
#include <stdexcept>
#include <string>

#include "core/support/error.hpp"
#include "core/verify/validator.hpp"
#include "tools/workbench/bench/backend.hpp"
#include "tools/workbench/bench/contender.hpp"
#include "tools/workbench/bench/layout.hpp"

namespace gemmdock::bench {

// A contender has left the device unusable for this process, as an illegal address does.
struct DeviceLost : std::runtime_error {
  using std::runtime_error::runtime_error;
};

struct Execution {
  core::Outcome outcome;
  const std::byte* c = nullptr;  // On the host, until the bench is used again.
  uint64_t recomputed_elements = 0;
};

class Bench {
 public:
  enum class Buffers {
    kGuarded,
    kExact  // An allocation of its own for each operand, with nothing to spare, for memory checkers.
  };
  enum class Order {
    kPlain,
    kHeldBack,  // C is reset only after the call is queued, which undoes work that ignores the stream.
    kIsolated   // The whole device is idle before and after the call.
  };

  // Told before a contender runs, and with null afterwards.
  using Watcher = std::function<void(const Contender*)>;

  Bench(core::Engine& engine, core::Device device, Buffers buffers = Buffers::kGuarded);

  core::Engine& engine() { return engine_; }
  const core::Device& device() const { return device_; }
  Backend& backend() { return *backend_; }
  void set_watcher(Watcher watcher) { watcher_ = std::move(watcher); }

  // Makes the data and puts it on the device.
  void load(const verify::Workload& workload);
  const verify::Workload& workload() const { return workload_; }
  const verify::Product& product() const { return product_; }

  // Runs `work`, which calls the contender, and returns the error that it ended with, if any. Throws DeviceLost.
  std::optional<core::Error> attempt(const Contender& contender, const Work& work);

  // Resets C (with beta = 0, to `prefill`), calls the contender and fetches C.
  Execution execute(const Contender& contender, Order order = Order::kPlain, uint32_t prefill = verify::kPoison);
  const std::byte* execute(const Work& work, Order order = Order::kPlain, uint32_t prefill = verify::kPoison);

  // Both spoil the fetched C. The first gives the fault or null; the second puts A and B back if they have changed.
  const char* stray_writes();
  bool inputs_are_intact();

  // Makes the device hold this many copies of the operands.
  void replicate(int64_t copies);
  void restore_c(int64_t copy);
  gemmdock_call arguments(int64_t copy = 0) const;
  // Only queues the call.
  core::Outcome call(const Contender& contender, int64_t copy = 0) {
    return multiply(engine_, contender, arguments(copy));
  }

 private:
  class Buffer {
   public:
    std::byte* data() const { return memory_.get(); }
    // Returns whether the content is lost.
    bool reserve(int64_t bytes, Backend& backend, Memory (Backend::*allocate)(int64_t));

   private:
    Memory memory_;
    int64_t capacity_ = -1;
  };

  bool c_is_given() const { return workload_.beta != 0.0F || workload_.one_array || workload_.overwrites_an_input(); }
  std::byte* on_device(size_t region, int64_t copy = 0) const;
  std::byte* on_host(size_t region) const { return image_.data() + layout_.regions[region].start; }
  void place_bias();
  void upload_inputs();

  core::Engine& engine_;
  core::Device device_;
  Buffers buffers_;
  std::unique_ptr<Backend> backend_;
  Watcher watcher_ = [](const Contender*) {};

  verify::Workload workload_;
  gemmdock_call call_{};
  Layout layout_;
  verify::Product product_;
  uint32_t prefill_ = verify::kPoison;

  Buffer arena_, image_, fetched_, bias_, host_bias_;
  std::array<Memory, 3> exact_;
  std::array<int64_t, 3> exact_sizes_{};
  Memory scalars_, host_scalars_;  // The guard's counter, alpha and beta.
};

}  // namespace gemmdock::bench
