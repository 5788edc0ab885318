#include "core/verify/validator.hpp"

#include <gmock/gmock.h>

#include <algorithm>
#include <cmath>
#include <numeric>

#include "core/verify/random.hpp"
#include "tools/workbench/bench/statistics.hpp"
#include "tools/workbench/problems/families.hpp"
#include "tools/workbench/problems/workload.hpp"

namespace gemmdock {
namespace {

using verify::Coverage;
using verify::FamilyKind;
using verify::Matrix;

// Generated data, and the product that a plain FP32 loop gives.
struct Sample {
  Sample(std::string_view family_name, int64_t m, int64_t n, int64_t k, int64_t batch = 1, int orders = 0,
         float alpha = 1, float beta = 0)
      : family(*verify::find_family(family_name)), a(m * k * batch), b(k * n * batch), c(m * n * batch), result(c) {
    const auto view = [&](std::vector<float>& data, int64_t rows, int64_t columns, bool by_rows) {
      return Matrix{data.data(), rows, columns, batch, by_rows ? columns : 1, by_rows ? 1 : rows, rows * columns};
    };
    product = {view(a, m, k, (orders & 1) != 0), view(b, k, n, (orders & 2) != 0), view(c, m, n, (orders & 4) != 0),
               alpha, beta};
    verify::generate(family, 1, product);
    for (int64_t index = 0; index < m * n * batch; ++index) {
      const int64_t row = index % m, column = index / m % n, item = index / m / n;
      const float* x = &product.a.at(item, row, 0);
      const float* y = &product.b.at(item, 0, column);
      float sum = 0;
      for (int64_t p = 0; p < k; ++p) sum += x[p * product.a.column_stride] * y[p * product.b.row_stride];
      at(item, row, column) = alpha * sum + (beta != 0 ? beta * product.c.at(item, row, column) : 0);
    }
  }

  float& at(int64_t item, int64_t row, int64_t column) {
    return product.c.with_data(result.data()).at(item, row, column);
  }

  verify::Verdict judge(Coverage coverage) const {
    return verify::Validator(product, coverage, 0)
        .judge(result.data(), tolerance_for(family.kind, GEMMDOCK_CLASS_FP32, product));
  }

