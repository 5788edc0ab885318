#include "tools/workbench/bench/bench.hpp"

#include <algorithm>
#include <atomic>
#include <cstring>
#include <span>
#include <thread>
#include <utility>

#include "core/verify/parallel.hpp"
#include "tools/workbench/problems/families.hpp"

namespace gemmdock::bench {
namespace {

constexpr int64_t kCounter = 0, kCounterBytes = 8, kAlpha = 8, kBeta = 16, kScalarBytes = 24;

// Against `expected`, or with none against copies of `word`.
bool same_bits(const std::byte* found, const std::byte* expected, uint32_t word, int64_t bytes) {
  std::atomic<bool> same = true;
  verify::parallel_ranges(bytes, 1 << 20, [&](int64_t first, int64_t last) {
    const std::span words(reinterpret_cast<const uint32_t*>(found + first), (last - first) / sizeof(word));
    if (expected != nullptr ? std::memcmp(found + first, expected + first, last - first) != 0
                            : !std::ranges::all_of(words, [&](uint32_t value) { return value == word; })) {
      same = false;
    }
  });
  return same;
}

// Room for C, and for chunks of A and B large enough to copy at full speed.
int64_t fetch_size(const Layout& layout) {
  return std::max(layout.regions[kC].size, std::min<int64_t>(layout.regions[kC].start, 64 << 20));
}

}  // namespace

bool Bench::Buffer::reserve(int64_t bytes, Backend& backend, Memory (Backend::*allocate)(int64_t)) {
  if (bytes <= capacity_) return false;
  constexpr int64_t kMostSpare = 256 << 20;
  const int64_t wanted = bytes + std::min(bytes / 2, kMostSpare);
  backend.wait();
  memory_.reset();
  capacity_ = -1;
  memory_ = (backend.*allocate)(wanted);
  capacity_ = wanted;
  return true;
}

Bench::Bench(core::Engine& engine, core::Device device, Buffers buffers)
    : engine_(engine),
      device_(std::move(device)),
      buffers_(buffers),
      backend_(make_backend(device_)),
      scalars_(backend_->allocate(kScalarBytes)),
      host_scalars_(backend_->allocate_host(kScalarBytes)) {}

std::byte* Bench::on_device(size_t region, int64_t copy) const {
  if (buffers_ == Buffers::kExact) return exact_[region].get();
  return arena_.data() + copy * layout_.size + layout_.regions[region].start;
}

void Bench::load(const verify::Workload& workload) {
  backend_->wait();
  workload_ = workload;
  call_ = verify::call_of(workload);
  call_.stream = backend_->stream();
  call_.memory = device_.is_gpu() ? GEMMDOCK_MEMORY_DEVICE : GEMMDOCK_MEMORY_HOST;
  layout_ = lay_out(workload, buffers_ == Buffers::kGuarded);
  const auto& regions = layout_.regions;

  // The device comes first: it usually has less memory, and says so sooner.
  if (buffers_ == Buffers::kGuarded) arena_.reserve(layout_.size, *backend_, &Backend::allocate);
  for (size_t i = 0; buffers_ == Buffers::kExact && i < regions.size(); ++i) {
    // A captured graph still points at buffers whose size stays.
    if (!exact_[i] || exact_sizes_[i] != regions[i].size) exact_[i] = backend_->allocate(regions[i].size);
    exact_sizes_[i] = regions[i].size;
  }
  image_.reserve(c_is_given() ? layout_.size : regions[kC].start, *backend_, &Backend::allocate_host);
  fetched_.reserve(fetch_size(layout_), *backend_, &Backend::allocate_host);

  for (size_t i = 0; i < (c_is_given() ? regions.size() : kC); ++i) {
    fill_host(on_host(i), verify::kPoison, regions[i].packed_first);
    fill_host(on_host(i) + regions[i].packed_last, verify::kPoison, regions[i].size - regions[i].packed_last);
  }
  const auto matrix = [&](size_t index) {
    const Operand& operand = layout_.operands[index];
    return operand.view.with_data(index != kC || c_is_given() ? on_host(operand.region) + operand.first : nullptr);
  };
  product_ = verify::product_of(workload);
  product_.a = matrix(workload.right_side ? kB : kA);
  product_.b = matrix(workload.right_side ? kA : kB);
  product_.c = matrix(kC);
  if (workload.bias != verify::Bias::kNone) place_bias();
  verify::generate(*verify::find_family(workload.data), workload.seed, product_);
  upload_inputs();

  if (workload.device_scalars && device_.is_gpu()) {
    const std::array scalars{workload.alpha, workload.beta};
    std::memcpy(host_scalars_.get() + kAlpha, scalars.data(), sizeof(scalars));
    backend_->copy(scalars_.get() + kAlpha, host_scalars_.get() + kAlpha, sizeof(scalars));
    call_.device_alpha = reinterpret_cast<float*>(scalars_.get() + kAlpha);
    call_.device_beta = reinterpret_cast<float*>(scalars_.get() + kBeta);
    call_.alpha = call_.alpha_imag = call_.beta = call_.beta_imag = 0;
  }
}

void Bench::place_bias() {
  const int64_t row_stride = workload_.bias == verify::Bias::kPerRow ? 1 : 0;
  const int64_t bytes = workload_.element_bytes() * (row_stride == 1 ? workload_.m : workload_.n);
  bias_.reserve(bytes, *backend_, &Backend::allocate);
  host_bias_.reserve(bytes, *backend_, &Backend::allocate_host);
  product_.bias =
      verify::Matrix{nullptr, workload_.m, workload_.n, workload_.batch, row_stride, 1 - row_stride, 0}.with_data(
          host_bias_.data());
  call_.bias = reinterpret_cast<float*>(bias_.data());
}

void Bench::upload_inputs() {
  if (call_.bias != nullptr) {
    const int64_t count = workload_.bias == verify::Bias::kPerRow ? workload_.m : workload_.n;
    backend_->copy(bias_.data(), host_bias_.data(), count * workload_.element_bytes());
  }
  for (const size_t region : {kA, kB}) backend_->copy(on_device(region), on_host(region), layout_.regions[region].size);
}

std::optional<core::Error> Bench::attempt(const Contender& contender, const Work& work) {
  std::optional<core::Error> failure;
  watcher_(&contender);
  try {
    work();
  } catch (const core::Error& error) {
    failure = error;
  }
  try {
    backend_->wait_for_all_streams();
  } catch (const core::Error& error) {
    throw DeviceLost(failure.value_or(error).what());
  }
  watcher_(nullptr);
  return failure;
}

gemmdock_call Bench::arguments(int64_t copy) const {
  const auto address = [&](size_t index) {
    return reinterpret_cast<float*>(on_device(layout_.operands[index].region, copy) + layout_.operands[index].first);
  };
  gemmdock_call placed = call_;
  placed.a = address(kA);
  placed.b = address(kB);
  placed.c = address(kC);
  return placed;
}

const std::byte* Bench::execute(const Work& work, Order order, uint32_t prefill) {
  const int64_t size = layout_.regions[kC].size;
  prefill_ = prefill;
  const Work reset_and_call = [&] {
    c_is_given() ? backend_->copy(on_device(kC), on_host(kC), size) : backend_->fill(on_device(kC), prefill, size);
    if (order == Order::kIsolated) backend_->wait_for_all_streams();
    work();
    if (order == Order::kIsolated) backend_->wait_for_all_streams();
    // Time for work on another stream to run ahead of the reset.
    if (order == Order::kHeldBack) std::this_thread::sleep_for(std::chrono::milliseconds(3));
  };
  order == Order::kHeldBack ? backend_->queue_at_once(reset_and_call) : reset_and_call();
  backend_->copy(fetched_.data(), on_device(kC), size);
  backend_->wait();
  return fetched_.data() + layout_.operands[kC].first;
}

Execution Bench::execute(const Contender& contender, Order order, uint32_t prefill) {
  Execution execution;
  const Work counted_call = [&] {
    backend_->fill(scalars_.get() + kCounter, 0, kCounterBytes);
    gemmdock_call counted = arguments();
    counted.recomputed_elements = reinterpret_cast<uint64_t*>(scalars_.get() + kCounter);
    execution.outcome = multiply(engine_, contender, counted);
    backend_->copy(host_scalars_.get() + kCounter, scalars_.get() + kCounter, kCounterBytes);
  };
  execution.c = execute(counted_call, order, prefill);
  std::memcpy(&execution.recomputed_elements, host_scalars_.get() + kCounter, sizeof(uint64_t));
  return execution;
}

const char* Bench::stray_writes() {
  const Region& region = layout_.regions[kC];
  const Operand& operand = layout_.operands[kC];
  std::byte* const found = fetched_.data();
  const std::byte* const expected = c_is_given() ? on_host(kC) : nullptr;
  const auto is_intact = [&](int64_t first, int64_t last) {
    return same_bits(found + first, expected != nullptr ? expected + first : nullptr, prefill_, last - first);
  };
  // Putting the old values back into what is computed leaves only the rest to differ.
  const auto is_intact_beside = [&](const verify::Matrix& view) {
    const verify::Matrix c = view.row_stride == 1 ? view : view.transposed();
    verify::parallel_ranges(c.batch * c.columns, 1 + (1 << 18) / (c.rows + 1), [&](int64_t first, int64_t last) {
      for (int64_t line = first; line < last; ++line) {
        const verify::Range rows = c.stored_rows(line % c.columns);
        auto* const column = reinterpret_cast<std::byte*>(&c.at(line / c.columns, rows.first, line % c.columns));
        const int64_t bytes = rows.size * workload_.element_bytes();
        if (expected != nullptr) {
          std::memcpy(column, expected + (column - found), bytes);
        } else {
          std::fill_n(reinterpret_cast<uint32_t*>(column), bytes / sizeof(prefill_), prefill_);
        }
      }
    });
    return is_intact(0, region.size);
  };
  verify::Matrix c = operand.view.with_data(found + operand.first);
  if (c.has_triangle() && is_intact_beside(c)) return nullptr;
  const bool had_triangle = std::exchange(c.triangle, verify::Triangle::kBoth) != verify::Triangle::kBoth;
  const bool is_packed = region.packed_first != region.packed_last;
  if (is_packed ? !is_intact(0, region.packed_first) || !is_intact(region.packed_last, region.size)
                : !is_intact_beside(c)) {
    return "writes outside C";
  }
  return had_triangle ? "writes the other triangle of C" : nullptr;
}

bool Bench::inputs_are_intact() {
  const int64_t chunk = fetch_size(layout_);
  for (const size_t region : {kA, kB}) {
    for (int64_t done = 0; done < layout_.regions[region].size; done += chunk) {
      const int64_t bytes = std::min(chunk, layout_.regions[region].size - done);
      backend_->copy(fetched_.data(), on_device(region) + done, bytes);
      backend_->wait();
      if (same_bits(fetched_.data(), on_host(region) + done, 0, bytes)) continue;
      upload_inputs();
      return false;
    }
  }
  return true;
}

void Bench::restore_c(int64_t copy) {
  if (c_is_given()) backend_->copy(on_device(kC, copy), on_host(kC), layout_.regions[kC].size);
}

void Bench::replicate(int64_t copies) {
  if (arena_.reserve(copies * layout_.size, *backend_, &Backend::allocate)) upload_inputs();
  restore_c(0);
  for (int64_t made = 1; made < copies; made *= 2) {
    backend_->copy(on_device(kA, made), on_device(kA), std::min(made, copies - made) * layout_.size);
  }
}

}  // namespace gemmdock::bench
