// The work of a call that has no product: C = activation(beta C + bias).
#pragma once

#include <gemmdock/plugin.h>

namespace gemmdock::core {

// The kernel as a plugin, so that it is loaded, checked and launched like any other. It also takes k = 0.
const gemmdock_plugin& scale_plugin();

// For matrices in host memory. beta = 0 does not read C.
void scale_on_cpu(const gemmdock_problem& problem, const gemmdock_operands& operands);

}  // namespace gemmdock::core
