#include "tools/workbench/conformance/cases.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "tools/workbench/conformance/dice.hpp"
#include "tools/workbench/problems/families.hpp"

namespace gemmdock::conformance {
namespace {

using verify::FamilyKind;
using verify::Workload;

constexpr std::array kTransposes{"NN", "NT", "TN", "TT"};

// Many variants accept one class of shapes only, so each class gets its share.
void throw_shape(Dice& dice, bool quick, Workload& w) {
  const int64_t scale = quick ? 1 : 3;
  const auto set = [&](std::array<int64_t, 3> sizes) {
    std::tie(w.m, w.n, w.k) = std::tuple(sizes[0], sizes[1], sizes[2]);
  };
  switch (dice.from(0, 6)) {
    case 0:
      return set({dice.from(1, 40), dice.from(1, 40), dice.from(1, 40)});
    case 1:
      return set({128 * dice.from(1, 1 + scale), 128 * dice.from(1, 1 + scale), 32 * dice.from(1, 4 * scale)});
    case 2:
      return set({dice.from(100, 700 * scale), dice.log_uniform(40), dice.log_uniform(700 * scale)});
    case 3:
      return set({dice.log_uniform(40), dice.from(100, 700 * scale), dice.log_uniform(700 * scale)});
    case 4:
      return set({dice.log_uniform(70 * scale), dice.log_uniform(70 * scale), dice.from(1000, 2000 * scale)});
    case 5:
      w.batch = dice.from(2, 12 * scale);
      return set({dice.log_uniform(70), dice.log_uniform(70), dice.log_uniform(70)});
    default:
      w.batch = dice.among({1, 1, 1, 2, 3});
      return set({dice.from(1, 200 * scale), dice.from(1, 200 * scale), dice.from(1, 150 * scale)});
  }
}

Workload throw_workload(Dice dice, const SuiteOptions& options) {
  Workload w;
  throw_shape(dice, options.quick, w);
  // Half have no transpose, which is all that many kernels take.
  const int64_t transposes = dice.one_in(3) ? 0 : dice.from(0, 3);
  w.transpose_a = transposes % 2;
  w.transpose_b = transposes / 2;
  w.row_major = dice.one_in(4);
  w.alpha = dice.among({1.0F, 1.0F, -1.0F, 0.7F, 1e-3F});
  w.beta = dice.among({0.0F, 0.0F, 1.0F, -1.3F});
  w.device_scalars = options.on_gpu && dice.one_in(8);
  w.seed = dice.from(0, 999);
  if (!dice.one_in(3)) throw_storage(dice, w);
  if (dice.one_in(2))
    w.data = verify::families()[dice.from(0, static_cast<int64_t>(verify::families().size()) - 1)].name;
  return w;
}

class SuiteBuilder {
 public:
  explicit SuiteBuilder(const SuiteOptions& options) : options_(options), full_(!options.quick) {}

  std::vector<Case> build() {
    add_results();
    add_alignments();
    add_random();
    add_families();
    add_claims();
    add_epilogues();
    add_same_operands();
    if (full_) add_sizes();
    return std::move(cases_);
  }

 private:
  void add(const char* group, const std::string& shape, Method method = Method::kValidate) {
    cases_.push_back({group, verify::parse_workload(shape, {.seed = options_.seed}), method});
  }

  void add_results() {
    for (const char* shape :
         {"7x5x3", "1x1x1", "129x131x8", "128x128x32", "33x65x17,alpha=0.7,beta=-1.3", "515x3x67", "3x515x67",
          "515x1x67", "1x515x67", "16x16x8x5", "256x384x96,alpha=-1,beta=1", "129x67x35,layout=row,beta=2"}) {
      add("results", shape, Method::kProbe);
    }
    for (const char* shape : {"129x131x8,data=ones", "65x33x9,data=tiny", "46,data=copy_counting", "256,data=infinite",
                              "70x131x300,TN,data=scattered_zeros", "128,data=copy_fine",
                              "200x136x72,one_array=true,alpha=-1,beta=1,data=integers",
                              "128,one_array=true,alpha=-1,beta=1", "200x4x72,one_array=true,alpha=-1,beta=1"}) {
      add("results", shape);
    }
    // Long sums, long vectors and more tiles than multiprocessors take paths of their own, which a checker must see
    // too.
    for (const char* shape : {"35x7x8300", "7x35x16500", "515x1x700", "4300x1x130", "32x16x8x140"})
      add("results", shape, Method::kProbe);
    if (full_) add("results", "1024,data=copy_fine");
    if (full_) add("results", "129x131x65536,data=ones");
    if (!options_.on_gpu) return;
    // Unaligned operands that are used often enough to be copied first.
    for (const char* shape : {"643x641x643", "4000x125x1101"}) add("results", shape, Method::kProbe);
    // The host serves these itself unless the scalars are on the device.
    for (const char* shape : {"130x70x33", "300x4x33"}) {
      for (const char* scalars :
           {"alpha=0,beta=2,data=non_finite", "alpha=0,data=non_finite", "alpha=2,data=integers"}) {
        add("results", fmt::format("{},device_scalars=true,{}", shape, scalars));
      }
    }
  }

