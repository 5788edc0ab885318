#include "core/support/cores.hpp"

#include <gtest/gtest.h>

#include <fstream>

#include "tests/support/scratch_folder.hpp"

namespace gemmdock::testing {
namespace {

std::optional<int> quota_with(std::initializer_list<std::pair<const char*, const char*>> files) {
  const ScratchFolder folder;
  for (const auto& [name, text] : files) {
    std::filesystem::create_directories((folder.path() / name).parent_path());
    std::ofstream(folder.path() / name) << text;
  }
  return core::cpu_quota(folder.path() / "membership", folder.path());
}

TEST(CpuQuota, IsTheTightestOnTheWayToTheProcesssGroup) {
  EXPECT_EQ(quota_with({{"membership", "0::/pod/job\n"},
                        {"pod/cpu.max", "250000 100000\n"},
                        {"pod/job/cpu.max", "max 100000\n"},
                        {"cpu.max", "800000 100000\n"}}),
            3);
  EXPECT_EQ(quota_with({{"membership", "0::/\n"}, {"cpu.max", "50000 100000\n"}}), 1);
  EXPECT_EQ(quota_with({{"membership", "0::/\n"}, {"cpu.max", "max 100000\n"}}), std::nullopt);
  EXPECT_EQ(quota_with({}), std::nullopt);
}

TEST(CpuQuota, IsFoundInVersion1ThoughAContainerSeesOnlyItsOwnGroup) {
  constexpr const char* kMembership = "5:cpuset:/\n4:cpu,cpuacct:/docker/abc\n0::/\n";
  for (const auto& [quota, cores] : {std::pair{"200000\n", std::optional(2)}, {"-1\n", std::nullopt}}) {
    EXPECT_EQ(
        quota_with(
            {{"membership", kMembership}, {"cpu/cpu.cfs_quota_us", quota}, {"cpu/cpu.cfs_period_us", "100000\n"}}),
        cores);
  }
}

}  // namespace
}  // namespace gemmdock::testing
