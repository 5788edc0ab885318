// gemmdock's own CPU plugin, with one variant for each instruction set. docs/cpu.md describes the design.
#include <array>
#include <gemmdock/plugin.hpp>

#include "plugins/cpu_simd/ieee_mode.hpp"
#include "plugins/cpu_simd/kernel_set.hpp"
#include "plugins/cpu_simd/schedule.hpp"

namespace gemmdock::cpu {
namespace {

struct InstructionSet {
  const KernelSet* kernels;
  bool (*is_present)();
};

struct Work {
  Schedule schedule;
  float* workspace;
};

struct TinyWork {
  const KernelSet* kernels;
  Product product;
};

struct CpuSimd {
  static plugin::Answer query(const plugin::Problem& problem, const plugin::Device& device,
                              const plugin::Variant& variant) {
    const auto& instructions = plugin::data_of<InstructionSet>(variant);
    if (!instructions.is_present()) return plugin::decline("this processor lacks the instructions");
    const Schedule schedule = make_schedule(*instructions.kernels, problem, device, {});
    if (schedule.workspace_bytes() > device.workspace_cap) return plugin::decline("its panels pass the workspace cap");
    return plugin::accept(estimate_seconds(schedule), schedule.workspace_bytes());
  }

  static void record(const plugin::Call& call, plugin::Recorder& recorder) {
    const KernelSet& kernels = *plugin::data_of<InstructionSet>(call.variant).kernels;
    if (const Product product = product_of(call.problem, call.operands); call.problem.batch == 1 && is_tiny(product)) {
      return recorder.callback(execute_tiny, TinyWork{&kernels, product});
    }
    recorder.callback(execute, Work{make_schedule(kernels, call.problem, call.device, call.operands),
                                    reinterpret_cast<float*>(call.workspace)});
  }

  static int32_t execute_tiny(gemmdock_callback_context* context) {
    const TinyWork& work = *static_cast<const TinyWork*>(context->payload);
    const IeeeMode ieee_mode;
    multiply_tiny(*work.kernels, work.product);
    return 0;
  }

  static int32_t execute(gemmdock_callback_context* context) {
    const Work& work = *static_cast<const Work*>(context->payload);
    run(work.schedule, work.workspace);
    return 0;
  }
};

constexpr uint32_t kClasses = GEMMDOCK_CLASS_STRICT | GEMMDOCK_CLASS_FP32;

#ifdef __x86_64__
bool has_avx2() { return __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma"); }
bool has_avx512() { return has_avx2() && __builtin_cpu_supports("avx512f"); }
constexpr InstructionSet kAvx512{&kAvx512Kernels, has_avx512};
constexpr InstructionSet kAvx2{&kAvx2Kernels, has_avx2};
#endif
constexpr InstructionSet kPortable{&kPortableKernels, [] { return true; }};

constexpr std::array kVariants{
#ifdef __x86_64__
    plugin::variant("avx512", kClasses, {.parameters = "tile 48x8", .data = &kAvx512}),
    plugin::variant("avx2", kClasses, {.parameters = "tile 16x6", .data = &kAvx2}),
#endif
    plugin::variant("portable", kClasses, {.parameters = "tile 8x4", .data = &kPortable}),
};

}  // namespace
}  // namespace gemmdock::cpu

GEMMDOCK_CPU_PLUGIN(gemmdock::cpu::CpuSimd, "cpu_simd", "1.0", gemmdock::cpu::kVariants)
