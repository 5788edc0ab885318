#include "tools/workbench/bench/validation.hpp"

#include <algorithm>
#include <bit>
#include <chrono>
#include <utility>

#include "core/execute/plan.hpp"
#include "core/support/hash.hpp"
#include "tools/workbench/problems/families.hpp"

namespace gemmdock::bench {
namespace {

using verify::FamilyKind;
using verify::Verdict;
using verify::Workload;

// Not zero, which would hide a kernel that adds to C whatever beta is.
constexpr auto kFinitePrefill = std::bit_cast<uint32_t>(-1234.5F);

uint64_t fingerprint_of(const verify::Matrix& c) {
  constexpr int64_t kCorner = 8;
  uint64_t hash = 1;
  for (int64_t column = 0; column < std::min(c.columns, kCorner); ++column) {
    for (int64_t row = 0; row < std::min(c.rows, kCorner); ++row) {
      hash = core::mix(hash ^ std::bit_cast<uint32_t>(c.at(0, row, column)));
    }
  }
  return hash;
}

// One set of data, with its reference.
class Pass {
 public:
  Pass(Bench& bench, bool whole, Bench::Order order)
      : bench_(bench),
        kind_(verify::find_family(bench.workload().data)->kind),
        order_(order),
        validator_(bench.product(), whole ? verify::Coverage::kWhole : verify::coverage_for(kind_, bench.product()),
                   bench.workload().seed) {}

  // Fetching A and B after each contender is slow, so that happens only once one of them is known to have changed them.
  void run(std::span<const Contender> contenders, std::vector<Finding>& findings, bool must_check_inputs) {
    std::vector<Finding> hasty = findings;
    bool intact = true;
    for (size_t i = 0; intact && i < contenders.size(); ++i) {
      if (!hasty[i].ok()) continue;
      examine(contenders[i], hasty[i]);
      if (hasty[i].status == Status::kWrong) intact = bench_.inputs_are_intact();
    }
    if (intact && (!must_check_inputs || bench_.inputs_are_intact())) {
      findings = std::move(hasty);
      return;
    }
    for (size_t i = 0; i < contenders.size(); ++i) {
      if (!findings[i].ok()) continue;
      examine(contenders[i], findings[i]);
      if (!bench_.inputs_are_intact()) findings[i].set(Status::kWrong, "changes A or B");
    }
  }

 private:
  Verdict judge(const Execution& execution) const {
    return validator_.judge(execution.c,
                            verify::tolerance_for(kind_, class_of(execution.outcome.variant), bench_.product()));
  }

  void examine(const Contender& contender, Finding& finding) {
    const Bench::Order order =
        order_ != Bench::Order::kPlain && can_leave_its_stream(bench_, finding) ? order_ : Bench::Order::kPlain;
    Execution execution;
    const uint32_t prefill = prefill_for(contender, finding);
    const auto start = std::chrono::steady_clock::now();
    if (const auto error = bench_.attempt(contender, [&] { execution = bench_.execute(contender, order, prefill); })) {
      return finding.set(*error);
    }
    finding.seconds = std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
    const verify::Matrix c = bench_.product().c.with_data(execution.c);
    const uint64_t previous = std::exchange(finding.fingerprint, fingerprint_of(c));
    finding.outcome = execution.outcome;
    finding.verdict = judge(execution);
    finding.recomputed_share = static_cast<double>(execution.recomputed_elements) / std::max<int64_t>(c.elements(), 1);
    if (const char* fault = bench_.stray_writes()) return finding.set(Status::kWrong, fault);
    if (finding.verdict.right()) return;
    if (contender.reading_c == ReadingC::kNoted && prefill == verify::kPoison && bench_.workload().beta == 0.0F &&
        finding.verdict.not_finite + finding.verdict.unwritten > 0 && is_right_with(contender, order, kFinitePrefill)) {
      finding.reads_c = true;
      return examine(contender, finding);
    }
    const std::string fault = diagnose(contender, finding.verdict, prefill, previous == finding.fingerprint);
    finding.set(Status::kWrong, fault + details(finding.verdict));
  }

  bool is_right_with(const Contender& contender, Bench::Order order, uint32_t prefill) {
    Execution execution;
    return !bench_.attempt(contender, [&] { execution = bench_.execute(contender, order, prefill); }) &&
           judge(execution).right();
  }

  std::string diagnose(const Contender& contender, const Verdict& verdict, uint32_t prefill, bool repeats_previous) {
    if (bench_.device().is_gpu() && is_right_with(contender, Bench::Order::kIsolated, prefill)) {
      return "works on another stream, or has a race: it is right only when the device is idle round the call";
    }
    if (verdict.not_real == verdict.wrong) return "leaves an imaginary part on the diagonal of C";
    if (verdict.unwritten > 0)
      return verdict.unwritten >= verdict.checked && !verdict.where.empty() ? "writes nothing"
                                                                            : "leaves elements unwritten";
    if (verdict.not_finite > 0) {
      const bool reads_c = bench_.workload().beta == 0.0F && is_right_with(contender, Bench::Order::kIsolated, 0);
      if (!reads_c && !core::has_side(bench_.workload().routine)) return "writes NaN or Inf";
      if (!reads_c) return "writes NaN or Inf (does it read the other triangle of A, or a unit diagonal?)";
      return contender.reading_c == ReadingC::kWrong ? "reads C although beta is 0"
                                                     : "reads C although beta is 0, and needs it to hold zeros";
    }
    if (bench_.product().is_solve())
      return fmt::format("does not solve the system (its backward error is {:.3g}u)", verdict.worst_error);
    if (verdict.zeroed == verdict.wrong) return "writes zero where the product is not";
    if (repeats_previous) return "returns its previous result";
    constexpr double kHalfPrecisionError = 0x1p-6 / verify::kUnitRoundoff;
    if (kind_ != FamilyKind::kIntegers && verdict.worst_error > 0 && verdict.worst_error < kHalfPrecisionError) {
      const char* guess = contender.reading_c == ReadingC::kWrong
                              ? " (are inputs rounded to TF32?)"
                              : " (if inputs are rounded to TF32, add --settings accuracy=tf32)";
      return fmt::format("is less precise than it claims{}, off by up to {:.3g}u",
                         kind_ == FamilyKind::kOneTerm ? guess : "", verdict.worst_error);
    }
    return "computes wrong values";
  }

