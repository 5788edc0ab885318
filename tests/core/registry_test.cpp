// Loading plugins, and checking what they describe and record.
#include "core/registry/registry.hpp"

#include <elf.h>

#include <functional>

#include "core/execute/plan.hpp"
#include "core/problem/problem.hpp"
#include "core/support/files.hpp"
#include "tests/support/failure.hpp"
#include "tests/support/gpu_models.hpp"
#include "tests/support/paths.hpp"
#include "tests/support/scratch_folder.hpp"
#include "tests/support/scripted_plugin.hpp"

namespace gemmdock::testing {
namespace {

namespace fs = std::filesystem;
using core::Registry;
using ::testing::HasSubstr;

fs::path mock_file(const std::string& name) { return build_root() / "tests" / "host_mocks" / (name + ".so"); }

TEST(UnknownPlugin, SaysSoIfNoGpuPluginWasBuilt) {
  Registry registry;
  EXPECT_THAT(failure_of([&] { registry.resolve("skinny"); }), FailsWith(GEMMDOCK_INVALID_ARGUMENT, "CUDA Toolkit"));
}

TEST(Registry, EachStrayFileIsSkippedWithItsReasonAndTheRestLoad) {
  const ScratchFolder folder;
  const std::string good = core::read_file(mock_file("cpu_failure"), UINT32_MAX);
  std::string foreign = good;
  foreign[offsetof(Elf64_Ehdr, e_machine)] = EM_PPC64;
  for (const char* name : {"no_entry", "other_abi", "newer_host", "undefined_symbol"})
    fs::copy(mock_file(name), folder.path());
  folder.write("a.so", good);
  folder.write("b.so", good);
  folder.write("empty.so", "");
  folder.write("text.so", "This is not a library, though it is longer than the header of one would be.");
  folder.write("cut_in_header.so", good.substr(0, 20));
  folder.write("cut_in_segment.so", good.substr(0, 5000));
  folder.write("foreign.so", foreign);
  folder.write("README", "");
  fs::create_symlink("nowhere", folder.path() / "dangling.so");
  fs::create_directory(folder.path() / "folder");

  Registry registry({folder.path(), folder.path() / ".", folder.path() / "missing"});
  ASSERT_EQ(registry.plugins().size(), 1);
  EXPECT_EQ(registry.plugins().front()->path.filename(), "a.so");
  std::map<std::string, std::string> reasons;
  for (const auto& [path, reason] : registry.rejected()) reasons[path.filename()] = reason;
  const std::map<std::string, std::string> expected{{"b.so", "duplicate"},
                                                    {"empty.so", "not a shared library"},
                                                    {"text.so", "not a shared library"},
                                                    {"cut_in_header.so", "truncated"},
                                                    {"cut_in_segment.so", "truncated"},
                                                    {"foreign.so", "another processor"},
                                                    {"README", "does not end in .so"},
                                                    {"dangling.so", "cannot open"},
                                                    {"no_entry.so", "no entry point"},
                                                    {"other_abi.so", "ABI version 2"},
                                                    {"newer_host.so", "another ABI version"},
                                                    {"undefined_symbol.so", "mock_undefined_symbol"},
                                                    {"missing", "cannot open the folder"}};
  EXPECT_EQ(registry.rejected().size(), expected.size());
  for (const auto& [name, reason] : expected) EXPECT_THAT(reasons[name], HasSubstr(reason)) << name;
  EXPECT_THAT(failure_of([&] { registry.resolve("other_abi"); }),
              FailsWith(GEMMDOCK_INVALID_ARGUMENT, "was skipped: built for ABI"));

  // A second build of a plugin can be named by its path, and stays out of automatic selection.
  const core::Variant* second = registry.resolve((folder.path() / "b.so/half_way").string()).at(0);
  EXPECT_EQ(second->plugin, &registry.load(folder.path() / "folder/../b.so"));
  EXPECT_NE(second, registry.resolve("cpu_failure").at(0));
  EXPECT_EQ(registry.plugins().size(), 1);
}

TEST(Registry, ADescriptorOfNonsenseIsRefused) {
  using Plugin = gemmdock_plugin;
  using Variant = gemmdock_variant;
  const std::vector<std::pair<std::function<void(Plugin&, Variant&)>, const char*>> cases{
      {[](Plugin& plugin, Variant&) { plugin.size = 8; }, "gives its size as 8 bytes"},
      {[](Plugin& plugin, Variant&) { plugin.name = nullptr; }, "a plugin has no name"},
      {[](Plugin& plugin, Variant&) { plugin.name = "<b>"; }, "letters, digits"},
      {[](Plugin& plugin, Variant&) { plugin.name = "auto"; }, "reserved"},
      {[](Plugin& plugin, Variant&) { plugin.version = nullptr; }, "no version"},
      {[](Plugin& plugin, Variant&) { plugin.backend = 7; }, "unknown backend 7"},
      {[](Plugin& plugin, Variant&) { plugin.record = nullptr; }, "no record function"},
      {[](Plugin& plugin, Variant&) { plugin.variant_count = 0; }, "no variants"},
      {[](Plugin& plugin, Variant&) { plugin.variant_count = UINT32_MAX; }, "limit of 4096"},
      {[](Plugin& plugin, Variant&) { plugin.image_count = 1; }, "array of images is null"},
      {[](Plugin&, Variant& variant) { variant.size = 0; }, "differ in size"},
      {[](Plugin&, Variant& variant) { variant.name = "one"; }, "two variants are named scripted/one"},
      {[](Plugin&, Variant& variant) { variant.name = "a/b"; }, "letters, digits"},
      {[](Plugin&, Variant& variant) { variant.accuracy_classes = 0; }, "no accuracy class"},
  };
  Registry registry;
  for (const auto& [spoil, message] : cases) {
    auto variants = Scripted::kVariants;
    Plugin plugin = Scripted::describe();
    plugin.variants = variants.data();
    spoil(plugin, variants[1]);
    EXPECT_THAT(failure_of([&] { registry.add(plugin, "memory"); }), FailsWith(GEMMDOCK_PLUGIN_ERROR, message));
  }
}

TEST(Registry, StructsFromANewerHeaderAreWalkedByTheirOwnSize) {
  struct Longer {
    gemmdock_variant known;
    std::array<uint64_t, 3> later;
  };
  std::array<Longer, 2> variants{{{Scripted::kVariants[0], {1, 2, 3}}, {Scripted::kVariants[1], {4, 5, 6}}}};
  for (Longer& variant : variants) variant.known.size = sizeof(Longer);
  gemmdock_plugin plugin = Scripted::describe();
  plugin.variants = &variants[0].known;
  Registry registry;
  const core::Variant& second = registry.add(plugin, "memory").variants.at(1);
  EXPECT_EQ(second.name, "scripted/two");
  EXPECT_EQ(second.original, &variants[1].known);
}

core::Plan plan_of(std::function<void(plugin::Recorder&)> script, const gemmdock_device& device = kH100) {
  Scripted::script = std::move(script);
  Registry registry;
  return core::dry_plan(registry.add(Scripted::describe(), "memory").variants.front(), core::dense_problem(8, 8, 8),
                        device);
}

TEST(Plan, KeepsACopyOfEveryArgument) {
  const core::Plan plan = plan_of([](plugin::Recorder& recorder) {
    for (int64_t step = 0; step < 500; ++step) {
      recorder.launch({"kernel", {4, 2}, {128}, 227 * 1024, {2, 1, 1}, true}, 'x', std::array<int64_t, 125>{step});
    }
  });
  ASSERT_EQ(plan.steps().size(), 500);
  EXPECT_EQ(core::to_string(plan.steps()[0]),
            "launch kernel grid 4x2x1 block 128x1x1 shared 232448 cluster 2x1x1 dependent");
  const auto argument = plan.argument(plan.steps()[321], 1);
  EXPECT_EQ(argument.size(), 1000);
  EXPECT_EQ(reinterpret_cast<uintptr_t>(argument.data()) % 64, 0);
  EXPECT_EQ(*reinterpret_cast<const int64_t*>(argument.data()), 321);
}

TEST(Plan, AStepPastALimitFailsTheWholePlan) {
  const auto refusal = [](const plugin::Launch& launch, const gemmdock_device& device = kH100) {
    return failure_of([&] { plan_of([&](plugin::Recorder& recorder) { recorder.launch(launch); }, device); });
  };
  const std::vector<std::pair<Failure, const char*>> cases{
      {refusal({}), "scripted/one recorded a plan that cannot run: a launch names no kernel"},
      {refusal({"k", {0}}), "k: grid.x is 0"},
      {refusal({"k", {int64_t{1} << 32U}}), "grid.x is 4294967295"},
      {refusal({"k", {1, 65536}}), "grid.y is 65536, but must be from 1 to 65535"},
      {refusal({"k", {1, 1, 65536}}), "grid.z"},
      {refusal({"k", {}, {64, 32}}), "threads per block is 2048"},
      {refusal({"k", {}, {1, 1, 65}}), "block.z"},
      {refusal({"k", {}, {}, 200 * 1024}, kA100), "dynamic shared memory is 204800"},
      {refusal({"k", {2}, {}, 0, {2, 1, 1}}, kA100), "a cluster needs sm_90"},
      {refusal({"k", {3}, {}, 0, {2, 1, 1}}), "must be a multiple of 2"},
      {refusal({"k", {2}, {}, 0, {2, 0, 0}}), "a side of the cluster is 0"},
      {refusal({"k", {8, 8}, {}, 0, {8, 8, 1}}), "blocks per cluster is 64"},
      {failure_of([] { plan_of([](plugin::Recorder& recorder) { recorder.fill(nullptr, 0, 1); }); }),
       "a fill's address"},
      {failure_of([] { plan_of([](plugin::Recorder& recorder) { recorder.callback(nullptr, 1); }); }), "a callback"},
      {failure_of([] { plan_of([](plugin::Recorder&) { throw std::logic_error("no"); }); }),
       "failed to record its plan"},
  };
  for (const auto& [failure, message] : cases) EXPECT_THAT(failure, FailsWith(GEMMDOCK_PLUGIN_ERROR, message));
}

TEST(Plan, TensorMapsAreCheckedWithoutADriver) {
  using Layout = gemmdock_tensor_layout;
  const auto outcome = [](const std::function<void(Layout&)>& change) {
    Layout layout{0, GEMMDOCK_ELEMENT_FP16, 2, 128, reinterpret_cast<const void*>(1024), {100, 100}, {256}, {64, 256},
                  0};
    change(layout);
    return failure_of([&] { plan_of([&](plugin::Recorder& recorder) { recorder.tensor_map(layout); }); });
  };
  EXPECT_EQ(outcome([](Layout&) {}).status, GEMMDOCK_SUCCESS);
  const std::vector<std::pair<Failure, const char*>> cases{
      {outcome([](Layout& layout) { layout.rank = 6; }), "the rank is 6"},
      {outcome([](Layout& layout) { layout.address = reinterpret_cast<const void*>(8); }), "the address"},
      {outcome([](Layout& layout) { layout.extents[1] = 0; }), "an extent is 0"},
      {outcome([](Layout& layout) { layout.stride_bytes[0] = 200; }), "a stride is 200"},
      {outcome([](Layout& layout) { layout.box[1] = 257; }), "a side of the box is 257"},
      {outcome([](Layout& layout) { layout.element = GEMMDOCK_ELEMENT_FP32; }), "inner side in bytes is 256"},
      {outcome([](Layout& layout) { layout.swizzle_bytes = 256; }), "the swizzle is 256"},
  };
  for (const auto& [failure, message] : cases) EXPECT_THAT(failure, FailsWith(GEMMDOCK_PLUGIN_ERROR, message));
}

}  // namespace
}  // namespace gemmdock::testing
