#include <cstdio>

#include "tools/workbench/kernel_file/kernel.hpp"
#include "tools/workbench/kernel_file/product.hpp"

namespace gemmdock::kernel_file {
namespace {

struct CallbackPolicy {
  struct Payload {
    const Kernel* kernel;
    gemmdock_problem problem;
    gemmdock_operands operands;
  };

  static plugin::Answer query(const gemmdock_problem& problem, const gemmdock_device& device,
                              const gemmdock_variant& variant) {
    const char* reason = device.capturing != 0 ? "it chooses its own stream, so it cannot be captured in a graph"
                                               : objection(plugin::data_of<Kernel>(variant).launch, problem);
    return reason != nullptr ? plugin::decline(reason) : plugin::accept(plugin::flops(problem) / device.fp32_flops);
  }

  static void record(const plugin::Call& call, plugin::Recorder& recorder) {
    recorder.callback(run, Payload{&plugin::data_of<Kernel>(call.variant), call.problem, call.operands});
  }

  static int32_t run(gemmdock_callback_context* context) {
    const auto& [kernel, problem, operands] = *static_cast<const Payload*>(context->payload);
    try {
      kernel->multiply(problem, operands, context->stream);
    } catch (const std::exception& error) {
      std::snprintf(context->error, sizeof(context->error), "%s", error.what());
      return 1;
    }
    return 0;
  }
};

}  // namespace

gemmdock_plugin describe_callback(uint32_t backend) { return plugin::describe<CallbackPolicy>("", "", backend, {}); }

}  // namespace gemmdock::kernel_file
