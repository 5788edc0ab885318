#include "core/lower/routine_selection.hpp"

namespace gemmdock::core {

RoutineSelection select_routine(const Selector& selector, const gemmdock_problem& problem,
                                const gemmdock_device& device, std::string_view device_name, const Request& request) {
  return {selector.select(problem, device, device_name, request), {}};
}

}  // namespace gemmdock::core
