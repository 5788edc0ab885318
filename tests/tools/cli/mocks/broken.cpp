// A CPU plugin with one fault in each variant but the first three.
#include <algorithm>
#include <bit>
#include <cmath>
#include <csignal>
#include <cstdlib>
#include <gemmdock/plugin.hpp>
#include <string_view>
#include <vector>

namespace gemmdock::plugin {
namespace {

struct Job {
  Problem problem;
  Operands operands;
  const char* variant;

  bool is(std::string_view name) const { return name == variant; }
};

float to_tf32(float value) { return std::bit_cast<float>((std::bit_cast<uint32_t>(value) + 0x1000) & ~0x1fffU); }

std::vector<float> sums_of(const Job& job) {
  const auto& [p, o, variant] = job;
  const bool rounds = job.is("rounds_to_tf32") || job.is("honest_tf32");
  const int64_t terms = job.is("drops_a_term") ? p.k - 1 : p.k;
  const int64_t mask = job.is("wraps_offsets") ? INT32_MAX : -1;
  std::vector<float> sums;
  for (int64_t index = 0; index < p.m * p.n * p.batch; ++index) {
    const int64_t row = index % p.m, column = index / p.m % p.n, item = index / p.m / p.n;
    float sum = 0;
    for (int64_t i = 0; i < terms; ++i) {
      const float a = o.a[(item * p.stride_a + (p.transpose_a != 0 ? row * p.lda + i : i * p.lda + row)) & mask];
      const float b = o.b[item * p.stride_b + (p.transpose_b != 0 ? i * p.ldb + column : column * p.ldb + i)];
      sum += rounds ? to_tf32(a) * to_tf32(b) : a * b;
    }
    sums.push_back(sum);
  }
  return sums;
}

void spoil(const Job& job, std::vector<float>& sums) {
  static std::vector<float> previous;
  static int calls = 0;
  const Problem& p = job.problem;
  if (job.is("previous_result")) {
    if (previous.size() != sums.size()) previous = sums;
    sums = previous;
  }
  for (int again = 0; job.is("slow") && again < 3; ++again) sums = sums_of(job);
  if (job.is("one_nan")) sums[sums.size() / 3] = NAN;
  if (job.is("adds_one")) sums[sums.size() / 3 + p.m / 3] += 1;
  if (job.is("unrepeatable") && p.k > 1000 && ++calls % 2 == 0) sums[0] = std::nextafter(sums[0], 0.0F);
  for (size_t i = 0; i < sums.size(); ++i) {
    if (job.is("zeros_for_tiny") && std::fabs(sums[i]) < 1e-8F) sums[i] = 0;
    if (job.is("every_32nd_column") && i / p.m % p.n % 32 == 31) sums[i] *= 2;
    if (job.is("inexact_copy") && p.k == 128) sums[i] = std::nextafter(sums[i], 0.0F);
  }
}

int32_t multiply(gemmdock_callback_context* context) {
  const auto& job = *static_cast<const Job*>(context->payload);
  const auto& [p, o, variant] = job;
  if (job.is("crashes")) std::raise(SIGSEGV);
  if (job.is("exits")) std::_Exit(0);
  while (job.is("hangs")) std::raise(SIGCONT);
  if (job.is("prints")) std::puts("a plugin's own words");
  if (job.is("does_nothing")) return 0;

  std::vector<float> sums = sums_of(job);
  spoil(job, sums);
  const bool reads_c = p.beta_is_zero == 0 || job.is("reads_c");
  const int64_t rows = job.is("skips_last_row") && p.m % 8 != 0 ? p.m - 1 : p.m;
  for (int64_t line = 0; line < p.n * p.batch; ++line) {
    if (job.is("fails_halfway") && line == p.n / 2) return 1;
    float* c = o.c + line / p.n * p.stride_c + line % p.n * p.ldc;
    for (int64_t row = 0; row < rows; ++row)
      c[row] = o.alpha * sums[line * p.m + row] + (reads_c ? o.beta * c[row] : 0);
  }
  if (job.is("changes_a")) const_cast<float*>(o.a)[0] += 1;
  if (job.is("changes_b")) const_cast<float*>(o.b)[0] += 1;
  if (job.is("writes_past_c")) o.c[(p.batch - 1) * p.stride_c + (p.n - 1) * p.ldc + p.m] = 0;
  if (job.is("writes_padding") && p.ldc > p.m) o.c[p.m] = 0;
  return 0;
}

struct Broken {
  static Answer query(const Problem& /*problem*/, const Device& /*device*/, const Variant& variant) {
    return std::string_view(variant.name) == "declines" ? decline("it never feels like it") : accept(1);
  }
  static void record(const Call& call, Recorder& recorder) {
    recorder.callback(multiply, Job{call.problem, call.operands, call.variant.name});
  }
};

constexpr Variant strict(const char* name) { return variant(name, GEMMDOCK_CLASS_STRICT); }

constexpr std::array kVariants{strict("good"),
                               strict("slow"),
                               variant("honest_tf32", GEMMDOCK_CLASS_TF32),
                               strict("one_nan"),
                               strict("zeros_for_tiny"),
                               strict("does_nothing"),
                               strict("previous_result"),
                               strict("changes_a"),
                               strict("changes_b"),
                               strict("writes_past_c"),
                               strict("writes_padding"),
                               strict("skips_last_row"),
                               strict("reads_c"),
                               variant("rounds_to_tf32", GEMMDOCK_CLASS_FP32),
                               variant("one_level_sums", GEMMDOCK_CLASS_FP32),
                               strict("adds_one"),
                               strict("drops_a_term"),
                               strict("every_32nd_column"),
                               strict("wraps_offsets"),
                               strict("unrepeatable"),
                               strict("inexact_copy"),
                               strict("fails_halfway"),
                               strict("crashes"),
                               strict("exits"),
                               strict("hangs"),
                               strict("prints"),
                               strict("declines")};

}  // namespace
}  // namespace gemmdock::plugin

GEMMDOCK_CPU_PLUGIN(gemmdock::plugin::Broken, "broken", "1", gemmdock::plugin::kVariants)
