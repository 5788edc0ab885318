// A benchmark, to run with and without `gemmdock exec --`: the wall time of a loop over many small shapes.
// Its argument is their number.
#include <cublas_v2.h>
#include <cuda_runtime_api.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <random>
#include <vector>

int main(int count, char** words) {
  constexpr int kLargest = 256, kLoops = 15;
  std::vector<std::array<int, 3>> shapes(count > 1 ? std::atoi(words[1]) : 3000);
  std::mt19937 random(1);
  for (auto& shape : shapes) std::ranges::generate(shape, [&] { return 1 + random() % kLargest; });

  cublasHandle_t cublas = nullptr;
  void* memory = nullptr;
  const size_t floats = kLargest * kLargest;
  int status = cublasCreate(&cublas);
  status |= cudaMalloc(&memory, 3 * floats * sizeof(float));
  status |= cudaMemset(memory, 0x3C, 3 * floats * sizeof(float));
  auto* const a = static_cast<float*>(memory);
  const float one = 1, zero = 0;
  std::vector<double> microseconds;
  while (status == 0 && microseconds.size() < kLoops) {
    const auto start = std::chrono::steady_clock::now();
    for (const auto& [m, n, k] : shapes) {
      status |=
          cublasSgemm(cublas, CUBLAS_OP_N, CUBLAS_OP_N, m, n, k, &one, a, m, a + floats, k, &zero, a + 2 * floats, m);
    }
    status |= cudaDeviceSynchronize();
    const std::chrono::duration<double, std::micro> time = std::chrono::steady_clock::now() - start;
    microseconds.push_back(time.count() / static_cast<double>(shapes.size()));
  }
  if (status != 0) return std::fputs("CUDA or cuBLAS failed\n", stderr), 1;
  const double first = microseconds.front();
  std::ranges::sort(microseconds);
  std::printf("%zu shapes: %.2f us a call, and %.2f in the first loop\n", shapes.size(), microseconds[kLoops / 2],
              first);
}
