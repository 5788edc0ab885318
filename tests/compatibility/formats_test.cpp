// Files that version 1 wrote must still be read.
#include <gtest/gtest.h>

#include "core/select/tuning.hpp"
#include "tests/support/paths.hpp"
#include "tools/workbench/io/shape_list.hpp"

namespace gemmdock::testing {
namespace {

std::filesystem::path sample(const char* name) { return build_root() / "tests" / "compatibility" / name; }

TEST(Version1, TuningFile) {
  const core::TuningTable table = core::read_tuning(sample("tuning.json"));
  ASSERT_EQ(table.warning, "");
  const auto& [variant, version, seconds] =
      table.records.at({"NVIDIA H200", core::Accuracy::kFp32, 768, 8192, 3072, 2, true, false});
  EXPECT_EQ(std::tuple(variant, version, seconds), std::tuple("frozen/first", "1", 0.00025));
}

TEST(Version1, CallLog) {
  const std::vector<verify::Workload> shapes = io::read_shape_list(sample("calls.csv"));
  ASSERT_EQ(shapes.size(), 2);
  const verify::Workload& first = shapes.front();
  EXPECT_EQ(std::tuple(first.m, first.n, first.k, first.batch, first.transpose_a, first.transpose_b),
            std::tuple(768, 8192, 3072, 2, true, false));
}

}  // namespace
}  // namespace gemmdock::testing
