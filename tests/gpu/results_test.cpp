#include <array>
#include <utility>

#include "tests/gpu/gpu_fixture.hpp"
#include "tests/support/paths.hpp"

namespace gemmdock::testing {
namespace {

using ::testing::HasSubstr;
using GpuResults = Gpu;

constexpr std::array<std::array<int64_t, 3>, 4> kShapes{{{129, 67, 35}, {260, 3, 132}, {16, 16, 2052}, {256, 256, 64}}};

std::string mock(const char* name) { return build_root() / "tests" / "host_mocks" / (name + std::string(".so")); }

TEST_F(GpuResults, EveryFormOfTheCallIsExact) {
  for (const auto& [m, n, k] : kShapes) {
    for (const Recipe& recipe : recipes_for(m, n, k)) {
      SCOPED_TRACE(to_string(recipe));
      const DeviceProduct product(recipe);
      expect_exact(product, product.call);
    }
  }
}

TEST_F(GpuResults, ScalarsOnTheDeviceAreTestedForZeroThere) {
  for (const auto& [m, n, k] : kShapes) {
    for (const auto [alpha, beta] : {std::array{2.0F, 0.0F}, {0.0F, 3.0F}, {0.0F, 0.0F}, {-1.0F, 2.0F}}) {
      const Recipe recipe{.m = m, .n = n, .k = k, .alpha = alpha, .beta = beta};
      SCOPED_TRACE(to_string(recipe));
      DeviceProduct product(recipe);
      const Buffer<> scalars(std::vector{alpha, beta});
      product.call.alpha = product.call.beta = 99;
      product.call.device_alpha = scalars.get();
      product.call.device_beta = scalars.get() + 1;
      expect_exact(product, product.call);
    }
  }
}

TEST_F(GpuResults, ArraysOfPointers) {
  std::vector shapes(kShapes.begin(), kShapes.end());
  shapes.push_back({261, 259, 901});  // Worth copying for TMA.
  for (const auto& [m, n, k] : shapes) {
    for (const float alpha : {0.0F, 2.0F}) {
      const DeviceProduct product({.m = m, .n = n, .k = k, .batch = 3, .alpha = alpha, .beta = 1, .offset = 1});
      gemmdock_call call = product.call;
      const Buffer<const float*> a(std::vector{call.a + 2 * call.stride_a, call.a, call.a + call.stride_a});
      const Buffer<const float*> b(std::vector{call.b + 2 * call.stride_b, call.b, call.b + call.stride_b});
      const Buffer<float*> c(std::vector{call.c + 2 * call.stride_c, call.c, call.c + call.stride_c});
      call.a = call.b = call.c = nullptr;
      call.a_array = a.get();
      call.b_array = b.get();
      call.c_array = c.get();
      expect_exact(product, call);
    }
  }
}

TEST_F(GpuResults, EmptyDepthScalesWithNullOperands) {
  const Buffer<> c(9, 5);
  check(
      gemmdock_sgemm(nullptr, GEMMDOCK_COLUMN_MAJOR, 0, 0, 3, 3, 0, 1, nullptr, 3, nullptr, 1, 2, c.get(), 3, nullptr));
  EXPECT_TRUE(c.holds_only(10));
}

TEST_F(GpuResults, BaselinesServeEveryFormWithoutAnEpilogue) {
  for (const Recipe& recipe : recipes_for(129, 67, 35)) {
    if (recipe.bias || recipe.activation != GEMMDOCK_ACTIVATION_NONE) continue;
    for (const char* name : {"cublas/fp32", "cublas/tf32"}) {
      DeviceProduct product(recipe);
      product.call.plugin = name;
      Handle().multiply(product.call);
      EXPECT_EQ(product.mismatch(), "") << name << ' ' << to_string(recipe);
    }
  }
}

// Each operand in turn is spread over an array of more than 2^31 floats, by its leading dimension and by its stride.
TEST_F(GpuResults, OffsetsPast32Bits) {
  constexpr int64_t kLeading = int64_t{1} << 20U;
  constexpr int64_t kLines = 2049;
  size_t free_bytes = 0;
  size_t total_bytes = 0;
  cuda_check(cudaMemGetInfo(&free_bytes, &total_bytes));
  if (free_bytes < (size_t{10} << 30U)) GEMMDOCK_SKIP_GPU_TEST("needs 10 GiB of free GPU memory");
  const Buffer<> wide(kLines * kLeading);
  const auto copy_lines = [](float* to, int64_t to_step, const float* from, int64_t from_step, int64_t length,
                             int64_t lines) {
    if (lines == 2) {  // Past the largest pitch.
      cuda_check(cudaMemcpy(to + to_step, from + from_step, length * 4, cudaMemcpyDefault));
      return cuda_check(cudaMemcpy(to, from, length * 4, cudaMemcpyDefault));
    }
    cuda_check(cudaMemcpy2D(to, to_step * 4, from, from_step * 4, length * 4, lines, cudaMemcpyDefault));
  };

  struct Case {
    Recipe recipe;
    char operand;
    int64_t gemmdock_call::*step;
  };
  for (const Case& test : {
           Case{{.m = 4, .n = 4, .k = kLines}, 'a', &gemmdock_call::lda},
           Case{{.m = kLines, .n = 4, .k = 8, .transpose_a = true}, 'a', &gemmdock_call::lda},
           Case{{.m = 4, .n = kLines, .k = 8}, 'b', &gemmdock_call::ldb},
           Case{{.m = 4, .n = 4, .k = kLines, .transpose_b = true}, 'b', &gemmdock_call::ldb},
           Case{{.m = 4, .n = kLines, .k = 8, .beta = 1}, 'c', &gemmdock_call::ldc},
           Case{{.m = 4, .n = kLines, .k = 8, .alpha = 0, .beta = 2}, 'c', &gemmdock_call::ldc},
           Case{{.m = 8, .n = 8, .k = 8, .batch = 2}, 'a', &gemmdock_call::stride_a},
           Case{{.m = 8, .n = 8, .k = 8, .batch = 2}, 'b', &gemmdock_call::stride_b},
           Case{{.m = 8, .n = 8, .k = 8, .batch = 2, .beta = 1}, 'c', &gemmdock_call::stride_c},
       }) {
    const auto& [recipe, operand, step] = test;
    SCOPED_TRACE(to_string(recipe) + " wide " + operand);
    const DeviceProduct product(recipe);
    gemmdock_call shape = product.call;
    const int64_t length = shape.*step;
    const int64_t lines = recipe.batch > 1 ? recipe.batch : kLines;
    const int64_t wide_step = shape.*step = recipe.batch > 1 ? (kLines - 1) * kLeading : kLeading;
    const bool wide_c = operand == 'c';
    const float* tight =
        wide_c ? product.initial_c.get() : std::exchange(operand == 'a' ? shape.a : shape.b, wide.get());
    if (wide_c) shape.c = wide.get();
    for_each_choice(shape, [&](const gemmdock_call& call) {
      product.restore();
      copy_lines(wide.get(), wide_step, tight, length, length, lines);
      Handle().multiply(call);
      if (wide_c) copy_lines(product.c.get(), length, wide.get(), wide_step, length, lines);
      EXPECT_EQ(product.mismatch(), "");
    });
  }
}

TEST_F(GpuResults, GridLimits) {
  for (const Recipe& recipe :
       {Recipe{.m = 2, .n = 16777217, .k = 2}, Recipe{.m = 16777217, .n = 2, .k = 2},
        Recipe{.m = 16, .n = 16, .k = 8, .batch = 65536}, Recipe{.m = 2, .n = 16777217, .k = 2, .alpha = 0},
        Recipe{.m = 2, .n = 2, .k = 2, .batch = 70000, .alpha = 0}}) {
    SCOPED_TRACE(to_string(recipe));
    const DeviceProduct product(recipe);
    const size_t bytes = product.host.c.size() * sizeof(float);
    void* pinned = nullptr;
    cuda_check(cudaMallocHost(&pinned, bytes));
    const std::unique_ptr<void, cudaError_t (*)(void*)> result(pinned, cudaFreeHost);
    for_each_choice(product.call, [&](const gemmdock_call& call) {
      if (recipe.alpha == 0 && call.plugin != std::string("auto")) return;
      product.restore();
      Handle().multiply(call);
      cuda_check(cudaMemcpy(pinned, product.c.get(), bytes, cudaMemcpyDefault));
      EXPECT_EQ(product.host.mismatch(static_cast<float*>(pinned)), "");
    });
  }
}

TEST_F(GpuResults, OperandsInOneArray) {
  for (const auto& [size, panel] : {std::pair<int64_t, int64_t>{320, 64}, {203, 7}}) {
    std::vector<float> matrix = ExactProduct({.m = size, .n = 1, .k = size}).a;
    matrix.pop_back();
    std::vector<float> expected = matrix;
    for (int64_t column = panel; column < size; ++column) {
      for (int64_t p = 0; p < panel; ++p) {
        for (int64_t row = panel; row < size; ++row)
          expected[row + column * size] -= matrix[row + p * size] * matrix[p + column * size];
      }
    }
    const Buffer<> whole(matrix);
    const int64_t rest = size - panel;
    const gemmdock_call update = make_call(column_major(whole.get() + panel, rest, panel, size),
                                           column_major(whole.get() + panel * size, panel, rest, size),
                                           column_major(whole.get() + panel * size + panel, rest, rest, size), -1, 1);
    for_each_choice(update, [&](const gemmdock_call& call) {
      whole.upload(matrix);
      Handle().multiply(call);
      EXPECT_TRUE(whole.download() == expected);
    });
  }
}

TEST_F(GpuResults, SplitSumsRepeatBitForBit) {
  constexpr int64_t kDepth = 262144;
  const ConstantProduct product(32, 32, kDepth);
  std::vector<float> values(32 * kDepth);
  uint32_t seed = 1;
  for (float& value : values) value = static_cast<float>(seed = seed * 1664525U + 1013904223U) * 0x1p-31F - 1;
  product.a.upload(values);
  product.b.upload(values);
  ConstantProduct noise(512, 512, 512);
  const Stream stream = make_stream();
  const Stream busy = make_stream();
  noise.call.stream = busy.get();

  constexpr int kRuns = 100;
  const Buffer<> results(kRuns * 32 * 32);
  for_each_choice(product.call, [&](gemmdock_call call) {
    call.stream = stream.get();
    const auto give_up = std::chrono::steady_clock::now() + std::chrono::milliseconds(100);
    int runs = 0;
    // A variant that does not split this sum is slow, and has no order to vary.
    for (; runs < kRuns && (runs < 3 || std::chrono::steady_clock::now() < give_up); ++runs) {
      Handle().multiply(noise.call);
      call.c = results.get() + runs * 32 * 32;
      Handle().multiply(call);
      cuda_check(cudaStreamSynchronize(stream.get()));
    }
    const std::vector<float> all = results.download();
    for (int run = 1; run < runs; ++run) ASSERT_TRUE(std::equal(&all[0], &all[32 * 32], &all[run * 32 * 32])) << run;
  });
}

TEST_F(GpuResults, AProductWithItsOwnTransposeIsSymmetricToTheBit) {
  for (const auto& [side, k, batch] :
       {std::array<int64_t, 3>{7, 3000, 1}, {30, 40, 50}, {333, 900, 3}, {2304, 520, 1}}) {
    std::vector<float> values(side * k * batch);
    uint32_t seed = 1;
    for (float& value : values) value = static_cast<float>(seed = seed * 1664525U + 1013904223U) * 0x1p-31F - 1;
    const Buffer<> x(values);
    const Buffer<> c(side * side * batch);
    for (const bool transposes_a : {false, true}) {
      gemmdock_call call =
          make_call(column_major(x.get(), side, k), column_major(x.get(), k, side), column_major(c.get(), side, side));
      (transposes_a ? call.transpose_a : call.transpose_b) = GEMMDOCK_TRANSPOSE;
      call.lda = call.ldb = transposes_a ? k : side;
      call.batch = batch, call.stride_a = call.stride_b = side * k, call.stride_c = side * side;
      for_each_choice(call, [&, n = side](const gemmdock_call& chosen) {
        cuda_check(cudaMemset(c.get(), 0xFF, n * n * chosen.batch * sizeof(float)));
        Handle().multiply(chosen);
        const std::vector<float> found = c.download();
        int64_t unequal = 0;
        for (int64_t i = 0; i < std::ssize(found); ++i) {
          unequal += found[i] != found[i - i % (n * n) + i % n * n + i / n % n] ? 1 : 0;
        }
        EXPECT_EQ(unequal, 0) << n;
      });
    }
  }
}

TEST_F(GpuResults, FailureHalfWayIsAnErrorAndNothingRunsAgain) {
  ConstantProduct product(4, 4, 4);
  product.call.beta = 2;
  const std::string folder = build_root() / "tests" / "host_mocks";
  gemmdock_options options{};
  options.plugin_path = folder.c_str();
  const Handle handle(options);

  // The mocks have the lowest estimates. The two that cannot load are passed over.
  EXPECT_EQ(gemmdock_sgemm_ex(handle.get(), &product.call), GEMMDOCK_EXECUTION_FAILED);
  EXPECT_THAT(gemmdock_last_error(),
              HasSubstr("gpu_failure/half_way failed in step 2 of 2 (callback): gave up on purpose"));
  EXPECT_THAT(product.c.download(), ::testing::ElementsAre(7, 7, 7, 7, 7, 7, 7, 7, -1, -1, -1, -1, -1, -1, -1, -1));
  EXPECT_THAT(handle.notes(), HasSubstr("plugin future_ptx"));
}

TEST_F(GpuResults, DeviceCodeThatCannotRunNamesPluginAndCause) {
  ConstantProduct product(4, 4, 4);
  const std::string too_new = mock("future_ptx");
  product.call.plugin = too_new.c_str();
  EXPECT_EQ(gemmdock_sgemm_ex(nullptr, &product.call), GEMMDOCK_PLUGIN_ERROR);
  EXPECT_THAT(gemmdock_last_error(),
              ::testing::AllOf(HasSubstr("plugin future_ptx"), HasSubstr("JIT log"), HasSubstr("99.0")));

  const std::string other_gpu = mock("future_gpu");
  product.call.plugin = other_gpu.c_str();
  EXPECT_EQ(gemmdock_sgemm_ex(nullptr, &product.call), GEMMDOCK_NOT_SUPPORTED);
  EXPECT_THAT(gemmdock_last_error(), HasSubstr("future_gpu/half_way: built for another GPU: it has compute_990"));
  EXPECT_TRUE(product.c.holds_only(-1));
}

TEST_F(GpuResults, BadPointersAreRefusedBeforeTheyFault) {
  const ConstantProduct product(4, 4, 4);
  std::vector<float> host(16, 1);
  const auto refusal = [&](const float* a, float* c) {
    gemmdock_call call = product.call;
    call.a = a;
    call.c = c;
    EXPECT_EQ(gemmdock_sgemm_ex(nullptr, &call), GEMMDOCK_INVALID_ARGUMENT);
    return std::string(gemmdock_last_error());
  };
  EXPECT_EQ(refusal(nullptr, product.c.get()), "a is null");
  EXPECT_EQ(refusal(host.data(), product.c.get()), "a is in host memory, but c is in GPU memory");
  EXPECT_EQ(refusal(product.a.get(), host.data()), "a is in GPU memory, but c is in host memory");
  EXPECT_TRUE(product.c.holds_only(-1));
}

// Some kernels leave the addition to the memory system.
TEST_F(GpuResults, AddsToCInMappedHostMemory) {
  for (const Recipe& recipe : {Recipe{.m = 256, .n = 256, .k = 160, .alpha = 1, .beta = 1},
                               Recipe{.m = 16, .n = 16, .k = 16, .batch = 9, .alpha = 1, .beta = 1}}) {
    const DeviceProduct product(recipe);
    void* mapped = nullptr;
    cuda_check(cudaMallocHost(&mapped, product.host.c.size() * sizeof(float)));
    const std::unique_ptr<void, cudaError_t (*)(void*)> owner(mapped, cudaFreeHost);
    gemmdock_call shape = product.call;
    shape.c = static_cast<float*>(mapped), shape.memory = GEMMDOCK_MEMORY_DEVICE;
    for_each_choice(shape, [&](const gemmdock_call& call) {
      std::ranges::copy(product.host.c, call.c);
      Handle().multiply(call);
      cuda_check(cudaDeviceSynchronize());
      EXPECT_EQ(product.host.mismatch(call.c), "");
    });
  }
}

TEST_F(GpuResults, ManagedMemoryRunsOnTheGpu) {
  ExactProduct product({.m = 33, .n = 17, .k = 9});
  std::vector<std::unique_ptr<void, cudaError_t (*)(void*)>> owners;
  const auto managed = [&](const std::vector<float>& values) {
    void* address = nullptr;
    cuda_check(cudaMallocManaged(&address, values.size() * sizeof(float)));
    owners.emplace_back(address, cudaFree);
    std::copy(values.begin(), values.end(), static_cast<float*>(address));
    return static_cast<float*>(address);
  };
  const gemmdock_call call = product.call(managed(product.a), managed(product.b), managed(product.c), nullptr);
  EXPECT_EQ(Handle().multiply(call).device, 0);
  cuda_check(cudaDeviceSynchronize());
  EXPECT_EQ(product.mismatch(call.c), "");
}

}  // namespace
}  // namespace gemmdock::testing
