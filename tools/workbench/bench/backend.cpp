#include "tools/workbench/bench/backend.hpp"

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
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
constexpr int64_t kBytesPerTask = 1 << 21;

double seconds_since(Clock::time_point start) { return std::chrono::duration<double>(Clock::now() - start).count(); }

[[noreturn]] void fail_to_allocate(int64_t bytes) {
  core::fail(GEMMDOCK_OUT_OF_MEMORY, "cannot allocate {} of host memory", core::format_bytes(bytes));
}

Memory map_pages(int64_t bytes, int flags) {
  const size_t length = std::max<int64_t>(bytes, 1);
  void* address = mmap(nullptr, length, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | flags, -1, 0);
  if (address == MAP_FAILED) fail_to_allocate(bytes);
  madvise(address, length, (flags & MAP_NORESERVE) != 0 ? MADV_NOHUGEPAGE : MADV_HUGEPAGE);
  return {static_cast<std::byte*>(address), [length](std::byte* data) { munmap(data, length); }};
}

// Faulting pages in is the slow part of a large allocation, so it uses every core.
Memory map_host_memory(int64_t bytes) {
  const int64_t page_bytes = sysconf(_SC_PAGESIZE);
  if (bytes / page_bytes > sysconf(_SC_PHYS_PAGES)) fail_to_allocate(bytes);
  Memory memory = map_pages(bytes, 0);
  verify::parallel_ranges(bytes, kBytesPerTask, [&](int64_t first, int64_t last) {
    for (int64_t i = first; i < last; i += page_bytes) memory.get()[i] = {};
  });
  return memory;
}

class CpuBackend final : public Backend {
 public:
  Memory allocate(int64_t bytes) override { return map_host_memory(bytes); }
  Memory allocate_host(int64_t bytes) override { return map_host_memory(bytes); }
  Memory allocate_sparse(int64_t bytes) override { return map_pages(bytes, MAP_NORESERVE); }

  void copy(std::byte* destination, const std::byte* source, int64_t bytes) override {
    verify::parallel_ranges(bytes, kBytesPerTask, [&](int64_t first, int64_t last) {
      std::memcpy(destination + first, source + first, last - first);
    });
  }
  void fill(std::byte* destination, uint32_t word, int64_t bytes) override { fill_host(destination, word, bytes); }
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

  Memory allocate(int64_t bytes) override {
    const auto memory = std::make_shared<cuda::DeviceMemory>(std::max<int64_t>(bytes, 1));
    return {memory, memory->data<std::byte>()};
  }

  // Memory that cannot be pinned still works, more slowly.
  Memory allocate_host(int64_t bytes) override {
    Memory memory = map_host_memory(bytes);
    if (cuda::driver().register_host.attempt(memory.get(), bytes, 0) != cuda::kSuccess) return memory;
    return {memory.get(), [memory](std::byte* data) { cuda::driver().unregister_host.attempt(data); }};
  }

  void copy(std::byte* destination, const std::byte* source, int64_t bytes) override {
    if (bytes > 0) cuda::copy_async(destination, source, bytes, stream_.get());
  }
  void fill(std::byte* destination, uint32_t word, int64_t bytes) override {
    if (bytes > 0) cuda::fill_async(destination, word, bytes / sizeof(word), stream_.get());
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
    constexpr int64_t kBytes = 64 << 20;
    if (!distraction_) distraction_ = allocate(kBytes);
    cuda::fill_async(distraction_.get(), 0, kBytes / sizeof(uint32_t), other_stream_.get());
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
  Memory distraction_;
};

}  // namespace

std::unique_ptr<Backend> make_backend(const core::Device& device) {
  if (device.is_gpu()) return std::make_unique<GpuBackend>(device);
  return std::make_unique<CpuBackend>();
}

void fill_host(std::byte* destination, uint32_t word, int64_t bytes) {
  verify::parallel_ranges(bytes, kBytesPerTask, [&](int64_t first, int64_t last) {
    std::fill_n(reinterpret_cast<uint32_t*>(destination + first), (last - first) / sizeof(word), word);
  });
}

}  // namespace gemmdock::bench
