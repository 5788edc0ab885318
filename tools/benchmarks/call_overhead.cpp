// A benchmark: the host time of a warm call, beside cublasSgemm's. Each figure is the median over bursts that are short
// enough never to fill the driver's queue. The operands stay the same, or A and B swap places at each call. "total"
// adds the wait for the GPU.
#include <cublas_v2.h>
#include <cuda_runtime_api.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <cstdio>
#include <functional>
#include <gemmdock/gemmdock.hpp>
#include <vector>

namespace {

constexpr int kBursts = 21;
constexpr int kCallsPerBurst = 50;
constexpr size_t kOperandFloats = size_t{1} << 24U;

struct Samples {
  std::vector<double> host, total;
};

void require(bool succeeded, const char* what) {
  if (!succeeded) throw std::runtime_error(what);
}

void time_burst(const std::function<void()>& call, Samples& samples) {
  const auto start = std::chrono::steady_clock::now();
  const auto microseconds = [&] {
    return std::chrono::duration<double, std::micro>(std::chrono::steady_clock::now() - start).count() / kCallsPerBurst;
  };
  for (int i = 0; i < kCallsPerBurst; ++i) call();
  samples.host.push_back(microseconds());
  require(cudaDeviceSynchronize() == cudaSuccess, "the GPU failed");
  samples.total.push_back(microseconds());
}

double median(std::vector<double> values) {
  std::sort(values.begin(), values.end());
  return values[values.size() / 2];
}

void measure(int m, int n, int k, bool swaps, float* memory, cudaStream_t stream, cublasHandle_t cublas) {
  const float* a = memory;
  const float* b = memory + kOperandFloats;
  float* c = memory + 2 * kOperandFloats;
  const float one = 1;
  const float zero = 0;
  const auto ours = [&] {
    if (swaps) std::swap(a, b);
    gemmdock::check(gemmdock_sgemm(nullptr, GEMMDOCK_COLUMN_MAJOR, 0, 0, m, n, k, 1, a, m, b, k, 0, c, m, stream));
  };
  const auto theirs = [&] {
    if (swaps) std::swap(a, b);
    require(
        cublasSgemm(cublas, CUBLAS_OP_N, CUBLAS_OP_N, m, n, k, &one, a, m, b, k, &zero, c, m) == CUBLAS_STATUS_SUCCESS,
        "cuBLAS failed");
  };
  Samples our_samples;
  Samples their_samples;
  for (int burst = 0; burst < kBursts; ++burst) {
    time_burst(ours, our_samples);
    time_burst(theirs, their_samples);
  }
  using gemmdock::column_major;
  const gemmdock_report report =
      gemmdock::multiply(column_major(a, m, k), column_major(b, k, n), column_major(c, m, n), 1, 0, stream);
  std::printf("%5d %5d %6d %8s %9.2f %9.2f %9.2f %9.2f  %s\n", m, n, k, swaps ? "swapped" : "same",
              median(our_samples.host), median(their_samples.host), median(our_samples.total),
              median(their_samples.total), report.variant);
}

}  // namespace

int main() try {
  require(gemmdock_gpu_count() > 0, gemmdock_last_error());
  void* memory = nullptr;
  cudaStream_t stream = nullptr;
  cublasHandle_t cublas = nullptr;
  const size_t bytes = 3 * kOperandFloats * sizeof(float);
  require(cudaMalloc(&memory, bytes) == cudaSuccess && cudaMemset(memory, 0x3C, bytes) == cudaSuccess &&
              cudaStreamCreate(&stream) == cudaSuccess && cublasCreate(&cublas) == CUBLAS_STATUS_SUCCESS &&
              cublasSetStream(cublas, stream) == CUBLAS_STATUS_SUCCESS,
          "cannot start CUDA and cuBLAS");
  std::printf("microseconds a call               host time          total\n%5s %5s %6s %8s %9s %9s %9s %9s  variant\n",
              "m", "n", "k", "operands", "gemmdock", "cuBLAS", "gemmdock", "cuBLAS");
  for (const auto& [m, n, k] : {std::array{32, 32, 32},
                                {256, 256, 256},
                                {2048, 1, 2048},
                                {64, 64, 32768},
                                {1024, 1024, 1024},
                                {1023, 1025, 1027},
                                {1536, 1536, 1536},
                                {2048, 2048, 2048},
                                {4096, 4096, 4096}}) {
    for (const bool swaps : {false, true}) measure(m, n, k, swaps, static_cast<float*>(memory), stream, cublas);
  }
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
