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

// For Request::only_if_faster: throws GEMMDOCK_NOT_SUPPORTED unless the lowered call is expected to beat the vendor's
// own routine. A name speaks for itself.
void require_gain(const lower::Totals& totals, const Selector& selector, const gemmdock_problem& problem,
                  const gemmdock_device& device, Accuracy accuracy, bool is_named);

// As Selector::select(), and for a real GEMM the same. Needs no GPU.
RoutineSelection select_routine(const Selector& selector, const gemmdock_problem& problem,
                                const gemmdock_device& device, std::string_view device_name, const Request& request);

}  // namespace gemmdock::core