  const verify::Family& family;
  std::vector<float> a, b, c, result;
  verify::Product product;
};

TEST(Validator, PassesAPlainLoopOnEveryFamily) {
  int orders = 0;
  for (const verify::Family& family : verify::families()) {
    for (const auto& [m, n, k] : {std::array<int64_t, 3>{1, 1, 1}, {37, 21, 50}, {200, 3, 2}, {2, 3, 20'000}}) {
      const bool scaled = ++orders % 3 == 0;
      const Sample sample(family.name, m, n, k, 1 + orders % 2, orders / 4, scaled ? -0.75F : 1, scaled ? 0.5F : 0);
      for (const Coverage coverage : {Coverage::kWhole, Coverage::kSampled}) {
        const verify::Verdict verdict = sample.judge(coverage);
        EXPECT_TRUE(verdict.right()) << family.name << " " << m << "x" << n << "x" << k << ": " << verdict.first.value
                                     << " for " << verdict.first.expected;
        EXPECT_GE(verdict.checked, coverage == Coverage::kWhole ? m * n : 1);
      }
    }
  }
}

TEST(Validator, PassesLongSumsOfPositiveData) {
  const verify::Verdict verdict = Sample("positive", 4, 4, 500'000).judge(Coverage::kWhole);
  EXPECT_TRUE(verdict.right());
  EXPECT_GT(verdict.worst_error, 32);
}

TEST(Validator, FindsAnyOneWrongElementWithoutCheckingTheWhole) {
  struct Fault {
    const char* family;
    Coverage coverage;
    float added;
  };
  const verify::Random random(5);
  for (const auto& [family, coverage, added] : {Fault{"integers", Coverage::kProjected, 1},
                                                {"normal", Coverage::kSampled, 0.01F},
                                                {"normal", Coverage::kSampled, NAN},
                                                {"positive", Coverage::kSampled, -INFINITY}}) {
    for (const int orders : {0, 7}) {
      Sample sample(family, 150, 130, 40, 2, orders, 2, 1);
      ASSERT_TRUE(sample.judge(coverage).right());
      for (int trial = 0; trial < 20; ++trial) {
        const int64_t item = trial % 2, row = random.below(trial, 150), column = random.fork(1).below(trial, 130);
        const float right = sample.at(item, row, column);
        sample.at(item, row, column) += added;
        const verify::Verdict verdict = sample.judge(coverage);
        ASSERT_FALSE(verdict.right()) << family << " " << added;
        EXPECT_EQ(std::tuple(verdict.first.matrix, verdict.first.row, verdict.first.column),
                  std::tuple(item, row, column));
        EXPECT_LT(verdict.checked, 150 * 130);
        sample.at(item, row, column) = right;
      }
    }
  }
}

// Exact data for any routine, and its result from the definition.
struct RoutineSample {
  explicit RoutineSample(const std::string& shape) : product(product_of(verify::parse_workload(shape))) {
    for (auto [matrix, values] : {std::pair{&product.a, &a}, {&product.b, &b}, {&product.c, &c}}) {
      values->resize(matrix->elements() * matrix->parts);
      matrix->data = values->data();
    }
    verify::generate(*verify::find_family("integers"), 1, product);
    result = c;
    const Matrix out = product.c.with_data(result.data());
    for (int64_t j = 0; j < out.columns; ++j) {
      for (int64_t i = out.stored_rows(j).first; out.stored_rows(j).holds(i); ++i) put(out, i, j, element(i, j));
    }
  }

  static verify::Scalar get(const Matrix& x, int64_t i, int64_t j) {
    if (!x.stored_rows(j).holds(i)) return 0;
    const float* parts = &x.at(0, i, j);
    return {parts[0], x.parts == 1 ? 0 : (x.is_conjugate ? -parts[1] : parts[1])};
  }
  static void put(const Matrix& x, int64_t i, int64_t j, verify::Scalar value) {
    std::copy_n(reinterpret_cast<const float*>(&value), x.parts, &x.at(0, i, j));
  }

  // A solve must be lower, from the left.
  verify::Scalar element(int64_t i, int64_t j) const {
    verify::Scalar sum;
    const Matrix right = product.is_solve() ? product.c.with_data(result.data()) : product.b;
    for (int64_t p = 0; p < (product.is_solve() ? i : product.a.columns); ++p) {
      sum += get(product.a, i, p) * get(right, p, j);
      if (product.form == verify::Form::kPlusTranspose) sum += get(product.a, j, p) * get(right, p, i);
    }
    if (product.is_solve()) return (product.alpha * get(product.c, i, j) - sum) / get(product.a, i, i);
    return product.alpha * sum + product.beta * get(product.c, i, j);
  }

  verify::Product product;
  std::vector<float> a, b, c, result;
};

TEST(Validator, FindsOneWrongPartInAnyRoutineWithoutCheckingTheWhole) {
  const verify::Random random(7);
  for (const char* keys : {"CT,type=complex64,alpha_imag=-1,beta_imag=2", "type=complex64,layout=row",
                           "routine=syrkx,beta=2", "T,routine=syr2k,uplo=upper,layout=row", "routine=trmm,side=right",
                           "routine=trsm,alpha=-2", "C,routine=ctrsm,uplo=upper,alpha_imag=1,layout=row"}) {
    RoutineSample sample(std::string("90,") + keys);
    const verify::Product& product = sample.product;
    const verify::Validator validator(product, product.is_solve() ? Coverage::kSampled : Coverage::kProjected, 0);
    const verify::Tolerance tolerance = tolerance_for(FamilyKind::kIntegers, GEMMDOCK_CLASS_FP32, product);
    const verify::Verdict clean = validator.judge(sample.result.data(), tolerance);
    EXPECT_EQ(std::tuple(clean.wrong, clean.worst_error), std::tuple(0, 0)) << keys;
    EXPECT_LT(clean.checked, 90 * 90 * product.c.parts / 4) << keys;
    for (int trial = 0; trial < 10; ++trial) {
      const int64_t column = random.below(trial, 90);
      const verify::Range rows = product.c.stored_rows(column);
      std::vector<float> spoiled = sample.result;
      (&product.c.with_data(spoiled.data())
            .at(0, rows.first + random.fork(1).below(trial, rows.size), column))[trial % product.c.parts] += 0.5F;
      EXPECT_FALSE(validator.judge(spoiled.data(), tolerance).right()) << keys;
    }
  }
}

TEST(Validator, HoldsSpecialValuesToWhatFp32Gives) {
  const auto accepts = [](const char* family, float value) {
    Sample sample(family, 8, 8, 8);
    sample.at(0, 3, 4) = value;
    return sample.judge(Coverage::kWhole).right();
  };
  EXPECT_TRUE(accepts("infinite", INFINITY));
  EXPECT_FALSE(accepts("infinite", NAN));
  EXPECT_FALSE(accepts("infinite", -INFINITY));
  EXPECT_TRUE(accepts("tiny", 0x1p-34F));
  EXPECT_FALSE(accepts("tiny", 0));
  EXPECT_FALSE(accepts("subnormal_results", 0));
  EXPECT_FALSE(accepts("near_overflow", INFINITY));
  EXPECT_FALSE(accepts("block_diagonal", 0x1p-149F));
}

TEST(Validator, SaysWhichLinesAreWrong) {
  const auto describe = [](std::initializer_list<int> lines) {
    std::vector<uint8_t> marked(100);
    for (const int line : lines) marked[line] = 1;
    return verify::describe_lines(marked, "row");
  };
  EXPECT_EQ(describe({99}), "the last row");
  EXPECT_EQ(describe({7}), "row 7");
  EXPECT_EQ(describe({97, 98, 99}), "the last 3 rows");
  EXPECT_EQ(describe({4, 5, 6}), "rows 4 to 6");
  EXPECT_EQ(describe({31, 63, 95}), "every 32nd row from 31");
  EXPECT_EQ(describe({1, 5, 50}), "3 rows between 1 and 50");
}

TEST(Families, DoNotDependOnTheStorage) {
  for (const verify::Family& family : verify::families()) {
    Sample by_columns(family.name, 35, 5, 9, 2, 0);
    Sample by_rows(family.name, 35, 5, 9, 2, 3);
    EXPECT_THAT(by_rows.result, testing::Pointwise(testing::NanSensitiveFloatNear(0), by_columns.result))
        << family.name;
  }
}

TEST(Families, AreWhatTheyAreCalled) {
  const Sample normal("normal", 300, 1, 1000);
  std::array<double, 5> moments{};
  for (const float x : normal.a) {
    for (int power = 1; power <= 4; ++power) moments[power] += std::pow(x, power) / 300'000;
  }
  EXPECT_NEAR(moments[1], 0, 0.01);
  EXPECT_NEAR(moments[2], 1, 0.01);
  EXPECT_NEAR(moments[4], 3, 0.06);

  Sample orthogonal("orthogonal", 20, 20, 100);
  Sample gram("gram", 20, 20, 100);
  const Sample softmax("softmax", 20, 1, 100, 1, 1);
  for (int i = 0; i < 20; ++i) {
    for (int j = 0; j < 20; ++j) {
      EXPECT_NEAR(orthogonal.at(0, i, j), i == j ? 1 : 0, 1e-6);
      EXPECT_EQ(gram.at(0, i, j), gram.at(0, j, i));
    }
    EXPECT_NEAR(std::accumulate(&softmax.a[100 * i], &softmax.a[100 * i] + 100, 0.0), 1, 1e-6);
  }
}

std::vector<double> noisy_times(const verify::Random& random, double seconds) {
  std::vector<double> times(60);
  for (int i = 0; i < 60; ++i)
    times[i] = seconds * (1 + 0.03 * random.fraction(i) + (random.below(-i - 1, 20) == 0 ? 2 : 0));
  return times;
}

TEST(Statistics, FindsThreePercentAndNotNoise) {
  int false_alarms = 0, found = 0;
  for (int trial = 0; trial < 200; ++trial) {
    const verify::Random random(trial);
    const auto verdict = [&](double seconds) {
      return std::string(
          bench::verdict_of(bench::paired_ratio(noisy_times(random.fork(0), 1), noisy_times(random.fork(1), seconds))));
    };
    false_alarms += verdict(1) == "faster" || verdict(1) == "slower" ? 1 : 0;
    found += verdict(1.03) == "slower" && verdict(0.97) == "faster" ? 1 : 0;
  }
  EXPECT_LE(false_alarms, 2);
  EXPECT_GE(found, 198);
}

TEST(Statistics, TakesItsIntervalFromTheBinomialDistribution) {
  std::vector<double> ranks(100);
  std::iota(ranks.begin(), ranks.end(), 1);
  const bench::Estimate estimate = bench::median_of(ranks);
  EXPECT_EQ(std::tuple(estimate.value, estimate.low, estimate.high), std::tuple(50.5, 37, 64));
  EXPECT_STREQ(bench::verdict_of(bench::median_of(std::vector(7, 2.0))), "unclear");
  EXPECT_STREQ(bench::verdict_of(bench::median_of(std::vector(8, 2.0))), "faster");
  EXPECT_STREQ(bench::verdict_of(bench::median_of(std::vector(8, 1.0))), "same");
  EXPECT_FALSE(bench::is_enough_for_confidence(7));
  EXPECT_TRUE(bench::is_enough_for_confidence(8));
}

}  // namespace
}  // namespace gemmdock
