#include <gemmdock/gemmdock.h>
#include <gmock/gmock.h>
#include <unistd.h>

#include <cmath>
#include <cstring>
#include <filesystem>
#include <limits>
#include <random>
#include <string>
#include <thread>
#include <vector>

#ifdef __x86_64__
#include <xmmintrin.h>
#endif

#include "tests/support/emulator/guarded_floats.hpp"

namespace {

constexpr float kNan = std::numeric_limits<float>::quiet_NaN();

struct Matrices {
  Matrices(int64_t row_count, int64_t column_count, bool transposed, int64_t padding, int64_t count)
      : rows(row_count),
        columns(column_count),
        batch(count),
        leading((transposed ? columns : rows) + padding),
        row_stride(transposed ? leading : 1),
        column_stride(transposed ? 1 : leading),
        stride(leading * (transposed ? rows : columns)),
        floats(stride * batch - padding) {}

  float& at(int64_t row, int64_t column, int64_t matrix = 0) const {
    return floats.begin()[row * row_stride + column * column_stride + matrix * stride];
  }

  // The padding gets NaN.
  template <class Generator>
  void fill(Generator next) {
    std::ranges::fill(floats, kNan);
    for (int64_t matrix = 0; matrix < batch; ++matrix) {
      for (int64_t column = 0; column < columns; ++column) {
        for (int64_t row = 0; row < rows; ++row) at(row, column, matrix) = next();
      }
    }
  }

  std::vector<double> times(const std::vector<double>& vector, int64_t matrix) const {
    std::vector<double> product(rows);
    double* sums = product.data();
    for (int64_t column = 0; column < columns; ++column) {
      const double factor = vector[column];
      for (int64_t row = 0; row < rows; ++row) sums[row] += at(row, column, matrix) * factor;
    }
    return product;
  }

  int64_t rows, columns, batch, leading, row_stride, column_stride, stride;
  gemmdock::shim::GuardedFloats floats;
};

struct Shape {
  int64_t m, n, k, batch = 1;
};

// Between them these reach every method, each kind of packing, several blocks along each axis, and depth slices.
constexpr Shape kShapes[] = {{1, 1, 1},      {7, 5, 3},      {129, 67, 35},  {96, 48, 16},     {613, 150, 390},
                             {150, 3100, 9}, {300, 2, 1100}, {3, 301, 1030}, {8300, 7, 33},    {11, 400, 70},
                             {2100, 5, 41},  {90, 20, 500},  {19, 30, 9000}, {1, 2, 20000},    {20, 90, 3000},
                             {4, 70, 7000},  {75, 8, 300},   {2, 500, 5},    {17, 9, 20, 300}, {130, 70, 40, 3}};

struct Case {
  Case(Shape dimensions, int transposes, int64_t padding)
      : shape(dimensions),
        transpose_a(transposes & 1),
        transpose_b(transposes >> 1),
        a(shape.m, shape.k, transpose_a != 0, padding, shape.batch),
        b(shape.k, shape.n, transpose_b != 0, padding, shape.batch),
        c(shape.m, shape.n, false, padding, shape.batch) {}

  template <class Generator>
  void fill(Generator next) {
    for (Matrices* matrices : {&a, &b, &c}) matrices->fill(next);
  }

  std::string name() const {
    return std::to_string(shape.m) + "x" + std::to_string(shape.n) + "x" + std::to_string(shape.k) + " " +
           "NT"[transpose_a] + "NT"[transpose_b];
  }

  Shape shape;
  int transpose_a, transpose_b;
  Matrices a, b, c;
};

class Host {
 public:
  Host(const std::string& plugin, uint32_t threads, uint64_t workspace_cap = 0) {
    gemmdock_options options{};
    options.size = sizeof(options);
    options.device = "cpu";
    options.plugin = plugin.c_str();
    options.cpu_threads = threads;
    options.workspace_cap = workspace_cap;
    if (gemmdock_create(&options, &handle_) != GEMMDOCK_SUCCESS) throw std::runtime_error(gemmdock_last_error());
  }
  Host(const Host&) = delete;
  ~Host() { gemmdock_destroy(handle_); }

  gemmdock_report multiply(const Case& test, float alpha = 1, float beta = 0) const {
    gemmdock_report report{};
    report.size = sizeof(report);
    gemmdock_call call{};
    call.size = sizeof(call);
    call.transpose_a = test.transpose_a;
    call.transpose_b = test.transpose_b;
    call.m = test.shape.m, call.n = test.shape.n, call.k = test.shape.k, call.batch = test.shape.batch;
    call.a = test.a.floats.begin(), call.lda = test.a.leading, call.stride_a = test.a.stride;
    call.b = test.b.floats.begin(), call.ldb = test.b.leading, call.stride_b = test.b.stride;
    call.c = test.c.floats.begin(), call.ldc = test.c.leading, call.stride_c = test.c.stride;
    call.alpha = alpha, call.beta = beta;
    call.memory = GEMMDOCK_MEMORY_HOST;
    call.report = &report;
    if (gemmdock_sgemm_ex(handle_, &call) != GEMMDOCK_SUCCESS) throw std::runtime_error(gemmdock_last_error());
    return report;
  }

