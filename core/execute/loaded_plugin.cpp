#include "core/execute/loaded_plugin.hpp"

#include <algorithm>
#include <cstring>

#include "core/cuda/context.hpp"
#include "core/cuda/memory.hpp"
#include "core/select/candidates.hpp"
#include "core/support/error.hpp"

namespace gemmdock::core {
namespace {

constexpr uint32_t kFirstWithClusters = 90;

std::string message_or(const char* buffer, const char* otherwise) {
  return *buffer != '\0' ? std::string(buffer, strnlen(buffer, GEMMDOCK_MESSAGE_BYTES)) : otherwise;
}

// A cubin for sm_90 that was assembled from older PTX has no griddepcontrol.wait, so it must not start early.
bool can_wait_for_prior_grids(const Plugin& plugin, const gemmdock_image& loaded) {
  return std::ranges::any_of(plugin.images, [&](const gemmdock_image& image) {
    return image.kind == GEMMDOCK_IMAGE_PTX && image.compute_capability >= kFirstWithClusters &&
           image.compute_capability <= loaded.compute_capability;
  });
}

}  // namespace

LoadedPlugin::LoadedPlugin(const Plugin& plugin, const gemmdock_device& device, const cuda::JitOptions& jit)
    : plugin_(plugin), device_(device) {
  if (device.backend == GEMMDOCK_BACKEND_CUDA && !plugin.images.empty()) load_module(jit);
  if (plugin.descriptor.open == nullptr) return;
  std::array<char, GEMMDOCK_MESSAGE_BYTES> error{};
  if (plugin.descriptor.open(&device_, &state_, error.data()) != 0) {
    fail(GEMMDOCK_PLUGIN_ERROR, "plugin {} cannot start: {}", plugin.name,
         message_or(error.data(), "it gives no reason"));
  }
  must_close_ = plugin.descriptor.close != nullptr;
}

LoadedPlugin::~LoadedPlugin() {
  if (must_close_) plugin_.descriptor.close(state_);
}

void LoadedPlugin::abandon() {
  must_close_ = false;
  if (module_) module_->abandon();
}

void LoadedPlugin::load_module(const cuda::JitOptions& jit) {
  std::vector<std::string> failures;
  for (const gemmdock_image& image : usable_images(plugin_, device_.compute_capability, jit.wants_ptx())) {
    try {
      module_.emplace(image.data, jit);
    } catch (const Error& error) {
      if (error.status() != GEMMDOCK_PLUGIN_ERROR) fail(error.status(), "plugin {}: {}", plugin_.name, error.what());
      failures.push_back(fmt::format("{}: {}", target_name(image), error.what()));
      continue;
    }
    launches_dependents_ = can_wait_for_prior_grids(plugin_, image);
    return;
  }
  fail(GEMMDOCK_PLUGIN_ERROR, "plugin {} ({}) cannot be loaded on this sm_{} GPU: {}", plugin_.name,
       plugin_.path.string(), device_.compute_capability,
       failures.empty() ? "it was built for another" : join(failures, "\n"));
}

cuda::Kernel LoadedPlugin::kernel(const char* name) const {
  if (!module_) fail(GEMMDOCK_PLUGIN_ERROR, "there is no device code to hold the kernel {}", quote(name));
  const cuda::Driver& api = cuda::driver();
  const cuda::Kernel kernel = module_->kernel(name);
  // Both are only permissions: the split between shared memory and L1 follows each launch's own request.
  const int room =
      static_cast<int>(device_.shared_bytes_per_block) - kernel.attribute(cuda::KernelAttribute::kStaticSharedBytes);
  api.set_kernel_attribute(kernel.get(), cuda::KernelAttribute::kMaxDynamicSharedBytes, room);
  if (device_.compute_capability >= kFirstWithClusters) {
    api.set_kernel_attribute(kernel.get(), cuda::KernelAttribute::kNonPortableClusterSize, 1);
  }
  return kernel;
}

const LoadedPlugin::Launchable& LoadedPlugin::launchable(const char* name) {
  return kernels_.find_or_add(reinterpret_cast<uintptr_t>(name), [&] {
    const cuda::RelaxedCapture relaxed;
    const cuda::Kernel found = kernel(name);
    const bool takes_any_cluster = device_.compute_capability >= kFirstWithClusters &&
                                   found.attribute(cuda::KernelAttribute::kRequiredClusterWidth) == 0;
    return Launchable{found, static_cast<uint32_t>(found.attribute(cuda::KernelAttribute::kMaxThreadsPerBlock)),
                      static_cast<uint32_t>(found.attribute(cuda::KernelAttribute::kMaxDynamicSharedBytes)),
                      found.parameter_bytes(), takes_any_cluster};
  });
}

void LoadedPlugin::check(const Plan& plan, const Step& step) {
  const Launchable& target = launchable(step.kernel);
  if (const uint32_t threads = step.block[0] * step.block[1] * step.block[2]; threads > target.max_threads) {
    fail(GEMMDOCK_PLUGIN_ERROR, "{} is launched with {} threads a block, but its registers or launch bounds allow {}",
         step.kernel, threads, target.max_threads);
  }
  if (step.shared_bytes > target.max_dynamic_shared_bytes) {
    fail(GEMMDOCK_PLUGIN_ERROR, "{} is launched with {} bytes of dynamic shared memory, but has room for {}",
         step.kernel, step.shared_bytes, target.max_dynamic_shared_bytes);
  }
  if (!target.parameter_bytes) return;
  const std::vector<size_t>& expected = *target.parameter_bytes;
  if (step.argument_count != expected.size()) {
    fail(GEMMDOCK_PLUGIN_ERROR, "{} takes {} arguments, but is given {}", step.kernel, expected.size(),
         step.argument_count);
  }
  for (size_t index = 0; index < expected.size(); ++index) {
    if (const size_t given = plan.argument(step, index).size(); given != expected[index]) {
      fail(GEMMDOCK_PLUGIN_ERROR, "argument {} of {} takes {} bytes, but is given {}", index + 1, step.kernel,
           expected[index], given);
    }
  }
}

// A captured launch is an ordinary node: a program's cudaGraphGetEdges fails on the edge of a dependent launch. It
// always names its cluster, since updating an executable from a node with none would keep the old node's.
cuda::KernelLaunch LoadedPlugin::launch_of(const Plan& plan, const Step& step, bool capturing,
                                           std::vector<void*>& arguments) {
  const Launchable& target = launchable(step.kernel);
  const bool needs_unit_cluster = capturing && target.takes_any_cluster && step.cluster[0] == 0;
  return {target.kernel.get(),
          step.grid,
          step.block,
          needs_unit_cluster ? std::array{1U, 1U, 1U} : step.cluster,
          step.shared_bytes,
          step.dependent && launches_dependents_ && !capturing,
          arguments.data() + step.first_argument,
          plan.argument_bytes(step)};
}

bool LoadedPlugin::launch_as_graph(const Plan& plan, const Queue& queue, std::vector<void*>& arguments) {
  const std::vector<Step>& steps = plan.steps();
  if (queue.graphs == nullptr || steps.size() < cuda::GraphCache::kLeastKernels ||
      steps.size() > cuda::GraphCache::kMostKernels) {
    return false;
  }
  std::array<cuda::KernelLaunch, cuda::GraphCache::kMostKernels> kernels;
  for (size_t index = 0; index < steps.size(); ++index) {
    if (steps[index].kind != Step::Kind::kLaunch) return false;
    kernels[index] = launch_of(plan, steps[index], false, arguments);
  }
  return queue.graphs->launch(std::span(kernels).first(steps.size()), queue.stream);
}

void LoadedPlugin::capture_one_thread(const char* name, std::vector<void*> arguments, cuda::StreamHandle stream) {
  cuda::launch(launch_of({}, {.kernel = name, .grid = {1, 1, 1}, .block = {1, 1, 1}}, true, arguments), stream);
}

void LoadedPlugin::fill(const Step& step, cuda::StreamHandle stream) const {
  if (device_.backend == GEMMDOCK_BACKEND_CUDA)
    return cuda::fill_async(step.address, step.value, step.word_count, stream);
  std::fill_n(static_cast<uint32_t*>(step.address), step.word_count, step.value);
}

void LoadedPlugin::call_back(const Plan& plan, const Step& step, cuda::StreamHandle stream) const {
  gemmdock_callback_context context{sizeof(context), 0, stream, state_, plan.argument(step, 0).data(), {}};
  if (const int32_t result = step.callback(&context); result != 0) {
    fail(GEMMDOCK_EXECUTION_FAILED, "{} (code {})", message_or(context.error, "it gives no reason"), result);
  }
}

void LoadedPlugin::check(const Plan& plan, const Variant& variant) try {
  for (const Step& step : plan.steps()) {
    if (step.kind == Step::Kind::kLaunch) check(plan, step);
  }
} catch (const Error& error) {
  fail(error.status(), "{}: {}", variant.name, error.what());
}

void LoadedPlugin::run(const Plan& plan, const Variant& variant, const Queue& queue, std::vector<void*>& arguments) {
  check(plan, variant);
  arguments.clear();
  for (const Step& step : plan.steps()) {
    for (size_t index = 0; index < step.argument_count; ++index) {
      arguments.push_back(const_cast<std::byte*>(plan.argument(step, index).data()));
    }
  }

  try {
    if (launch_as_graph(plan, queue, arguments)) return;
  } catch (const Error& error) {
    // The driver does not say how much of a graph that failed has run.
    fail(GEMMDOCK_EXECUTION_FAILED, "{} failed: {}", variant.name, error.what());
  }

  size_t done = 0;
  try {
    for (const Step& step : plan.steps()) {
      if (step.kind == Step::Kind::kLaunch)
        cuda::launch(launch_of(plan, step, queue.capturing, arguments), queue.stream);
      if (step.kind == Step::Kind::kFill) fill(step, queue.stream);
      if (step.kind == Step::Kind::kCallback) call_back(plan, step, queue.stream);
      ++done;
    }
  } catch (const Error& error) {
    fail(done > 0 ? GEMMDOCK_EXECUTION_FAILED : error.status(), "{} failed in step {} of {} ({}): {}", variant.name,
         done + 1, plan.steps().size(), to_string(plan.steps()[done]), error.what());
  }
}

}  // namespace gemmdock::core
