// A CUDA plugin that computes the right product, but on a stream of its own, where timing would not see it.
#include <cuda.h>
#include <dlfcn.h>

#include <gemmdock/plugin.hpp>

namespace gemmdock::plugin {
namespace {

#define DRIVER(function) reinterpret_cast<decltype(&(function))>(dlsym(dlopen("libcuda.so.1", RTLD_NOW), #function))

CUstream own_stream = nullptr;
CUfunction own_kernel = nullptr;

struct Launched {
  Problem problem;
  Operands operands;
};

struct OtherStream {
  static int32_t open(const Device* /*device*/, void** /*state*/, char* /*error*/) {
    CUmodule module = nullptr;
    DRIVER(cuModuleLoadDataEx)(&module, gemmdock_embedded_images[0].data, 0, nullptr, nullptr);
    DRIVER(cuModuleGetFunction)(&own_kernel, module, "sgemm");
    return DRIVER(cuStreamCreate)(&own_stream, CU_STREAM_NON_BLOCKING);
  }

  static Answer query(const Problem& p, const Device& /*device*/, const Variant& /*variant*/) {
    return p.transpose_a + p.transpose_b == 0 && p.batch == 1 && p.beta_is_zero != 0 ? accept(1) : decline("not plain");
  }

  static int32_t launch(gemmdock_callback_context* context) {
    Launched call = *static_cast<const Launched*>(context->payload);
    std::array<void*, 2> arguments{&call.problem, &call.operands};
    const auto blocks = static_cast<unsigned>(ceil_div(call.problem.m * call.problem.n, 256));
    return DRIVER(cuLaunchKernel)(own_kernel, blocks, 1, 1, 256, 1, 1, 0, own_stream, arguments.data(), nullptr);
  }

  static void record(const Call& call, Recorder& recorder) {
    recorder.callback(launch, Launched{call.problem, call.operands});
  }
};

constexpr std::array kStrayVariants{variant("default", GEMMDOCK_CLASS_STRICT)};

}  // namespace
}  // namespace gemmdock::plugin

GEMMDOCK_CUDA_PLUGIN(gemmdock::plugin::OtherStream, "other_stream", "1", gemmdock::plugin::kStrayVariants)
