#pragma once

#include <functional>

#include "core/cuda/driver.hpp"
#include "core/execute/devices.hpp"

namespace gemmdock::core {

// What plugins are told of a GPU, but for the workspace cap, from the driver's answers about it.
gemmdock_device gpu_traits(const std::string& name, const std::function<int(cuda::DeviceAttribute)>& attribute_of);

}  // namespace gemmdock::core