  void add_alignments() {
    for (const char* shape : {"129x67x35", "259x7x35", "259x1x35", "1x67x35", "13x11x35"}) {
      for (int64_t i = 0; i < (full_ ? 12 : 4); ++i) {
        add("alignment", fmt::format("{},{},data=integers,beta={}", shape, kTransposes[i % 4], i / 2 % 2));
        Workload& w = cases_.back().workload;
        const gemmdock_call tight = call_of(w);
        w.a = {tight.lda + 2, {}, 1 + i % 3};
        w.b = {tight.ldb + 2, {}, 1 + (i + 1) % 3};
        w.c = {tight.ldc + 2, {}, 1 + (i + 2) % 3};
      }
    }
  }

  void add_random() {
    const int64_t count = options_.random_cases >= 0 ? options_.random_cases : (full_ ? 200 : 24);
    for (int64_t i = 0; i < count; ++i) {
      cases_.push_back(
          {"random", throw_workload(Dice(verify::Random(options_.seed).fork(i)), options_), Method::kProbe});
    }
  }

  void add_families() {
    if (!full_) add("accuracy", "64x64x8192,data=positive", Method::kPromise);
    size_t turn = 0;
    for (const verify::Family& family : verify::families()) {
      if (family.kind != FamilyKind::kOrdinary && family.kind != FamilyKind::kHard) continue;
      const char* group = family.kind == FamilyKind::kHard ? "hard" : "accuracy";
      const auto add_on = [&](const std::string& shape, Method method = Method::kValidate) {
        add(group, fmt::format("{},data={}", shape, family.name), method);
      };
      const char* transposes = kTransposes[turn++ % 4];
      add_on(fmt::format("{},{},alpha=-0.75,beta=0.5", full_ ? "300x260x520" : "70x66x40", transposes));
      if (full_ || turn % 4 == 0) add_on(fmt::format("{},{}", turn % 2 == 0 ? "515x3x300" : "7x520x300", transposes));
      if (full_) add_on(fmt::format("{},{}", turn / 4 % 2 == 0 ? "515x1x300" : "1x520x300", transposes));
      if (full_) add_on("16x12x16x20");
      if (family.kind == FamilyKind::kHard) {
        for (const int k : full_ ? std::vector{1, 2, 4, 64, 4096} : std::vector{2})
          add_on(fmt::format("128x128x{}", k));
        continue;
      }
      const int side = options_.on_gpu && full_ ? 128 : 64;
      for (const int k : full_ ? std::vector{16, 64, 512, 4096, 100'000} : std::vector{256}) {
        add_on(fmt::format("{0}x{0}x{1}", side, k), Method::kPromise);
      }
    }
  }

  void add_claims() {
    for (const char* shape : {"128,data=identity", "300x4x4,data=identity"}) add("strict", shape, Method::kExactCopy);
    for (const char* shape : full_ ? std::vector{"32x32x262144", "128x256x16384", "2048x4x8192,TN", "2048x1x8192"}
                                   : std::vector{"32x32x2048"}) {
      add("repeatability", shape, Method::kRepeat);
    }
    if (!options_.on_gpu) return;
    for (const char* shape :
         {"128x256x96,beta=1", "1000x4x1000", "1000x1x1000", "16x16x16x9", full_ ? "64x64x65536" : "64x64x2048"}) {
      add("capture", fmt::format("{},data=integers", shape), Method::kCapture);
    }
    if (!full_) return;
    // Several waves of tiles, of which the later ones can wait for work that is still under way.
    add("repeatability", "2600x2300x330,beta=1", Method::kRepeat);
    add("capture", "2600x2300x330,data=integers", Method::kCapture);
  }

  void add_epilogues() {
    constexpr std::array kEpilogues{"bias=row", "bias=column,activation=relu", "activation=gelu,beta=-1.3",
                                    "bias=row,activation=gelu,layout=row,alpha=0.7"};
    size_t turn = 0;
    for (const char* shape : {"129x67x35", "259x3x67", "1x259x67", "13x11x35x5", "35x7x8300"}) {
      for (size_t i = 0; i < (full_ ? kEpilogues.size() : 1); ++i)
        add("epilogue", fmt::format("{},{}", shape, kEpilogues[turn++ % kEpilogues.size()]), Method::kProbe);
    }
    add("epilogue", "129x67x35,bias=row,activation=relu,data=non_finite");
    add("epilogue", "140x131x96,bias=column,activation=relu,beta=1,data=opposed_scales");
  }

  // With an offset, B only overlaps A, and the product is not symmetric.
  void add_same_operands() {
    for (const char* shape : {"131x131x67,NT", "131x131x67,TN,beta=-1.3", "131x131x67,NT,offset_b=1", "24x24x35x5,TN",
                              "7x7x8300,TN", "260x260x40,NT,layout=row,data=spread40"}) {
      add("same_operand", fmt::format("{},same_operand=true", shape), Method::kProbe);
    }
    if (full_ && options_.on_gpu) add("same_operand", "1700x1700x600,NT,beta=1,same_operand=true", Method::kProbe);
  }

  void add_sizes() {
    for (const char* shape :
         {"128", "128x4x128", "4x128x128", "128x128x32x2", "128x4x32x2", "128x1x128", "1x128x128", "16x16x16x2"}) {
      add("offsets", fmt::format("{},data=integers", shape), Method::kFarApart);
    }
    add("large", "16x16x8x65536,data=integers");
    add("large", "2x16777217x2,data=integers");
    add("large", "8388737x1x2,data=integers");
    add("large", "1100x2100x70,NT,beta=1", Method::kProbe);
    if (!options_.on_gpu) return;
    for (const char* shape : {"2304x2304x1024", "2177x2051x777,TN", "300x300x64x150", "9001x24x3001", "9001x1x3001",
                              "9001x1x3001,TN", "760x3060x4100,NT"}) {
      add("large", shape, Method::kProbe);
    }
    add("large", "1537x1400x600,beta=0.5,data=opposed_scales");
    add("large", "1536x1536x512,data=gaussian_kernel");
  }

  SuiteOptions options_;
  bool full_;
  std::vector<Case> cases_;
};

}  // namespace

void throw_storage(Dice& dice, Workload& w) {
  const bool aligned = dice.one_in(2);
  const gemmdock_call tight = call_of(w);
  for (auto [storage, least] : {std::pair{&w.a, tight.lda}, {&w.b, tight.ldb}, {&w.c, tight.ldc}}) {
    storage->leading = aligned ? (least + 3) / 4 * 4 + 4 * dice.from(0, 2) : least + dice.from(0, 5);
    storage->offset = aligned ? 4 * dice.from(0, 2) : dice.from(0, 3);
  }
  const gemmdock_call padded = call_of(w);
  const auto gap = [&] { return dice.from(0, 3) * (aligned ? 4 : 1); };
  w.a.stride = (padded.stride_a + gap()) * dice.among({1, 1, 0, -1});
  w.b.stride = (padded.stride_b + gap()) * dice.among({1, 1, 0, -1});
  w.c.stride = padded.stride_c + gap();
}

const std::vector<std::string>& group_names() {
  static const std::vector<std::string> names{"results",  "alignment",     "random",  "accuracy", "hard",
                                              "strict",   "repeatability", "capture", "offsets",  "large",
                                              "epilogue", "same_operand",  "complex", "routines", "solves"};
  return names;
}

std::vector<Case> make_cases(const SuiteOptions& options) { return SuiteBuilder(options).build(); }

bool applies(const Case& test, const core::Variant& variant) {
  const uint32_t classes = variant.traits.accuracy_classes;
  if (test.method == Method::kExactCopy) return (classes & GEMMDOCK_CLASS_STRICT) != 0;
  if (test.method == Method::kRepeat) return variant.is_repeatable();
  if (test.workload.device_scalars && (variant.traits.features & GEMMDOCK_FEATURE_DEVICE_SCALARS) == 0) return false;
  // cuBLAS's other routines read A and B although alpha is 0 on the device.
  if (variant.is_baseline() && test.workload.device_scalars && test.workload.alpha == 0.0F &&
      !test.workload.is_real_gemm())
    return false;
  // On the CPU the host applies them.
  if (test.workload.has_epilogue() && variant.plugin->descriptor.backend != GEMMDOCK_BACKEND_CPU &&
      (variant.traits.features & GEMMDOCK_FEATURE_BIAS_ACTIVATION) == 0) {
    return false;
  }
  // TF32 promises nothing at the ends of the range.
  const FamilyKind kind = verify::find_family(test.workload.data)->kind;
  return (kind != FamilyKind::kHard && kind != FamilyKind::kTriangle) || classes != GEMMDOCK_CLASS_TF32;
}

}  // namespace gemmdock::conformance
