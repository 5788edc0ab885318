// Multiplies in device memory, on a stream of the CUDA runtime API. gemmdock shares the runtime's context.
#include <cuda_runtime_api.h>

#include <algorithm>
#include <cstdio>
#include <gemmdock/gemmdock.hpp>
#include <memory>
#include <vector>

namespace {

void require(cudaError_t error) {
  if (error != cudaSuccess) throw std::runtime_error(cudaGetErrorString(error));
}

auto to_device(const std::vector<float>& values, cudaStream_t stream) {
  void* address = nullptr;
  require(cudaMalloc(&address, values.size() * sizeof(float)));
  std::unique_ptr<float, cudaError_t (*)(void*)> memory(static_cast<float*>(address), cudaFree);
  require(cudaMemcpyAsync(address, values.data(), values.size() * sizeof(float), cudaMemcpyDefault, stream));
  return memory;
}

}  // namespace

int main() try {
  constexpr int64_t kSize = 2048;
  cudaStream_t stream = nullptr;
  require(cudaStreamCreate(&stream));

  std::vector<float> host(kSize * kSize, 0.5F);
  const auto a = to_device(host, stream);
  const auto b = to_device(host, stream);
  const auto c = to_device(host, stream);

  // C = 1 A B' + 0 C. The call queues the work and returns.
  const auto matrix = [](const auto& memory) { return gemmdock::row_major(memory.get(), kSize, kSize); };
  const gemmdock_report report = gemmdock::multiply(matrix(a), matrix(b).transposed(), matrix(c), 1, 0, stream);

  require(cudaMemcpyAsync(host.data(), c.get(), host.size() * sizeof(float), cudaMemcpyDefault, stream));
  require(cudaStreamSynchronize(stream));
  require(cudaStreamDestroy(stream));
  const int64_t wrong = std::ssize(host) - std::ranges::count(host, kSize * 0.25F);
  std::printf("%s: %ld wrong\n", report.variant, wrong);
  return wrong == 0 ? 0 : 1;
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
