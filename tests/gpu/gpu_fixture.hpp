// The tests here are a runtime-API program, and see only the public API.
#pragma once

#include <cuda_runtime_api.h>
#include <gmock/gmock.h>

#include <algorithm>
#include <gemmdock/gemmdock.hpp>
#include <memory>
#include <string>
#include <vector>

#include "tests/support/exact_product.hpp"
#include "tests/support/gpu_skip.hpp"

namespace gemmdock::testing {

inline void cuda_check(cudaError_t error) {
  if (error != cudaSuccess) throw std::runtime_error(cudaGetErrorName(error));
}

template <class Element = float>
class Buffer {
 public:
  explicit Buffer(size_t count) : count_(count) {
    void* address = nullptr;
    cuda_check(cudaMalloc(&address, count * sizeof(Element)));
    memory_.reset(address);
  }
  explicit Buffer(const std::vector<Element>& values) : Buffer(values.size()) { upload(values); }
  Buffer(size_t count, Element value) : Buffer(std::vector<Element>(count, value)) {}

  [[nodiscard]] Element* get() const { return static_cast<Element*>(memory_.get()); }

  void upload(const std::vector<Element>& values) const {
    cuda_check(cudaMemcpy(get(), values.data(), values.size() * sizeof(Element), cudaMemcpyDefault));
    cuda_check(cudaDeviceSynchronize());
  }

  [[nodiscard]] std::vector<Element> download() const {
    std::vector<Element> values(count_);
    cuda_check(cudaDeviceSynchronize());
    cuda_check(cudaMemcpy(values.data(), get(), count_ * sizeof(Element), cudaMemcpyDefault));
    return values;
  }

  [[nodiscard]] bool holds_only(Element value) const { return download() == std::vector<Element>(count_, value); }

 private:
  std::unique_ptr<void, cudaError_t (*)(void*)> memory_{nullptr, cudaFree};
  size_t count_;
};

using Stream = std::unique_ptr<CUstream_st, cudaError_t (*)(cudaStream_t)>;

inline Stream make_stream() {
  cudaStream_t stream = nullptr;
  cuda_check(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
  return {stream, cudaStreamDestroy};
}

// An exact product in device memory.
struct DeviceProduct {
  explicit DeviceProduct(const Recipe& recipe)
      : host(recipe),
        a(host.a),
        b(host.b),
        initial_c(host.c),
        c(host.c),
        bias(host.bias),
        call(host.call(a.get(), b.get(), c.get(), bias.get())) {}

  void restore() const {
    cuda_check(cudaMemcpy(c.get(), initial_c.get(), host.c.size() * sizeof(float), cudaMemcpyDefault));
  }
  [[nodiscard]] std::string mismatch() const { return host.mismatch(c.download().data()); }

  ExactProduct host;
  Buffer<> a, b, initial_c, c, bias;
  gemmdock_call call;
};

// A product of two constant matrices.
struct ConstantProduct {
  ConstantProduct(int64_t m, int64_t n, int64_t k, float a_value = 1)
      : a(m * k, a_value),
        b(k * n, 1),
        c(m * n, -1),
        call(make_call(column_major(a.get(), m, k), column_major(b.get(), k, n), column_major(c.get(), m, n))) {}

  Buffer<> a, b, c;
  gemmdock_call call;
};

class Gpu : public ::testing::Test {
 protected:
  void SetUp() override {
    if (gemmdock_gpu_count() == 0) GEMMDOCK_SKIP_GPU_TEST(gemmdock_last_error());
  }

  // "auto", then each of our own GPU variants.
  static std::vector<gemmdock_variant_info> choices() {
    std::vector<gemmdock_variant_info> found(1);
    found.front().name = "auto";
    for (const gemmdock_variant_info& variant : Handle().variants()) {
      if (variant.backend == std::string("cuda") && variant.is_baseline == 0) found.push_back(variant);
    }
    return found;
  }

  // Calls `test` with the call set to each choice that accepts it. The automatic one must.
  template <class Test>
  static void for_each_choice(gemmdock_call call, const Test& test) {
    for (const gemmdock_variant_info& choice : choices()) {
      SCOPED_TRACE(choice.name);
      call.plugin = choice.name;
      gemmdock_call dry_run = call;
      dry_run.flags = GEMMDOCK_CALL_DRY_RUN;
      const gemmdock_status status = gemmdock_sgemm_ex(nullptr, &dry_run);
      if (status == GEMMDOCK_NOT_SUPPORTED && choice.plugin != nullptr) continue;
      ASSERT_EQ(status, GEMMDOCK_SUCCESS) << gemmdock_last_error();
      test(call);
      ASSERT_EQ(cudaDeviceSynchronize(), cudaSuccess);
    }
  }

  static void expect_exact(const DeviceProduct& product, const gemmdock_call& shape) {
    for_each_choice(shape, [&](const gemmdock_call& call) {
      product.restore();
      Handle().multiply(call);
      EXPECT_EQ(product.mismatch(), "");
    });
  }
};

}  // namespace gemmdock::testing
