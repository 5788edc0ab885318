// A plugin whose product waits its turn on the stream, as a kernel does. Loading it loads the fake driver.
#include <algorithm>
#include <gemmdock/plugin.hpp>

#include "tests/support/fake_cuda/fake_cuda.hpp"
#include "tests/support/fake_cuda/job.hpp"

namespace gemmdock::plugin {
namespace {

int32_t launch_job(gemmdock_callback_context* context) {
  const auto& job = *static_cast<const fake::Job*>(context->payload);
  return fake::launch(context->stream, {job.operands.a, job.operands.b, job.operands.c}, [job] { job.run(); });
}

struct FakeGpu {
  // It wins every selection, and takes all the workspace that it may.
  static Answer query(const Problem& /*problem*/, const Device& device, const Variant& /*variant*/) {
    return accept(1e-12, std::min<uint64_t>(device.workspace_cap, 1U << 20U));
  }

  static void record(const Call& call, Recorder& recorder) {
    recorder.callback(launch_job, fake::Job{call.problem, call.operands});
  }
};

constexpr std::array kLoops{variant("loops", GEMMDOCK_CLASS_STRICT | GEMMDOCK_CLASS_FP32)};

}  // namespace
}  // namespace gemmdock::plugin

GEMMDOCK_PLUGIN(gemmdock::plugin::FakeGpu, "fake_gpu", "1", GEMMDOCK_BACKEND_CUDA, gemmdock::plugin::kLoops)
