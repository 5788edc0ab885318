#include "core/lower/routine_selection.hpp"

#include <algorithm>

#include "core/support/error.hpp"

namespace gemmdock::core {
namespace {

class Summariser final : public lower::Planner {
 public:
  Summariser(const Selector& selector, std::string_view device_name, const Request& request)
      : selector_(selector), device_name_(device_name), request_(request) {}

  lower::ProductChoice choose(const gemmdock_problem& problem, const gemmdock_device& device) override {
    latest_ = selector_.select(problem, device, device_name_, request_);
    const Candidate& chosen = latest_.chosen;
    if (chosen.variant == nullptr) throw Error(GEMMDOCK_NOT_SUPPORTED, latest_.explanation);
    return {chosen.variant, chosen.workspace_bytes, seconds_for_lowering(latest_)};
  }

  void add(const Canonical& product, const gemmdock_device& /*device*/, double seconds) override {
    tally({"product " + to_string(product.problem), product.problem, 0, latest_.chosen.variant}, seconds);
    if (plugin::flops(product.problem) <= largest_flops_) return;
    largest_flops_ = plugin::flops(product.problem);
    result.selection = latest_;
  }

  void add(const lower::HostStep& step, double seconds) override { tally({lower::to_string(step), {}}, seconds); }

  RoutineSelection result;

 private:
  void tally(const StepSummary& step, double seconds) {
    auto& steps = result.steps;
    auto found = std::ranges::find_if(
        steps, [&](const StepSummary& other) { return other.what == step.what && other.variant == step.variant; });
    if (found == steps.end()) found = steps.insert(found, step);
    ++found->count;
    found->seconds += seconds;
  }

  const Selector& selector_;
  std::string_view device_name_;
  const Request& request_;
  Selection latest_;
  double largest_flops_ = 0;
};

// Never destroyed, since a report points to its name.
const Variant& host_steps_variant() {
  static const Plugin* const host = [] {
    auto* made =
        new Plugin{.name = "host", .version = "1", .path = "built in", .images = {}, .variants = {}, .owner = {}};
    made->variants.push_back(
        {made, "host/level3", plugin::variant("level3", GEMMDOCK_CLASS_STRICT | GEMMDOCK_CLASS_FP32)});
    return made;
  }();
  return host->variants.front();
}

}  // namespace

double seconds_for_lowering(const Selection& selection) {
  const auto own = std::ranges::find_if(
      selection.candidates, [](const Candidate& one) { return one.accepts() && !one.variant->is_baseline(); });
  return selection.source == Selection::Source::kTuning && own != selection.candidates.end() ? own->seconds
                                                                                             : selection.chosen.seconds;
}

const Variant& variant_of(const lower::Totals& totals) {
  return totals.variant != nullptr ? *totals.variant : host_steps_variant();
}

bool is_sure_gain(const lower::Totals& totals, double baseline_seconds) {
  // Short steps go at the pace of the host's launches. A sum of estimates is less sure than one, hence the margin.
  constexpr double kSecondsPerLaunch = 4e-6, kSecondsForWorkspace = 5e-6, kMargin = 1.1;
  const double on_host =
      double(totals.steps) * kSecondsPerLaunch + (totals.workspace_bytes() > 0 ? kSecondsForWorkspace : 0);
  return baseline_seconds > kMargin * std::max(totals.seconds, on_host);
}

RoutineSelection select_routine(const Selector& selector, const gemmdock_problem& problem,
                                const gemmdock_device& device, std::string_view device_name, const Request& request) {
  Selection whole = selector.select(problem, device, device_name, request);
  if (is_real_gemm(problem) || (whole.chosen.variant != nullptr && whole.source != Selection::Source::kBaseline))
    return {std::move(whole), {}};
  try {
    Summariser summariser(selector, device_name, request);
    const lower::Totals totals =
        lower::lower_call({Work::kProduct, problem, invented_operands(problem)}, {device}, summariser);
    Selection& selection = summariser.result.selection;
    selection.chosen = {&variant_of(totals), {}, totals.seconds, totals.workspace_bytes()};
    selection.explanation =
        totals.variant != nullptr ? selection.explanation + ", for the largest product" : "no product is needed";
    return std::move(summariser.result);
  } catch (const Error& error) {
    if (error.status() != GEMMDOCK_NOT_SUPPORTED) throw;
    whole.explanation =
        whole.chosen.variant != nullptr ? fmt::format("a baseline, since {}", error.what()) : error.what();
    return {std::move(whole), {}};
  }
}

}  // namespace gemmdock::core
