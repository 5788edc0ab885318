// CUDA's limits, checked without the driver. Both functions throw GEMMDOCK_PLUGIN_ERROR, naming the limit.
#pragma once

#include <gemmdock/plugin.h>

namespace gemmdock::core {

void check_launch(const gemmdock_launch& launch, const gemmdock_device& device);
void check_tensor_layout(const gemmdock_tensor_layout& layout, const gemmdock_device& device);

}  // namespace gemmdock::core
