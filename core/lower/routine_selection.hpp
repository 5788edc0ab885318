// Selection for a call of any routine: one variant for the whole of it, or one for each product that it is lowered to.
#pragma once

#include <optional>

#include "core/lower/lower.hpp"
#include "core/select/selector.hpp"

namespace gemmdock::core {

// Steps of a lowered call that are alike.
struct StepSummary {
  std::string what;  // "product 4096x8192x4096 NN", or the name and size of a kernel of the host's.
  std::optional<gemmdock_problem> product;
  int64_t count = 0;
  const Variant* variant = nullptr;  // Null for a kernel of the host's.
  double seconds = 0;                // Of them all.
};

struct RoutineSelection {
  // Of a lowered call, `chosen` has the variant of the largest product, with the whole call's time and workspace.
  Selection selection;
  std::vector<StepSummary> steps;  // Empty if one variant takes the whole call, or if nothing can serve it.
};

// What lowering counts for a product. A tuned variant has beaten the one with the lowest estimate, so that estimate
// stands, and a record does not turn lowering to other products than were tuned.
double seconds_for_lowering(const Selection& selection);

// That of the largest product, or "host/level3" if there is none.
const Variant& variant_of(const lower::Totals& totals);

// Whether a call that is lowered so is expected to beat a vendor's routine that takes `baseline_seconds`.
bool is_sure_gain(const lower::Totals& totals, double baseline_seconds);

// As Selector::select(), and for a real GEMM the same. Needs no GPU. Not for Request::only_if_faster.
RoutineSelection select_routine(const Selector& selector, const gemmdock_problem& problem,
                                const gemmdock_device& device, std::string_view device_name, const Request& request);

}  // namespace gemmdock::core
