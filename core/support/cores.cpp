#include "core/support/cores.hpp"

#include <sched.h>

#include <algorithm>
#include <fstream>
#include <thread>

#include "core/support/text.hpp"

namespace gemmdock::core {
namespace {

// No quota reads "max" in version 2, and -1 in version 1.
std::optional<int> quota_of_group(const std::filesystem::path& group) {
  int64_t quota = 0;
  int64_t period = 0;
  if (!(std::ifstream(group / "cpu.max") >> quota >> period)) {
    std::ifstream(group / "cpu.cfs_quota_us") >> quota;
    std::ifstream(group / "cpu.cfs_period_us") >> period;
  }
  if (quota <= 0 || period <= 0) return std::nullopt;
  return static_cast<int>(std::min<int64_t>((quota - 1) / period + 1, INT32_MAX));
}

}  // namespace

// A container sees its own group at the top of the hierarchy, whatever path the membership gives.
std::optional<int> cpu_quota(const std::filesystem::path& membership, const std::filesystem::path& hierarchies) {
  std::optional<int> tightest;
  std::ifstream lines(membership);
  for (std::string number, controllers, path;
       std::getline(lines, number, ':') && std::getline(lines, controllers, ':') && std::getline(lines, path);) {
    if (!controllers.empty() && std::ranges::count(split(controllers, ','), "cpu") == 0) continue;
    std::filesystem::path group = controllers.empty() ? hierarchies : hierarchies / "cpu";
    for (const std::string& level : split("./" + path, '/')) {
      if (const auto quota = quota_of_group(group /= level)) tightest = std::min(*quota, tightest.value_or(*quota));
    }
  }
  return tightest;
}

int usable_cores() {
  cpu_set_t mask;
  const bool has_mask = sched_getaffinity(0, sizeof(mask), &mask) == 0;
  const int cores = has_mask ? CPU_COUNT(&mask) : static_cast<int>(std::thread::hardware_concurrency());
  return std::max(1, std::min(cores, cpu_quota().value_or(cores)));
}

}  // namespace gemmdock::core
