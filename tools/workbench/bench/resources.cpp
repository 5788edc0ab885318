#include "tools/workbench/bench/resources.hpp"

#include <cxxabi.h>

#include <algorithm>
#include <cstdlib>
#include <memory>

#include "core/cuda/context.hpp"
#include "core/execute/plan.hpp"

namespace gemmdock::bench {
namespace {

constexpr int64_t kWarpThreads = 32;
constexpr int64_t kRegistersPerMultiprocessor = 65536;

// Which resource a further block would run out of.
const char* scarcest(const gemmdock_device& device, int64_t resident, int64_t threads, int64_t registers,
                     int64_t shared_bytes) {
  constexpr int64_t kRegisterUnit = 8, kReservedSharedBytes = 1024;
  const int64_t more = resident + 1;
  if (more * threads > device.threads_per_multiprocessor) return "threads";
  if (more * (shared_bytes + kReservedSharedBytes) > device.shared_bytes_per_multiprocessor) return "shared memory";
  const int64_t allocated = (registers + kRegisterUnit - 1) / kRegisterUnit * kRegisterUnit;
  return more * threads * allocated > kRegistersPerMultiprocessor ? "registers" : "blocks";
}

}  // namespace

std::string demangle(const std::string& symbol) {
  if (!symbol.starts_with("_Z")) return symbol;
  const std::unique_ptr<char, void (*)(void*)> plain(abi::__cxa_demangle(symbol.c_str(), nullptr, nullptr, nullptr),
                                                     std::free);
  return plain ? plain.get() : symbol;
}

std::string kernel_name(const std::string& symbol) {
  std::string name = demangle(symbol);
  if (name.starts_with("void ")) name.erase(0, name.find(' ') + 1);
  return name.substr(0, name.rfind('('));
}

io::Json describe_kernels(core::Engine& engine, const core::Device& device, const core::Variant& variant,
                          const gemmdock_problem& problem) {
  io::Json kernels = io::Json::array();
  if (!device.is_gpu()) return kernels;
  const cuda::ContextScope context(device.id.index);
  const core::Plan plan = core::dry_plan(variant, problem, device.traits);
  for (const core::Step& step : plan.steps()) {
    if (step.kind != core::Step::Kind::kLaunch) continue;
    const cuda::Kernel kernel = engine.kernel(*variant.plugin, step.kernel, device.id.index);
    const int64_t blocks = int64_t{step.grid[0]} * step.grid[1] * step.grid[2];
    const int64_t threads = int64_t{step.block[0]} * step.block[1] * step.block[2];
    const int64_t whole_warps = (threads + kWarpThreads - 1) / kWarpThreads * kWarpThreads;
    const int64_t registers = kernel.attribute(cuda::KernelAttribute::kRegisters);
    const int64_t shared_bytes =
        kernel.attribute(cuda::KernelAttribute::kStaticSharedBytes) + int64_t{step.shared_bytes};
    const int64_t resident = kernel.blocks_per_multiprocessor(static_cast<int>(threads), step.shared_bytes);

    kernels.push_back(
        {{"name", kernel_name(step.kernel)},
         {"symbol", step.kernel},
         {"blocks", blocks},
         {"threads", threads},
         {"registers", registers},
         {"local_bytes", kernel.attribute(cuda::KernelAttribute::kLocalBytes)},
         {"shared_bytes", shared_bytes},
         {"blocks_per_multiprocessor", resident},
         {"occupancy", static_cast<double>(resident * whole_warps) / device.traits.threads_per_multiprocessor},
         {"limited_by", scarcest(device.traits, resident, whole_warps, registers, shared_bytes)},
         {"waves", static_cast<double>(blocks) / std::max<int64_t>(resident * device.traits.multiprocessors, 1)}});
  }
  return kernels;
}

}  // namespace gemmdock::bench
