// Times a square product in host memory, beside its transfers, its arithmetic, and the plain way with cuBLAS.
// Usage: host_matrices_benchmark [SIZE]
#include <cublas_v2.h>
#include <cuda_runtime_api.h>

#include <algorithm>
#include <chrono>
#include <cmath>
#include <cstdio>
#include <cstring>
#include <functional>
#include <gemmdock/gemmdock.hpp>

#include "core/support/parallel.hpp"

namespace {

void require(bool success, const char* what) {
  if (!success) throw std::runtime_error(what);
}
void require(cudaError_t error) { require(error == cudaSuccess, cudaGetErrorName(error)); }

// The best of three, after one to warm up.
double milliseconds(const std::function<void()>& work) {
  double best = INFINITY;
  for (int run = 0; run < 4; ++run) {
    const auto start = std::chrono::steady_clock::now();
    work();
    require(cudaDeviceSynchronize());
    const std::chrono::duration<double, std::milli> time = std::chrono::steady_clock::now() - start;
    if (run > 0) best = std::min(best, time.count());
  }
  return best;
}

size_t free_bytes() {
  size_t free = 0, total = 0;
  require(cudaMemGetInfo(&free, &total));
  return free;
}

class Benchmark {
 public:
  explicit Benchmark(int size) : size_(size), count_(int64_t{size} * size), bytes_(count_ * sizeof(float)) {
    require(cudaMallocHost(reinterpret_cast<void**>(&pinned_), 3 * bytes_));
    require(cudaMalloc(reinterpret_cast<void**>(&device_), 3 * bytes_));
    gemmdock::core::parallel_ranges(2 * count_, 1 << 20, [&](int64_t first, int64_t end) {
      uint64_t state = first;
      for (int64_t index = first; index < end; ++index) {
        state = state * 6364136223846793005U + 1442695040888963407U;
        pageable_[index] = pinned_[index] = static_cast<float>(state >> 40U) * 0x1p-23F - 1;
      }
    });
  }

  void run() {
    const gemmdock::Handle handle;
    std::printf("send A and B, pinned      %7.1f ms\n", milliseconds([&] { send(pinned_); }));
    std::printf("multiply on the GPU       %7.1f ms\n", milliseconds([&] { multiply(handle, device_); }));
    std::printf("fetch C, pinned           %7.1f ms\n", milliseconds([&] { fetch(pinned_); }));
    time_gemmdock("gemmdock, pinned         ", 0, pinned_);
    time_gemmdock("gemmdock, pageable       ", 0, pageable_.get());
    time_gemmdock("gemmdock, pinned, capped ", 3 * bytes_ / 4, pinned_);
    time_cublas();
  }

 private:
  void send(const float* host) const { require(cudaMemcpy(device_, host, 2 * bytes_, cudaMemcpyDefault)); }
  void fetch(float* host) const {
    require(cudaMemcpy(host + 2 * count_, device_ + 2 * count_, bytes_, cudaMemcpyDefault));
  }

  gemmdock_report multiply(const gemmdock::Handle& handle, float* operands) const {
    const auto matrix = [&](int index) { return gemmdock::column_major(operands + index * count_, size_, size_); };
    return handle.multiply(matrix(0), matrix(1), matrix(2));
  }

  // Of a few elements in each stretch of 1024 rows and columns, in units of 2^-24 |A||B|.
  [[nodiscard]] double worst_error(const float* operands) const {
    double worst = 0;
    for (int64_t row = size_ - 1; row >= 0; row -= 1021) {
      for (int64_t column = size_ - 1; column >= 0; column -= 1019) {
        double sum = 0, scale = 0;
        for (int64_t depth = 0; depth < size_; ++depth) {
          const double term = double{operands[row + depth * size_]} * operands[count_ + depth + column * size_];
          sum += term;
          scale += std::abs(term);
        }
        const double error = std::abs(operands[2 * count_ + row + column * size_] - sum) / scale * 0x1p24;
        if (!(error <= worst)) worst = std::isnan(error) ? INFINITY : error;
      }
    }
    return worst;
  }

  void time_gemmdock(const char* label, uint64_t cap, float* operands) const {
    gemmdock::core::parallel_ranges(count_, 1 << 20, [&](int64_t first, int64_t end) {
      std::fill(operands + 2 * count_ + first, operands + 2 * count_ + end, NAN);
    });
    gemmdock_options options{};
    options.workspace_cap = cap;
    const size_t free_before = free_bytes();
    const gemmdock::Handle handle(options);
    gemmdock_report report{};
    const double time = milliseconds([&] { report = multiply(handle, operands); });
    require(report.device >= 0, "the product stayed on the CPU");
    std::printf("%s %7.1f ms  %s, %zu MiB of GPU memory, worst error %.2f u\n", label, time, report.variant,
                (free_before - free_bytes()) >> 20U, worst_error(operands));
  }

  void time_cublas() const {
    cublasHandle_t cublas = nullptr;
    require(cublasCreate(&cublas) == CUBLAS_STATUS_SUCCESS, "cublasCreate");
    const float one = 1, zero = 0;
    const double time = milliseconds([&] {
      send(pageable_.get());
      require(cublasSgemm(cublas, CUBLAS_OP_N, CUBLAS_OP_N, size_, size_, size_, &one, device_, size_, device_ + count_,
                          size_, &zero, device_ + 2 * count_, size_) == CUBLAS_STATUS_SUCCESS,
              "cublasSgemm");
      fetch(pageable_.get());
    });
    std::printf("copy, cuBLAS, copy back   %7.1f ms  pageable, worst error %.2f u\n", time,
                worst_error(pageable_.get()));
  }

  int size_;
  int64_t count_;
  size_t bytes_;
  // Each holds A, B and C in turn, until the process ends.
  float* pinned_ = nullptr;
  float* device_ = nullptr;
  std::unique_ptr<float[]> pageable_ = std::make_unique_for_overwrite<float[]>(3 * count_);
};

}  // namespace

int main(int count, char** arguments) try {
  const int size = count > 1 ? std::stoi(arguments[1]) : 16384;
  require(size > 0, "the size must be positive");
  Benchmark(size).run();
  return 0;
} catch (const std::exception& error) {
  std::fprintf(stderr, "host_matrices_benchmark: %s\n", error.what());
  return 1;
}
