#pragma once

#include "core/registry/registry.hpp"

namespace gemmdock::core {

// Checks a plugin's descriptor and copies it into `plugin`. Throws GEMMDOCK_PLUGIN_ERROR with the reason alone.
void read_descriptor(const gemmdock_plugin& original, Plugin& plugin);

}  // namespace gemmdock::core
