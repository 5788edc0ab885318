// Opens a plugin's file.
#pragma once

#include <gemmdock/plugin.h>

#include <filesystem>

namespace gemmdock::core {

// Throws GEMMDOCK_PLUGIN_ERROR unless the file is a whole shared library for this processor. The loader would map a
// truncated one, and die of SIGBUS.
void check_elf_file(const std::filesystem::path& file);

// Loads the file for good and calls its entry point. Throws GEMMDOCK_PLUGIN_ERROR with the reason alone.
const gemmdock_plugin& open_plugin(const std::filesystem::path& absolute_file);

}  // namespace gemmdock::core
