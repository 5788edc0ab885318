#include "tools/workbench/problems/families.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <limits>
#include <numbers>
#include <vector>

#include "core/verify/parallel.hpp"
#include "tools/workbench/problems/line.hpp"
#include "tools/workbench/problems/triangles.hpp"

namespace gemmdock::verify {

namespace {

constexpr float kInfinity = std::numeric_limits<float>::infinity();
constexpr float kNan = std::numeric_limits<float>::quiet_NaN();

void normal(const Line& line) { line.own.fill_normal(line.values); }
void uniform(const Line& line) { line.own.fill_uniform(line.values); }
void gram(const Line& line) { line.shared.fork(line.index).fill_normal(line.values); }
void ones(const Line& line) { line.constant(1); }

void positive(const Line& line) {
  uniform(line);
  line.map([](float x, int64_t) { return std::fabs(x); });
}

void relu(const Line& line) {
  line.map_normal([&](float x, int64_t) { return line.of_a ? std::max(x, 0.0F) : x; });
}

void outliers(const Line& line) {
  line.map_normal([&](float x, int64_t p) { return line.of_a && p % 97 == 0 ? x * 1e4F : x; });
}

void softmax_of(const Line& line, float logit_scale) {
  normal(line);
  const float top = *std::max_element(line.values.begin(), line.values.end());
  line.map([&](float x, int64_t) { return std::exp(logit_scale * (x - top)); });
  double sum = 0;
  for (const float x : line.values) sum += x;
  line.map([&](float x, int64_t) { return static_cast<float>(x / sum); });
}

void softmax(const Line& line) { line.of_a ? softmax_of(line, 8) : normal(line); }

void softmax_relu(const Line& line) {
  line.of_a ? softmax(line) : line.map_normal([](float x, int64_t) { return std::max(x, 0.0F); });
}

void cross_entropy(const Line& line) {
  if (!line.of_a) return normal(line);
  softmax_of(line, 4);
  line.values[line.own.below(0, line.depth())] -= 1;
}

void log_normal(const Line& line) {
  line.map_normal([](float x, int64_t) { return std::exp(2 * x); });
}

template <int kSpread>
void spread(const Line& line) {
  line.map_normal([&](float x, int64_t p) {
    return std::ldexp(x, static_cast<int>(line.own.below(p, 2 * kSpread + 1)) - kSpread);
  });
}

void opposed_scales(const Line& line) {
  line.map_normal([&](float x, int64_t p) { return std::ldexp(x, static_cast<int>(line.of_a ? p % 48 : -(p % 48))); });
}

// Every seventh column of A is huge, and meets a row of zeros in B.
void huge_among(const Line& line, float scale) {
  line.map_normal([&](float x, int64_t p) {
    if (p % 7 != 3) return x * scale;
    return line.of_a ? std::copysign(1e30F, x) : 0.0F;
  });
}
void huge_zeros(const Line& line) { huge_among(line, 1); }
void huge_among_tiny(const Line& line) { huge_among(line, line.of_a ? 1e-22F : 1); }
void huge_among_subnormal(const Line& line) { huge_among(line, line.of_a ? 1 : 0x1p-140F); }

void scattered_zeros(const Line& line) {
  line.map_normal([&](float x, int64_t p) { return !line.of_a && line.own.below(p, 300) == 0 ? 0.0F : x; });
  if (line.of_a) line.values[line.own.below(0, line.depth())] = 0x1p40F;
}

// The terms that count lie at the bottom of FP16's range, if the largest values are scaled to its top.
void small_among_large(const Line& line) {
  uniform(line);
  line.map([&](float x, int64_t p) {
    const float value = x + std::copysign(1.0F, x);
    return p % 4 >= 2 ? 0x1p-26F * value : (p % 2 == 0) == line.of_a ? value : 0.0F;
  });
}

void sparse(const Line& line) {
  line.map_normal([&](float x, int64_t p) { return line.own.below(p, 16) == 0 ? x : 0.0F; });
}

void identity(const Line& line) { line.of_a ? normal(line) : line.single(line.index % line.depth(), 1); }
void one_hot(const Line& line) { line.of_a ? line.single(line.own.below(0, line.depth()), 1) : normal(line); }

void block_diagonal(const Line& line) {
  constexpr int64_t kBlocks = 8;
  const int64_t block = line.index * kBlocks / line.count;
  line.map_normal([&](float x, int64_t p) { return p * kBlocks / line.depth() == block ? x : 0.0F; });
}

// A is upper triangular, and so is B.
void triangular(const Line& line) {
  const int64_t diagonal = line.diagonal();
  line.map_normal([&](float x, int64_t p) { return (line.of_a ? p >= diagonal : p <= diagonal) ? x : 0.0F; });
}

// A column of the orthogonal DCT-IV, mixed by random signs and Hadamard transforms until it looks like a random one.
void orthogonal(const Line& line) {
  const int64_t k = line.depth();
  const double frequency = std::numbers::pi / k * (static_cast<double>(line.index % k) + 0.5);
  std::vector<double> column(k);
  for (int64_t p = 0; p < k; ++p) {
    column[p] = std::cos(frequency * (static_cast<double>(p) + 0.5)) * (line.shared.below(p, 2) == 0 ? 1 : -1);
  }
  for (int64_t first = 0; first < k;) {
    const auto size = static_cast<int64_t>(std::bit_floor(static_cast<uint64_t>(k - first)));
    double* const block = &column[first];
    for (int64_t half = 1; half < size; half *= 2) {
      for (int64_t pair = 0; pair < size / 2; ++pair) {
        const int64_t low = pair + (pair & -half);
        const double difference = block[low] - block[low + half];
        block[low] += block[low + half];
        block[low + half] = difference;
      }
    }
    const double scale = std::sqrt(2.0 / k / size);
    for (int64_t p = 0; p < size; ++p) line.values[first + p] = static_cast<float>(block[p] * scale);
    first += size;
  }
}

void gaussian_kernel(const Line& line) {
  const int64_t diagonal = line.diagonal();
  line.map([&](float, int64_t p) {
    const double distance = 20.0 * static_cast<double>(p - diagonal) / line.depth();
    return static_cast<float>(std::exp(-distance * distance / 2));
  });
}

// The covariance of an AR(1) process.
void decaying(const Line& line) {
  const int64_t diagonal = line.diagonal();
  line.map([&](float, int64_t p) { return std::exp(-0.10536F * static_cast<float>(std::abs(p - diagonal))); });
}

// The points come in no order, so large and tiny values lie side by side.
void decaying_scattered(const Line& line) {
  constexpr double kWidth = 0.05;
  const int64_t own = line.diagonal();
  line.map([&](float, int64_t p) {
    const double x = line.shared.fraction(2 * p) - line.shared.fraction(2 * own);
    const double y = line.shared.fraction(2 * p + 1) - line.shared.fraction(2 * own + 1);
    return static_cast<float>(std::exp(-(x * x + y * y) / (2 * kWidth * kWidth)));
  });
}

void banded(const Line& line) {
  const int64_t diagonal = line.diagonal();
  line.map_normal([&](float x, int64_t p) { return 32 * std::abs(p - diagonal) <= line.depth() ? x : 0.0F; });
}

void near_identity(const Line& line) {
  const int64_t diagonal = line.diagonal();
  line.map_normal([&](float x, int64_t p) { return p == diagonal ? 1 : 1e-8F * x; });
}

void softmax_one_hot(const Line& line) {
  line.of_a ? softmax_of(line, 4) : line.single(line.own.below(0, line.depth()), 1);
}

void silu_sparse(const Line& line) {
  if (line.of_a) return line.map_normal([](float x, int64_t) { return 8 * x / (1 + std::exp(-8 * x)); });
  line.map_normal([&](float x, int64_t p) { return line.own.below(p, 1000) == 0 ? x : 0.0F; });
}

// Sets one value of A, or of B, on top of another family.
void with_one(const Line& line, void (*family)(const Line&), bool in_a, int64_t place, float value) {
  family(line);
  if (line.of_a == in_a && line.index == line.count * 3 / 4) line.values[place] = value;
}
void one_nan(const Line& line) { with_one(line, normal, true, line.depth() / 3, kNan); }
void one_infinity(const Line& line) { with_one(line, normal, false, line.depth() / 3, kInfinity); }
void one_huge(const Line& line) { with_one(line, normal, true, line.depth() / 3, 1e30F); }
void all_nan(const Line& line) { line.constant(kNan); }

void masked(const Line& line) {
  const int64_t diagonal = line.diagonal();
  line.map_normal([&](float x, int64_t p) { return line.of_a && p > diagonal ? -kInfinity : x; });
}

void bf16(const Line& line) {
  line.map_normal([](float x, int64_t) { return std::bit_cast<float>(std::bit_cast<uint32_t>(x) & 0xFFFF0000U); });
}
void bf16_a(const Line& line) { line.of_a ? bf16(line) : normal(line); }
void bf16_but_one(const Line& line) { with_one(line, bf16, true, line.depth() / 3, 0x1.001ffep10F); }

void triangular_a(const Line& line) { line.of_a ? triangular(line) : normal(line); }
void triangular_but_one(const Line& line) { with_one(line, triangular_a, true, 0, 1000); }
void triangular_infinity(const Line& line) { with_one(line, triangular_a, false, 0, kInfinity); }

void rounding_constant(const Line& line) { line.constant(0x1.00200ap0F); }

template <int kExponentA, int kExponentB>
void scaled(const Line& line) {
  uniform(line);
  line.map([&](float x, int64_t) { return std::ldexp(x, line.of_a ? kExponentA : kExponentB); });
}

// The sum of the magnitudes stays just under the largest float.
void near_overflow(const Line& line) {
  positive(line);
  const float scale = line.of_a ? std::numeric_limits<float>::max() : 0.99F / static_cast<float>(line.depth());
  line.map([&](float x, int64_t) { return x * scale; });
}

void masked_maximum(const Line& line) {
  const std::array<float, 2> pair = line.of_a ? std::array{1.0F, 0x1p-40F} : std::array{0.0F, 1 + 0x1p-11F - 0x1p-20F};
  line.map([&](float, int64_t p) { return pair[p % 2]; });
}

void differences(const Line& line) {
  if (line.of_a) return line.map_normal([](float x, int64_t) { return 1000 + x; });
  line.single(line.index % line.depth(), 1);
  line.values[(line.index + 1) % line.depth()] -= 1;
}

void infinite(const Line& line) { line.constant(line.of_a ? kInfinity : 1); }
void tiny(const Line& line) { line.single(0, 0x1p-17F); }

void non_finite(const Line& line) {
  constexpr std::array kSpecials{kInfinity, -kInfinity, kNan, 0.0F};
  normal(line);
  if (line.index % 3 == 0) line.values[line.own.below(0, line.depth())] = kSpecials[line.index / 3 % 4];
}

// No value is zero, so every term counts; |A||B| stays within 2^22, which leaves room for small alpha and beta.
void integers(const Line& line) {
  constexpr int64_t kLargestSum = int64_t{1} << 22;
  const int64_t terms = line.depth() * line.repeats;
  const auto limit = static_cast<int32_t>(std::sqrt(static_cast<double>(kLargestSum) / terms));
  line.own.fill_integers(line.values, std::max(limit, 1));
  const int64_t step = ceil_div(terms, kLargestSum);
  if (step > 1 && line.of_a) line.map([&](float x, int64_t p) { return (p + line.index) % step == 0 ? x : 0.0F; });
}

// Rounding or cutting such a value to TF32 always shrinks it, by 2^-13 or more: two such errors cannot cancel.
float beyond_tf32(float noise) {
  constexpr uint32_t kKept = 0x807fe7ff;
  constexpr uint32_t kSet = (uint32_t{127 + kOneTermExponent} << 23) | 0x800;
  return std::bit_cast<float>((std::bit_cast<uint32_t>(noise) & kKept) | kSet);
}

void one_term(const Line& line) {
  if (!line.of_a) {
    return line.single(line.own.below(0, line.depth()), beyond_tf32(static_cast<float>(line.own.fraction(1) - 0.5)));
  }
  uniform(line);
  line.map([](float x, int64_t) { return beyond_tf32(x); });
}

void copy_counting(const Line& line) {
  if (line.of_a) return line.single(line.index % line.depth(), 1);
  line.map([&](float, int64_t p) { return static_cast<float>((line.index * line.depth() + p) % 4096); });
}

void copy_fine(const Line& line) {
  line.of_a ? line.single(line.index % line.depth(), 1) : line.constant(1 + 0x1p-20F);
}

void nearly_real(const Line& line) {
  line.map_normal([&](float x, int64_t) { return line.part == 0 ? x : 0x1p-20F * x; });
}

using enum FamilyKind;
constexpr auto kFamilies = std::to_array<Family>({
    {"normal", kOrdinary, "standard normal", normal},
    {"uniform", kOrdinary, "uniform from -1 to 1", uniform},
    {"positive", kOrdinary, "uniform from 0 to 1", positive},
    {"gram", kOrdinary, "A times its own transpose", gram},
    {"relu", kOrdinary, "A is max(normal, 0)", relu},
    {"outliers", kOrdinary, "every 97th column of A is 10,000 times larger", outliers},
    {"softmax", kOrdinary, "rows of A are softmax(8 x normal)", softmax},
    {"softmax_relu", kOrdinary, "A as in softmax, and B is max(normal, 0)", softmax_relu},
    {"cross_entropy", kOrdinary, "rows of A are softmax(4 x normal) minus a one-hot row", cross_entropy},
    {"log_normal", kOrdinary, "exp(2 x normal)", log_normal},
    {"spread8", kOrdinary, "normal, times 2^-8 to 2^8", spread<8>},
    {"spread20", kOrdinary, "normal, times 2^-20 to 2^20", spread<20>},
    {"spread40", kOrdinary, "normal, times 2^-40 to 2^40", spread<40>},
    {"opposed_scales", kOrdinary, "A D times inverse(D) B, for a diagonal D that spans 2^47", opposed_scales},
    {"huge_zeros", kOrdinary, "values of 1e30 in A that meet only zeros in B", huge_zeros},
    {"scattered_zeros", kOrdinary, "each row of A holds one 2^40, and one value in 300 of B is zero", scattered_zeros},
    {"small_among_large", kOrdinary, "values near 1 meet only zeros, among values of 2^-26", small_among_large},
    {"sparse", kOrdinary, "one value in 16 is not zero", sparse},
    {"identity", kOrdinary, "B is the identity", identity},
    {"one_hot", kOrdinary, "each row of A holds a single 1", one_hot},
    {"block_diagonal", kOrdinary, "eight blocks on the diagonal", block_diagonal},
    {"triangular", kOrdinary, "both are upper triangular", triangular},
    {"orthogonal", kOrdinary, "transpose(Q) times Q, for a random orthogonal Q", orthogonal},
    {"banded", kOrdinary, "normal, within k / 32 of the diagonal", banded},
    {"near_identity", kOrdinary, "the identity plus 1e-8 x normal", near_identity},
    {"softmax_one_hot", kOrdinary, "rows of A are softmax(4 x normal), and columns of B one-hot", softmax_one_hot},
    {"silu_sparse", kOrdinary, "A is silu(8 x normal), and one value in 1000 of B is not zero", silu_sparse},
    {"bf16", kOrdinary, "normal, cast up from BF16", bf16},
    {"bf16_a", kOrdinary, "only A is cast up from BF16", bf16_a},
    {"bf16_but_one", kOrdinary, "as bf16, but for one large value of 24 bits", bf16_but_one},
    {"triangular_a", kOrdinary, "only A is upper triangular", triangular_a},
    {"triangular_but_one", kOrdinary, "as triangular_a, with one value far below the diagonal", triangular_but_one},
    {"decaying", kHard, "0.9^|i - j|", decaying},
    {"decaying_scattered", kHard, "a Gaussian kernel of width 0.05 on random points of a square", decaying_scattered},
    {"gaussian_kernel", kHard, "a Gaussian kernel matrix, squared", gaussian_kernel},
    {"rounding_constant", kHard, "all 0x1.00200ap0, which splits badly into two halves", rounding_constant},
    {"huge_among_tiny", kHard, "1e30 meets zeros, among values of 1e-22", huge_among_tiny},
    {"huge_among_subnormal", kHard, "1e30 meets zeros, and B is 2^-140 x normal", huge_among_subnormal},
    {"high_low", kHard, "2^120 times 2^-100", scaled<120, -100>},
    {"low_high", kHard, "2^-115 times 2^100", scaled<-115, 100>},
    {"masked_maximum", kHard, "[1, 2^-40] times [0, 1 + 2^-11 - 2^-20]", masked_maximum},
    {"differences", kHard, "1000 + normal, times a difference matrix", differences},
    {"subnormal_inputs", kHard, "2^-130 times 2^100", scaled<-130, 100>},
    {"subnormal_results", kHard, "2^-70 times 2^-68", scaled<-70, -68>},
    {"near_overflow", kHard, "A reaches the largest float", near_overflow},
    {"infinite", kHard, "A is +Inf and B is 1", infinite},
    {"non_finite", kHard, "normal, with scattered Inf and NaN", non_finite},
    {"one_nan", kHard, "normal, with one NaN in A", one_nan},
    {"one_infinity", kHard, "normal, with one Inf in B", one_infinity},
    {"one_huge", kHard, "normal, with one 1e30 in A", one_huge},
    {"all_nan", kHard, "all NaN", all_nan},
    {"masked", kHard, "normal, with -Inf above A's diagonal", masked},
    {"triangular_infinity", kHard, "as triangular_a, with an Inf in B that meets zeros", triangular_infinity},
    {"ones", kIntegers, "all 1", ones},
    {"integers", kIntegers, "random integers whose product is exact", integers},
    {"tiny", kOneTerm, "every element of the product is 2^-34", tiny},
    {"one_term", kOneTerm, "each element is one product of values that TF32 cannot hold", one_term},
    {"copy_counting", kCopy, "the identity times 0, 1, 2, ...", copy_counting},
    {"copy_fine", kCopy, "the identity times 1 + 2^-20", copy_fine},
});

constexpr auto kRoutineFamilies = std::to_array<Family>({
    {"nearly_real", kHard, "normal, with imaginary parts 2^20 times smaller", nearly_real},
    {"ill_conditioned", kTriangle, "for trsm: a condition number of 1e5, and a solution of ordinary size",
     ill_conditioned},
    {"graded", kTriangle, "for trsm: rows, columns and the solution are scaled over a range of 2^40", graded},
    {"singular", kTriangle, "for trsm: one zero on the diagonal", singular},
});

}  // namespace

std::span<const Family> families() { return kFamilies; }
std::span<const Family> routine_families() { return kRoutineFamilies; }

const Family* find_family(std::string_view name) {
  for (const std::span<const Family> table : {families(), routine_families()}) {
    if (const auto found = std::ranges::find(table, name, &Family::name); found != table.end()) return &*found;
  }
  return nullptr;
}

}  // namespace gemmdock::verify
