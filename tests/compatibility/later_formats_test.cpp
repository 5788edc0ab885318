// What was added to the stored formats after version 1 must still be read.
#include <gtest/gtest.h>

#include "core/select/tuning.hpp"
#include "core/support/hash.hpp"
#include "tests/support/paths.hpp"

namespace gemmdock::testing {
namespace {

TEST(Version2, TuningRecordsWithConditionsAndBuilds) {
  const core::TuningTable table = core::read_tuning(build_root() / "tests/compatibility/v2/tuning.json");
  ASSERT_EQ(table.warning, "");
  const core::TuningRecord& record =
      table.records.at({"NVIDIA H200", core::Accuracy::kFp32, {768, 8192, 3072, 2, true, false}, {{16, true, 0}}});
  EXPECT_EQ(std::tuple(record.variant, record.plugin_version, record.seconds),
            std::tuple("frozen/second", "1+0123456789abcdef", 0.00025));
  const core::ProblemKey triangle{5, 5, 7, 1, false, true, GEMMDOCK_STRUCTURE_LOWER, GEMMDOCK_TYPE_COMPLEX64};
  EXPECT_EQ(table.records.at({"Some CPU", core::Accuracy::kStrict, triangle, {{8, false, 12}}}).variant,
            "frozen/first");
}

// Another hash would expire every stored record.
TEST(Version2, TheHashOfAPluginsFile) { EXPECT_EQ(core::hash_text("eleven byte"), 0x61317e88a968a234U); }

}  // namespace
}  // namespace gemmdock::testing
