#include "core/execute/plan.hpp"

#include <cstring>
#include <exception>

#include "core/execute/limits.hpp"
#include "core/problem/problem.hpp"
#include "core/support/error.hpp"
#include "core/support/sized_struct.hpp"

namespace gemmdock::core {

// The host's side of gemmdock_recorder. No exception may cross the plugin's C frames, so the first is kept for later.
class PlanRecorder {
 public:
  PlanRecorder(Plan& plan, const gemmdock_device& device, TensorMapEncoder* encoder)
      : plan_(plan), device_(device), encoder_(encoder) {}

  gemmdock_recorder table() {
    return {sizeof(gemmdock_recorder),
            0,
            this,
            guarded<&PlanRecorder::launch>,
            guarded<&PlanRecorder::fill>,
            guarded<&PlanRecorder::tensor_map>,
            guarded<&PlanRecorder::callback>};
  }

  void rethrow_failure() const {
    if (failure_) std::rethrow_exception(failure_);
  }

 private:
  static constexpr size_t kMaxSteps = size_t{1} << 18U;

  template <auto Method, class... Arguments>
  static void guarded(gemmdock_recorder* table, Arguments... arguments) noexcept {
    auto& self = *static_cast<PlanRecorder*>(table->host);
    if (self.failure_) return;
    try {
      (self.*Method)(arguments...);
    } catch (...) {
      self.failure_ = std::current_exception();
    }
  }

  void require_cuda(const char* step) const {
    if (device_.backend != GEMMDOCK_BACKEND_CUDA) fail(GEMMDOCK_PLUGIN_ERROR, "{} needs the cuda backend", step);
  }

  Step& add(Step::Kind kind) {
    if (plan_.steps_.size() == kMaxSteps) fail(GEMMDOCK_PLUGIN_ERROR, "it passes the limit of {} steps", kMaxSteps);
    Step& step = plan_.steps_.emplace_back();
    step.kind = kind;
    step.first_argument = plan_.arguments_.size();
    return step;
  }

  void attach(Step& step, const void* data, size_t bytes) {
    const size_t first = plan_.storage_.size();
    plan_.storage_.resize(first + (bytes + sizeof(Plan::Chunk) - 1) / sizeof(Plan::Chunk));
    if (bytes > 0) std::memcpy(static_cast<void*>(&plan_.storage_[first]), data, bytes);
    plan_.arguments_.push_back({first, bytes});
    ++step.argument_count;
  }

  void launch(const gemmdock_launch* original) {
    require_cuda("a launch");
    if (original == nullptr) fail(GEMMDOCK_PLUGIN_ERROR, "a launch is null");
    const auto launch = read_sized<gemmdock_launch>(original);
    check_launch(launch, device_);
    Step& step = add(Step::Kind::kLaunch);
    step.kernel = launch.kernel;
    step.grid = std::to_array(launch.grid);
    step.block = std::to_array(launch.block);
    step.cluster = std::to_array(launch.cluster);
    step.shared_bytes = launch.shared_bytes;
    step.dependent = (launch.flags & GEMMDOCK_LAUNCH_DEPENDENT) != 0;
    for (const auto& [data, bytes] : std::span(launch.arguments, launch.argument_count)) attach(step, data, bytes);
  }

  void fill(void* address, uint32_t value, uint64_t word_count) {
    if (word_count == 0) return;
    if (address == nullptr || reinterpret_cast<uintptr_t>(address) % sizeof(value) != 0) {
      fail(GEMMDOCK_PLUGIN_ERROR, "a fill's address is null or not aligned to 4 bytes");
    }
    Step& step = add(Step::Kind::kFill);
    step.address = address;
    step.value = value;
    step.word_count = word_count;
  }

  void tensor_map(const gemmdock_tensor_layout* original, gemmdock_tensor_map* encoded) {
    require_cuda("a tensor map");
    if (original == nullptr || encoded == nullptr) fail(GEMMDOCK_PLUGIN_ERROR, "a tensor map is null");
    const auto layout = read_sized<gemmdock_tensor_layout>(original);
    check_tensor_layout(layout, device_);
    *encoded = {};
    if (encoder_ != nullptr) encoder_->encode(layout, *encoded);
  }

  void callback(gemmdock_callback function, const void* payload, size_t bytes) {
    constexpr size_t kMaxPayloadBytes = 65536;
    if (function == nullptr || (payload == nullptr && bytes > 0))
      fail(GEMMDOCK_PLUGIN_ERROR, "a callback or its payload is null");
    if (bytes > kMaxPayloadBytes)
      fail(GEMMDOCK_PLUGIN_ERROR, "a payload passes the limit of {} bytes", kMaxPayloadBytes);
    Step& step = add(Step::Kind::kCallback);
    step.callback = function;
    attach(step, payload, bytes);
  }

  Plan& plan_;
  const gemmdock_device& device_;
  TensorMapEncoder* encoder_;
  std::exception_ptr failure_;
};

void Plan::clear() {
  steps_.clear();
  arguments_.clear();
  storage_.clear();
}

void Plan::record(const lower::HostStep& step, const gemmdock_device& device) {
  clear();
  PlanRecorder recorder(*this, device, nullptr);
  gemmdock_recorder table = recorder.table();
  plugin::Recorder helper(&table);
  lower::record(step, device, helper);
  recorder.rethrow_failure();
}

void Plan::record(const Variant& variant, const gemmdock_problem& problem, const gemmdock_device& device,
                  const gemmdock_operands& operands, void* workspace, TensorMapEncoder* encoder) {
  clear();
  PlanRecorder recorder(*this, device, encoder);
  gemmdock_recorder table = recorder.table();
  const int32_t result =
      variant.plugin->descriptor.record(&problem, &device, variant.original, &operands, workspace, &table);
  try {
    recorder.rethrow_failure();
  } catch (const Error& error) {
    fail(error.status(), "{} recorded a plan that cannot run: {}", variant.name, error.what());
  }
  if (result != 0) fail(GEMMDOCK_PLUGIN_ERROR, "{} failed to record its plan, with code {}", variant.name, result);
}

std::span<const std::byte> Plan::argument(const Step& step, size_t index) const {
  const Slice& slice = arguments_[step.first_argument + index];
  return {reinterpret_cast<const std::byte*>(storage_.data() + slice.first_chunk), slice.bytes};
}

std::span<const std::byte> Plan::argument_bytes(const Step& step) const {
  if (step.argument_count == 0) return {};
  const std::span<const std::byte> last = argument(step, step.argument_count - 1);
  return {argument(step, 0).data(), last.data() + last.size()};
}

Plan dry_plan(const Variant& variant, const gemmdock_problem& problem, const gemmdock_device& device) {
  Plan plan;
  plan.record(variant, problem, device, invented_operands(problem), invented_workspace());
  return plan;
}

std::string to_string(const Step& step) {
  if (step.kind == Step::Kind::kCallback) return "callback";
  if (step.kind == Step::Kind::kFill) return fmt::format("fill {} words with {:#x}", step.word_count, step.value);
  const auto shape = [](const std::array<uint32_t, 3>& size) {
    return fmt::format("{}x{}x{}", size[0], size[1], size[2]);
  };
  return fmt::format("launch {} grid {} block {} shared {}{}{}", step.kernel, shape(step.grid), shape(step.block),
                     step.shared_bytes, step.cluster[0] != 0 ? " cluster " + shape(step.cluster) : "",
                     step.dependent ? " dependent" : "");
}

}  // namespace gemmdock::core