  std::string details(const Verdict& verdict) const {
    const Workload& workload = bench_.workload();
    const verify::WrongElement& first = verdict.first;
    const char* const part = !workload.is_complex() ? "" : (first.is_imaginary ? "Im " : "Re ");
    const char* const solved = workload.right_side ? "(X op(A) / alpha)" : "(op(A) X / alpha)";
    return fmt::format(
        ": on {} data, {} of {} checked {} are wrong{}; {}{}({}, {}){} is {}, not {:.9g}", workload.data, verdict.wrong,
        verdict.checked, workload.is_complex() ? "parts" : "elements",
        verdict.where.empty() ? "" : ", in " + verdict.where, part, bench_.product().is_solve() ? solved : "C",
        first.row, first.column, workload.batch > 1 ? fmt::format(" of item {}", first.matrix) : "",
        std::bit_cast<uint32_t>(first.value) == verify::kPoison ? "unwritten" : fmt::format("{}", first.value),
        first.expected);
  }

  Bench& bench_;
  FamilyKind kind_;
  Bench::Order order_;
  verify::Validator validator_;
};

// Scalars that keep an integer product exact, and still take the path that the workload's own do.
Workload integer_probe(Workload workload) {
  workload.data = "integers";
  if (workload.alpha != 1.0F) workload.alpha = workload.alpha.imag() != 0 ? verify::Scalar(-1, 1) : -2;
  if (workload.beta != 0.0F && workload.beta != 1.0F) workload.beta = {3, workload.beta.imag() != 0 ? -2.0F : 0};
  return workload;
}

Workload one_term_probe(Workload workload) {
  workload.data = "one_term";
  return workload;
}

}  // namespace

const char* to_string(Status status) {
  constexpr const char* kNames[] = {"ok", "wrong", "declined", "failed", "out_of_memory"};
  return kNames[static_cast<int>(status)];
}

void Finding::set(Status new_status, std::string new_cause) {
  status = new_status;
  cause = std::move(new_cause);
}

void Finding::set(const core::Error& error) {
  if (error.status() == GEMMDOCK_NOT_SUPPORTED) return set(Status::kDeclined, error.what());
  set(error.status() == GEMMDOCK_OUT_OF_MEMORY ? Status::kNoResource : Status::kFailed, error.what());
}

void Finding::conclude() {
  reads_c = reads_c && ok();
  if (reads_c) {
    set(Status::kWrong,
        "reads C although beta is 0: it is right only if C holds finite values; declare that with "
        "--settings reads_c=true");
  }
}

std::string Finding::fault() const {
  return std::string(core::trim(cause.substr(0, std::min(cause.find_first_of(":,("), cause.find(" after ")))));
}

uint32_t prefill_for(const Contender& contender, const Finding& finding) {
  return contender.reading_c == ReadingC::kDeclared || finding.reads_c ? kFinitePrefill : verify::kPoison;
}

uint32_t class_of(const core::Variant* variant) {
  if (variant == nullptr) return GEMMDOCK_CLASS_STRICT;
  return uint32_t{1} << std::countr_zero(variant->traits.accuracy_classes);
}

bool can_leave_its_stream(const Bench& bench, const Finding& finding) {
  const core::Variant* variant = finding.outcome.variant;
  if (variant == nullptr || variant->is_baseline() || !bench.device().is_gpu()) return false;
  if (!bench.workload().is_real_gemm()) return true;  // Any of its products may have one.
  const core::Plan plan = core::dry_plan(*variant, problem_of(bench.workload()), bench.device().traits);
  return std::any_of(plan.steps().begin(), plan.steps().end(),
                     [](const core::Step& step) { return step.kind == core::Step::Kind::kCallback; });
}

void validate(Bench& bench, const Workload& workload, std::span<const Contender> contenders,
              std::vector<Finding>& findings, const ValidationOptions& options) {
  const auto run_pass = [&](const Workload& data, Bench::Order order, bool is_last) {
    if (std::none_of(findings.begin(), findings.end(), [](const Finding& finding) { return finding.ok(); })) return;
    bench.load(data);
    Pass(bench, options.whole, order).run(contenders, findings, is_last);
  };
  if (options.probes && workload.alpha != 0.0F && workload.flops() > 0) {
    run_pass(integer_probe(workload), Bench::Order::kPlain, false);
    run_pass(one_term_probe(workload), Bench::Order::kHeldBack, false);
  }
  run_pass(workload, Bench::Order::kPlain, true);
}

}  // namespace gemmdock::bench