 private:
  gemmdock_handle handle_ = nullptr;
};

// Small integers multiply exactly in any order, so C x = (alpha A B + beta C) x must hold to the last bit.
bool is_exact(const Host& host, Case& test, float alpha, float beta) {
  std::minstd_rand random(test.shape.m + test.shape.k);
  test.fill([&] { return static_cast<float>(random() % 9) - 4; });
  std::vector<double> probe(test.shape.n);
  for (double& weight : probe) weight = static_cast<double>(random() % 4096 + 1);

  std::vector<std::vector<double>> expected;
  for (int64_t matrix = 0; matrix < test.shape.batch; ++matrix) {
    std::vector<double> sums = test.a.times(test.b.times(probe, matrix), matrix);
    const std::vector<double> old = test.c.times(probe, matrix);
    for (size_t row = 0; row < sums.size(); ++row) sums[row] = alpha * sums[row] + beta * old[row];
    expected.push_back(sums);
  }
  if (beta == 0) test.c.fill([] { return kNan; });

  host.multiply(test, alpha, beta);

  for (int64_t matrix = 0; matrix < test.shape.batch; ++matrix) {
    if (test.c.times(probe, matrix) != expected[matrix]) return false;
  }
  const auto written = std::ranges::count_if(test.c.floats, [](float value) { return !std::isnan(value); });
  return written == test.shape.m * test.shape.n * test.shape.batch;
}

auto fractions() {
  return [random = std::minstd_rand(7)]() mutable { return static_cast<float>(random() % 1000003) / 1000003; };
}

class CpuSimdVariant : public testing::TestWithParam<const char*> {
 protected:
  void SetUp() override {
    try {
      Host(variant_, 1).multiply(Case({1, 1, 1}, 0, 0));
    } catch (const std::runtime_error& error) {
      ASSERT_THAT(error.what(), testing::HasSubstr("this processor lacks the instructions"));
      GTEST_SKIP() << error.what();
    }
  }

