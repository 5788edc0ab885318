#include "tests/kernels/emulated_kernels.hpp"

#include <map>
#include <string>
#include <tuple>

#include "tests/support/emulator/run_plan.hpp"
#include "tests/support/emulator/warp_words.hpp"

#include "kernels/fp16x3/ampere_split.cu"
#include "kernels/fp16x3/hopper_split.cu"
#include "kernels/ladder/10_tma_wgmma.cu"
#include "kernels/ladder/11_warp_specialized.cu"
#include "kernels/ladder/8_tf32_mma.cu"
#include "kernels/ladder/9_tf32x3_mma.cu"
#include "kernels/tf32x3/hopper_fused.cu"

namespace gemmdock::shim {
namespace {

template <class... Arguments>
std::function<void()> bind_arguments(void (*kernel)(Arguments...), const core::Plan& plan, const core::Step& step) {
  size_t index = 0;  // Braces fix the order.
  return [kernel, arguments = std::tuple{argument_of<Arguments>(plan, step, index++)...}] {
    std::apply(kernel, arguments);
  };
}

template <auto Kernel>
std::function<void()> binder(const core::Plan& plan, const core::Step& step) {
  return bind_arguments(Kernel, plan, step);
}

}  // namespace

std::function<void()> bind_split_kernel(const core::Plan& plan, const core::Step& step) {
  using namespace kernels::fp16x3;
  using namespace kernels::tf32x3;
  static const std::map<std::string, KernelBinder> binders{
      {"split_pack", binder<split_pack>},
      {"split_pack_deep", binder<split_pack_deep>},
      {"split_product", binder<split_product>},
      {"split_single", binder<split_single>},
      {"split_pair", binder<split_pair>},
      {"split_join", binder<split_join>},
      {"hopper_split_repair", binder<hopper_split_repair>},
      {"ampere_split_repair", binder<ampere_split_repair>},
      {"fused_pack", binder<fused_pack>},
      {"fused_128x128_packed", binder<fused_128x128_packed>},
      {"fused_shallow_packed", binder<fused_shallow_packed>},
      {"fused_align", binder<fused_align>},
      {"fused_128x128", binder<fused_128x128>},
      {"fused_128x128_tma", binder<fused_128x128_tma>},
      {"fused_shallow", binder<fused_shallow>},
      {"fused_shallow_tma", binder<fused_shallow_tma>},
      {"fused_128x64", binder<fused_128x64>},
      {"fused_128x64_tma", binder<fused_128x64_tma>},
      {"fused_128x32", binder<fused_128x32>},
      {"fused_128x32_tma", binder<fused_128x32_tma>},
      {"fused_64x64", binder<fused_64x64>},
      {"fused_64x64_tma", binder<fused_64x64_tma>},
      {"fused_64x32", binder<fused_64x32>},
      {"fused_64x32_tma", binder<fused_64x32_tma>},
      {"sgemm_tf32_mma", binder<kernels::ladder::sgemm_tf32_mma>},
      {"sgemm_tf32x3_mma", binder<kernels::ladder::sgemm_tf32x3_mma>},
      {"sgemm_tma_wgmma", binder<kernels::ladder::sgemm_tma_wgmma>},
      {"sgemm_warp_specialized", binder<kernels::ladder::sgemm_warp_specialized>},
      {"sgemm_split_k_reduction", binder<kernels::simt::sgemm_split_k_reduction>}};
  return binders.at(step.kernel)(plan, step);
}

}  // namespace gemmdock::shim
