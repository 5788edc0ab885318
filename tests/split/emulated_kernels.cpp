#include "tests/split/emulated_kernels.hpp"

#include <string_view>

#include "tests/shim/run_plan.hpp"
#include "tests/split/warp_words.hpp"

#include "kernels/split/ampere_split.cu"

namespace gemmdock::shim {
namespace {

using kernels::split::Panel;

template <class Second>
std::function<void()> bind_two(void (*kernel)(Panel, Second), const core::Plan& plan, const core::Step& step) {
  return [kernel, panel = argument_of<Panel>(plan, step, 0), second = argument_of<Second>(plan, step, 1)] {
    kernel(panel, second);
  };
}

}  // namespace

std::function<void()> bind_split_kernel(const core::Plan& plan, const core::Step& step) {
  const std::string_view name = step.kernel;
  if (name == "split_pack") return bind_two(kernels::split::split_pack, plan, step);
  if (name == "split_pack_deep") return bind_two(kernels::split::split_pack_deep, plan, step);
  if (name == "split_product") return bind_two(kernels::split::split_product, plan, step);
  if (name == "split_join") return bind_two(kernels::split::split_join, plan, step);
  if (name == "split_repair") return bind_two(kernels::split::split_repair, plan, step);
  throw KernelFault("no kernel is named " + std::string(name));
}

}  // namespace gemmdock::shim