  const std::string variant_ = std::string("cpu_simd/") + GetParam();
};

TEST_P(CpuSimdVariant, IsExactOnIntegersWithEveryMethod) {
  const Host host(variant_, 3);
  for (const Shape& shape : kShapes) {
    for (int transposes = 0; transposes < 4; ++transposes) {
      Case dense(shape, transposes, 0);
      EXPECT_TRUE(is_exact(host, dense, 2, 0)) << dense.name();
      Case padded(shape, transposes, 3);
      EXPECT_TRUE(is_exact(host, padded, -1, 3)) << padded.name();
    }
  }
}

TEST_P(CpuSimdVariant, IsExactAtEveryEdgeOfATile) {
  const Host host(variant_, 1);
  for (int64_t m = 1; m <= 50; ++m) {
    for (int64_t n = 1; n <= 17; ++n) {
      Case test({m, n, 1 + (m * 7 + n * 3) % 45}, static_cast<int>((m + n / 4) % 4), n % 2 == 0 ? 0 : 130);
      ASSERT_TRUE(is_exact(host, test, 1, static_cast<float>(m % 2))) << test.name();
    }
  }
}

TEST_P(CpuSimdVariant, GivesTheSameBitsWithAnyNumberOfThreads) {
  const Host hosts[] = {{variant_, 1}, {variant_, 2}, {variant_, 3}, {variant_, 16}};
  for (const Shape& shape : kShapes) {
    for (int transposes = 0; transposes < 4; ++transposes) {
      Case test(shape, transposes, 0);
      test.fill(fractions());
      const std::vector<float> old(test.c.floats.begin(), test.c.floats.end());
      std::vector<float> first;
      for (const Host& host : hosts) {
        std::ranges::copy(old, test.c.floats.begin());
        host.multiply(test, 0.7F, 1.3F);
        if (first.empty()) first.assign(test.c.floats.begin(), test.c.floats.end());
        EXPECT_EQ(std::memcmp(test.c.floats.begin(), first.data(), first.size() * sizeof(float)), 0) << test.name();
      }
    }
  }
}

// One running sum over this many positive terms is off by about 100 units.
TEST_P(CpuSimdVariant, KeepsTheErrorOfLongSumsSmall) {
  const Host host(variant_, 2);
  for (const auto& [m, n, transposes] : {std::array{20, 14, 0}, {260, 2, 0}, {3, 2, 1}, {24, 4, 1}}) {
    Case test({m, n, 40000}, transposes, 0);
    test.fill(fractions());
    host.multiply(test);
    std::vector<double> last_column(n);
    last_column.back() = 1;
    const std::vector<double> truth = test.a.times(test.b.times(last_column, 0), 0);
    for (int row = 0; row < m; ++row) {
      ASSERT_LE(std::abs(test.c.at(row, n - 1) / truth[row] - 1), 16 * 0x1p-24) << test.name();
    }
  }
}

TEST_P(CpuSimdVariant, PassesInfinityOnWithoutMakingNan) {
  const Host host(variant_, 1);
  for (const Shape& shape : {Shape{37, 13, 35}, {301, 2, 35}, {2, 301, 35}}) {
    for (int transposes = 0; transposes < 4; ++transposes) {
      Case test(shape, transposes, 0);
      test.fill([] { return INFINITY; });
      host.multiply(test);
      EXPECT_EQ(std::ranges::count(test.c.floats, INFINITY), shape.m * shape.n) << test.name();
    }
  }
}

TEST_P(CpuSimdVariant, ReachesOffsetsPastTwoToThe31) {
  Case test({4, 4, 2049}, 2, (1 << 20) - 4);
  for (int row = 0; row < 4; ++row) {
    for (int depth = 0; depth < 2049; ++depth) {
      test.a.at(row, depth) = depth == 2048 ? 1000 : 1;
      test.b.at(depth, row) = 1;
    }
  }
  Host(variant_, 1).multiply(test);
  EXPECT_EQ(test.c.at(0, 0), 3048);
  EXPECT_EQ(test.c.at(3, 3), 3048);
}

#ifdef __x86_64__
INSTANTIATE_TEST_SUITE_P(All, CpuSimdVariant, testing::Values("avx512", "avx2", "portable"),
                         [](const auto& parameter) { return parameter.param; });

TEST(CpuSimd, KeepsSubnormalsWhenTheCallerFlushesThem) {
  const Host host("cpu_simd", 2);
  Case test({200, 200, 200}, 0, 0);
  test.a.fill([] { return 0x1p-140F; });
  test.b.fill([] { return 1.0F; });
  const unsigned usual = _mm_getcsr();
  const unsigned flushing = usual | 0x8040;
  _mm_setcsr(flushing);
  host.multiply(test);
  const unsigned afterwards = _mm_getcsr();
  _mm_setcsr(usual);
  EXPECT_EQ(afterwards & 0x8040, 0x8040);
  EXPECT_EQ(std::ranges::count(test.c.floats, 200 * 0x1p-140F), 200 * 200);
}
#else
INSTANTIATE_TEST_SUITE_P(All, CpuSimdVariant, testing::Values("portable"));
#endif

int64_t thread_count() { return std::ranges::distance(std::filesystem::directory_iterator("/proc/self/task")); }

TEST(CpuSimd, IsTheDefaultOnTheCpu) {
  const Host host("auto", 0);
  EXPECT_THAT(host.multiply(Case({300, 300, 300}, 0, 0)).variant, testing::StartsWith("cpu_simd/"));
}

TEST(CpuSimd, StartsItsThreadsAfreshInAForkedChild) {
  const Host host("cpu_simd", 3);
  Case test({300, 300, 300}, 0, 0);
  ASSERT_TRUE(is_exact(host, test, 1, 0));
  const auto in_child = [&] {
    alarm(60);
    _exit(is_exact(host, test, 1, 0) && thread_count() == 3 ? 0 : 1);
  };
  EXPECT_EXIT(in_child(), testing::ExitedWithCode(0), "");
}

TEST(CpuSimd, RespectsOmpNumThreadsAndTheAffinityMask) {
  const auto exit_with_thread_count = [] {
    Host("cpu_simd", 0).multiply(Case({300, 300, 300}, 0, 0));
    _exit(static_cast<int>(thread_count()));
  };
  EXPECT_EXIT((setenv("OMP_NUM_THREADS", "1", 1), exit_with_thread_count()), testing::ExitedWithCode(1), "");
  cpu_set_t one_core;
  CPU_ZERO(&one_core);
  CPU_SET(sched_getcpu(), &one_core);
  EXPECT_EXIT((sched_setaffinity(0, sizeof(one_core), &one_core), exit_with_thread_count()), testing::ExitedWithCode(1),
              "");
}

TEST(CpuSimd, ServesManyCallersAtOnce) {
  const Host host("cpu_simd", 3);
  std::vector<std::jthread> callers;
  callers.reserve(4);
  for (int caller = 0; caller < 4; ++caller) {
    callers.emplace_back([&host, caller] {
      Case test({170 + caller, 150, 130}, caller, 0);
      for (int round = 0; round < 15; ++round) EXPECT_TRUE(is_exact(host, test, 1, 1));
    });
  }
}

TEST(CpuSimd, UsesFewerThreadsUnderAWorkspaceCap) {
  Case test({600, 600, 600}, 0, 0);
  const uint64_t cap = Host("cpu_simd", 1).multiply(test).workspace_bytes;
  ASSERT_GT(Host("cpu_simd", 16).multiply(test).workspace_bytes, cap);
  const Host capped("cpu_simd", 16, cap);
  EXPECT_LE(capped.multiply(test).workspace_bytes, cap);
  EXPECT_TRUE(is_exact(capped, test, 1, 0));
}

}  // namespace
