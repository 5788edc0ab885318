#include "tools/workbench/conformance/suite.hpp"

#include <algorithm>
#include <chrono>
#include <cstring>

namespace gemmdock::conformance {
namespace {

using Clock = std::chrono::steady_clock;
using bench::Bench;
using bench::Contender;
using bench::Finding;
using bench::Status;
using verify::Workload;

void hold_to_promise(bool is_solve, const Finding& vendor, const std::string& vendor_name, Finding& finding) {
  const verify::Verdict& own = finding.verdict;
  const double normwise = own.normwise_error / verify::kUnitRoundoff;
  const double vendor_normwise = vendor.verdict.normwise_error / verify::kUnitRoundoff;
  const auto refuse = [&](const char* what, double error, double vendor_error) {
    finding.set(Status::kWrong,
                fmt::format("breaks the promise of the fp32 class: its {} is {:.3g}u, against {:.3g}u from {}", what,
                            error, vendor_error, vendor_name));
  };
  const verify::AccuracyClass& promise = verify::accuracy_of(GEMMDOCK_CLASS_FP32);
  if (is_solve) {
    if (own.worst_error > std::max(promise.times_vendor * vendor.verdict.worst_error, promise.backward_floor))
      refuse("backward error", own.worst_error, vendor.verdict.worst_error);
    return;
  }
  if (normwise > std::max(promise.times_vendor * vendor_normwise, promise.normwise_floor))
    return refuse("normwise error", normwise, vendor_normwise);
  if (own.worst_error > std::max(promise.times_vendor * vendor.verdict.worst_error, promise.worst_floor)) {
    refuse("worst element", own.worst_error, vendor.verdict.worst_error);
  }
}

void check_promise(Bench& bench, const Case& test, std::span<const Contender> contenders, const Contender& vendor,
                   std::vector<Finding>& findings) {
  std::vector<Contender> with_vendor(contenders.begin(), contenders.end());
  with_vendor.push_back(vendor);
  findings.emplace_back();
  validate(bench, test.workload, with_vendor, findings, {false, true});
  const Finding reference = findings.back();
  findings.pop_back();
  for (size_t i = 0; i < contenders.size(); ++i) {
    if (!findings[i].ok() || (contenders[i].variant->traits.accuracy_classes & GEMMDOCK_CLASS_FP32) == 0) continue;
    if (!reference.ok()) {
      core::fail(GEMMDOCK_SYSTEM_ERROR, "the fp32 promise needs {}, which failed on {}: {}", vendor.name,
                 to_string(test.workload), reference.cause);
    }
    hold_to_promise(bench.product().is_solve(), reference, vendor.name, findings[i]);
  }
}

void check_repeats(Bench& bench, const Contender& contender, Finding& finding) {
  constexpr int kLeastRuns = 5, kMostRuns = 100;
  const Clock::time_point deadline = Clock::now() + std::chrono::milliseconds(100);
  const auto execute = [&] {
    return bench.execute(contender, Bench::Order::kPlain, prefill_for(contender, finding)).c;
  };
  const std::byte* c = execute();
  const std::vector<std::byte> first(c, c + bench.product().c.elements() * bench.workload().element_bytes());
  for (int run = 2; run <= kLeastRuns || (run <= kMostRuns && Clock::now() < deadline); ++run) {
    if (run % 2 == 0) bench.backend().disturb();
    if (std::memcmp(execute(), first.data(), first.size()) != 0) {
      return finding.set(Status::kWrong,
                         fmt::format("claims to repeat bit for bit, but run {} differs from the first", run));
    }
  }
}

bool is_exact(const Bench& bench, const std::byte* c) {
  const verify::Product& product = bench.product();
  const verify::Coverage coverage = product.is_solve() ? verify::Coverage::kWhole : verify::Coverage::kProjected;
  const verify::Tolerance tolerance = tolerance_for(verify::FamilyKind::kIntegers, GEMMDOCK_CLASS_STRICT, product);
  return verify::Validator(product, coverage, 0).judge(c, tolerance).right();
}

void check_capture(Bench& bench, const Contender& contender, Finding& finding) {
  Workload workload = bench.workload();
  const bench::Work replay = bench.backend().capture([&] { bench.call(contender); });
  for (int replays = 0; replays < 2; ++replays) {
    ++workload.seed;
    bench.load(workload);
    if (!is_exact(bench, bench.execute(replay, Bench::Order::kPlain, prefill_for(contender, finding)))) {
      return finding.set(Status::kWrong, "is wrong when a captured graph is replayed on new data");
    }
  }
}

// Moves one operand's lines, or in a batch its matrices, so far apart that the last lies past 2^31 elements.
const std::byte* execute_far_apart(Bench& bench, const Contender& contender, size_t operand, std::byte* far,
                                   int64_t span, uint32_t prefill) {
  const verify::Product& product = bench.product();
  const verify::Matrix view = std::array{product.a, product.b, product.c}[operand];
  const bool batched = view.batch > 1;
  const int64_t parts = batched ? view.batch : view.columns;
  const int64_t length = view.elements() / parts;
  const int64_t distance = (span - length) / std::max<int64_t>(parts - 1, 1) / 256 * 256;

  gemmdock_call call = bench.arguments();
  auto* const near =
      static_cast<std::byte*>(const_cast<void*>(std::array<const void*, 3>{call.a, call.b, call.c}[operand]));
  *(batched ? std::array{&call.stride_a, &call.stride_b, &call.stride_c}
            : std::array{&call.lda, &call.ldb, &call.ldc})[operand] = distance;
  if (operand == bench::kA) call.a = reinterpret_cast<float*>(far);
  if (operand == bench::kB) call.b = reinterpret_cast<float*>(far);
  if (operand == bench::kC) call.c = reinterpret_cast<float*>(far);
  const int64_t bytes = length * bench.workload().element_bytes();
  const int64_t step = distance * bench.workload().element_bytes();
  return bench.execute(
      [&] {
        for (int64_t i = 0; i < parts; ++i) bench.backend().copy(far + i * step, near + i * bytes, bytes);
        multiply(bench.engine(), contender, call);
        for (int64_t i = 0; operand == bench::kC && i < parts; ++i) {
          bench.backend().copy(near + i * bytes, far + i * step, bytes);
        }
      },
      Bench::Order::kPlain, prefill);
}

void check_far_apart(Bench& bench, const Contender& contender, bench::Memory& far, Finding& finding) {
  constexpr int64_t kSpan = (int64_t{1} << 31) + (1 << 20);
  if (!far) far = bench.backend().allocate_sparse(kSpan * bench.workload().element_bytes());
  for (const size_t operand : {bench::kA, bench::kB, bench::kC}) {
    if (is_exact(bench,
                 execute_far_apart(bench, contender, operand, far.get(), kSpan, prefill_for(contender, finding))))
      continue;
    return finding.set(Status::kWrong, fmt::format("is wrong when offsets in {} pass 2^31", "ABC"[operand]));
  }
}

std::vector<Workload> simplifications(const Workload& w) {
  std::vector<Workload> all;
  const auto add = [&](const auto& change) {
    Workload changed = w;
    change(changed);
    if (changed.same_operand) changed.m = changed.n;
    try {
      all.push_back(settle(fit_to_routine(changed)));
    } catch (const core::Error&) {  // The other keys rule this one out.
    }
  };
  for (int64_t Workload::*size : {&Workload::batch, &Workload::m, &Workload::n, &Workload::k}) {
    const int64_t now = w.*size;
    // Dropping whole tiles keeps a ragged edge as it is.
    for (const int64_t less : {int64_t{1}, now % 128, now / 2, now - 128, now - 32, now - 8, now - 1}) {
      if (less >= 1 && less < now) add([&](Workload& x) { x.*size = less; });
    }
  }
  for (verify::Storage Workload::*storage : {&Workload::a, &Workload::b, &Workload::c}) {
    add([&](Workload& x) { x.*storage = {}; });
  }
  for (bool Workload::*flag :
       {&Workload::row_major, &Workload::device_scalars, &Workload::one_array, &Workload::same_operand,
        &Workload::right_side, &Workload::unit_diagonal, &Workload::in_place}) {
    add([&](Workload& x) { x.*flag = false; });
  }
  for (uint8_t Workload::*choice : {&Workload::transpose_a, &Workload::transpose_b, &Workload::uplo}) {
    add([&](Workload& x) { x.*choice = 0; });
  }
  add([](Workload& x) { x.bias = verify::Bias::kNone; });
  add([](Workload& x) { x.activation = GEMMDOCK_ACTIVATION_NONE; });
  add([](Workload& x) { x.alpha = 1; });
  add([](Workload& x) { x.beta = 0; });
  add([](Workload& x) { x.data = "normal"; });
  std::erase_if(all, [before = to_string(w)](const Workload& x) { return to_string(x) == before; });
  return all;
}

}  // namespace

void run_case(Bench& bench, const Case& test, std::span<const Contender> contenders, const Contender& vendor,
              std::vector<Finding>& findings) {
  if (std::ranges::none_of(findings, &Finding::ok)) return;
  if (test.method == Method::kPromise) return check_promise(bench, test, contenders, vendor, findings);
  constexpr int64_t kMostWholeElements = 1 << 22;
  const Workload& workload = test.workload;
  const bool whole = workload.m * workload.n * workload.batch <= kMostWholeElements && workload.flops() < 4e9;
  validate(bench, workload, contenders, findings, {test.method == Method::kProbe, whole});

  bench::Memory far;
  for (size_t i = 0; i < contenders.size(); ++i) {
    Finding& finding = findings[i];
    if (!finding.ok() || test.method == Method::kValidate || test.method == Method::kProbe) continue;
    const auto error = bench.attempt(contenders[i], [&] {
      if (test.method == Method::kRepeat) check_repeats(bench, contenders[i], finding);
      if (test.method == Method::kCapture) check_capture(bench, contenders[i], finding);
      if (test.method == Method::kFarApart) check_far_apart(bench, contenders[i], far, finding);
      if (test.method == Method::kExactCopy && finding.verdict.normwise_error != 0) {
        finding.set(Status::kWrong, "claims the strict class, but A x I differs from A");
      }
    });
    if (error) finding.set(*error);
  }
}

Workload shrink(Bench& bench, const Case& test, const Contender& contender, const Finding& failure) {
  const Clock::time_point deadline = Clock::now() + std::chrono::seconds(2);
  const auto shows_fault = [&](const Workload& candidate) {
    std::vector<Finding> findings(1);
    if (Clock::now() < deadline) validate(bench, candidate, {&contender, 1}, findings, {});
    findings.front().conclude();
    return findings.front().status == failure.status && findings.front().fault() == failure.fault();
  };
  for (Workload smallest = test.workload;;) {
    const std::vector<Workload> candidates = simplifications(smallest);
    const auto found = std::find_if(candidates.begin(), candidates.end(), shows_fault);
    if (found == candidates.end()) return smallest;
    smallest = *found;
  }
}

}  // namespace gemmdock::conformance
