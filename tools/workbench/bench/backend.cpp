#include "tools/workbench/bench/backend.hpp"

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <bit>
#include <chrono>
#include <cstring>
#include <thread>

#include "core/cuda/context.hpp"
#include "core/cuda/memory.hpp"
#include "core/cuda/stream.hpp"
#include "core/support/error.hpp"
#include "core/support/text.hpp"
#include "core/verify/parallel.hpp"

namespace gemmdock::bench {
namespace {

using Clock = std::chrono::steady_clock;
constexpr int64_t kFloatsPerTask = 1 << 19;

double seconds_since(Clock::time_point start) { return std::chrono::duration<double>(Clock::now() - start).count(); }

[[noreturn]] void fail_to_allocate(int64_t count) {
  core::fail(GEMMDOCK_OUT_OF_MEMORY, "cannot allocate {} of host memory", core::format_bytes(count * sizeof(float)));
}

Floats map_pages(int64_t count, int flags) {
  const size_t bytes = std::max<int64_t>(count, 1) * sizeof(float);
  void* address = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | flags, -1, 0);
  if (address == MAP_FAILED) fail_to_allocate(count);
  madvise(address, bytes, (flags & MAP_NORESERVE) != 0 ? MADV_NOHUGEPAGE : MADV_HUGEPAGE);
  return {static_cast<float*>(address), [bytes](float* data) { munmap(data, bytes); }};
}

// Faulting pages in is the slow part of a large allocation, so it uses every core.
Floats map_host_memory(int64_t count) {
  const int64_t page_floats = sysconf(_SC_PAGESIZE) / static_cast<int64_t>(sizeof(float));
  if (count / page_floats > sysconf(_SC_PHYS_PAGES)) fail_to_allocate(count);
  Floats memory = map_pages(count, 0);
  verify::parallel_ranges(count, kFloatsPerTask, [&](int64_t first, int64_t last) {
    for (int64_t i = first; i < last; i += page_floats) memory.get()[i] = 0;
  });
  return memory;
}

class CpuBackend final : public Backend {
 public:
  Floats allocate(int64_t count) override { return map_host_memory(count); }
  Floats allocate_host(int64_t count) override { return map_host_memory(count); }
  Floats allocate_sparse(int64_t count) override { return map_pages(count, MAP_NORESERVE); }

  void copy(float* destination, const float* source, int64_t count) override {
    verify::parallel_ranges(count, kFloatsPerTask, [&](int64_t first, int64_t last) {
      std::memcpy(destination + first, source + first, (last - first) * sizeof(float));
    });
  }
  void fill(float* destination, uint32_t word, int64_t count) override { fill_host(destination, word, count); }
  void wait() override {}
  void wait_for_all_streams() override {}
  void queue_at_once(const Work& work) override { work(); }
  void disturb() override {}

  Interval time(const Work& lead_in, const Work& work) override {
    lead_in();
    const Clock::time_point start = Clock::now();
    work();
    return {seconds_since(start)};
  }

  Work capture(const Work& /*work*/) override { core::fail(GEMMDOCK_NOT_SUPPORTED, "graphs need a GPU"); }
  void* stream() const override { return nullptr; }

  // A server reports the sum of its caches, of which one core reaches only a part.
  int64_t cache_bytes() const override {
    return std::clamp<int64_t>(sysconf(_SC_LEVEL3_CACHE_SIZE), 8 << 20, 64 << 20);
  }
};

class GpuBackend final : public Backend {
 public:
  explicit GpuBackend(const core::Device& device) : context_(device.id.index), cache_bytes_(device.traits.l2_bytes) {}
  ~GpuBackend() override { cuda::driver().synchronize_context.attempt(); }

  Floats allocate(int64_t count) override {
    const auto memory = std::make_shared<cuda::DeviceMemory>(std::max<int64_t>(count, 1) * sizeof(float));
    return {memory, memory->data()};
  }

  // Memory that cannot be pinned still works, more slowly.
  Floats allocate_host(int64_t count) override {
    Floats memory = map_host_memory(count);
    if (cuda::driver().register_host.attempt(memory.get(), count * sizeof(float), 0) != cuda::kSuccess) return memory;
    return {memory.get(), [memory](float* data) { cuda::driver().unregister_host.attempt(data); }};
  }

  void copy(float* destination, const float* source, int64_t count) override {
    if (count > 0) cuda::copy_async(destination, source, count * sizeof(float), stream_.get());
  }
  void fill(float* destination, uint32_t word, int64_t count) override {
    if (count > 0) cuda::fill_async(destination, word, count, stream_.get());
  }
  void wait() override { stream_.synchronize(); }
  void wait_for_all_streams() override { cuda::driver().synchronize_context(); }

  void queue_at_once(const Work& work) override {
    struct Opener {
      ~Opener() { open = true; }
      std::atomic<bool>& open;
    };
    wait();
    gate_open_ = false;
    const Opener opener{gate_open_};
    cuda::driver().launch_host_function(stream_.get(), wait_at_gate, &gate_open_);
    work();
  }

  Interval time(const Work& lead_in, const Work& work) override {
    queue_at_once([&] {
      lead_in();
      start_.record(stream_.get());
      work();
      stop_.record(stream_.get());
    });
    wait();
    const Clock::time_point done = Clock::now();
    wait_for_all_streams();
    const double straggling = seconds_since(done);
    return {stop_.seconds_since(start_), straggling};
  }

  Work capture(const Work& work) override {
    const auto graph = std::make_shared<cuda::Graph>(stream_.get(), work);
    return [graph, this] { graph->launch(stream_.get()); };
  }

  void disturb() override {
    constexpr int64_t kFloats = 16 << 20;
    if (!distraction_) distraction_ = allocate(kFloats);
    cuda::fill_async(distraction_.get(), 0, kFloats, other_stream_.get());
  }

  void* stream() const override { return stream_.get(); }
  int64_t cache_bytes() const override { return cache_bytes_; }

 private:
  // Gives up after a while, or a call that waits for the device would wait for ever.
  static void wait_at_gate(void* gate) {
    constexpr double kLongestWait = 0.005;
    const Clock::time_point start = Clock::now();
    while (!static_cast<std::atomic<bool>*>(gate)->load() && seconds_since(start) < kLongestWait) {
      std::this_thread::yield();
    }
  }

  cuda::ContextScope context_;
  int64_t cache_bytes_;
  cuda::Stream stream_, other_stream_;
  cuda::Event start_, stop_;
  std::atomic<bool> gate_open_ = true;
  Floats distraction_;
};

}  // namespace

std::unique_ptr<Backend> make_backend(const core::Device& device) {
  if (device.is_gpu()) return std::make_unique<GpuBackend>(device);
  return std::make_unique<CpuBackend>();
}

void fill_host(float* destination, uint32_t word, int64_t count) {
  verify::parallel_ranges(count, kFloatsPerTask, [&](int64_t first, int64_t last) {
    std::fill(destination + first, destination + last, std::bit_cast<float>(word));
  });
}

}  // namespace gemmdock::bench
