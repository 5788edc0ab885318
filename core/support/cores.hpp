// How many cores this process may keep busy.
#pragma once

#include <filesystem>
#include <optional>

namespace gemmdock::core {

// The affinity mask's, within the CPU quota.
int usable_cores();

// The tightest quota on the process's control groups, of version 1 or 2, rounded up to whole cores.
std::optional<int> cpu_quota(const std::filesystem::path& membership = "/proc/self/cgroup",
                             const std::filesystem::path& hierarchies = "/sys/fs/cgroup");

}  // namespace gemmdock::core
