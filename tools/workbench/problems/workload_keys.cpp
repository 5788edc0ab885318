// Reads the keys of a workload, as people type them.
#include <algorithm>
#include <array>
#include <cmath>
#include <limits>

#include "core/support/error.hpp"
#include "core/support/text.hpp"
#include "tools/workbench/problems/families.hpp"
#include "tools/workbench/problems/workload.hpp"

namespace gemmdock::verify {
namespace {

constexpr int64_t kMostFloats = kMostMatrixBytes / sizeof(float);

class Field {
 public:
  Field(std::string_view key, std::string_view value) : key_(key), value_(core::trim(value)) {}

  int64_t integer(int64_t least, int64_t most) const {
    const auto number = core::parse_integer(value_);
    if (!number || *number < least || *number > most) refuse(fmt::format("a whole number from {} to {}", least, most));
    return *number;
  }

  float scalar() const {
    const auto number = core::parse_number(value_);
    if (!number || !(std::fabs(*number) <= std::numeric_limits<float>::max())) refuse("a finite number");
    return static_cast<float>(*number);
  }

  bool either(std::initializer_list<std::string_view> no, std::initializer_list<std::string_view> yes,
              std::string_view expected) const {
    const std::string word = core::lower_case(value_);
    if (std::find(yes.begin(), yes.end(), word) != yes.end()) return true;
    if (std::find(no.begin(), no.end(), word) == no.end()) refuse(expected);
    return false;
  }
  uint8_t transpose() const {
    if (is("c")) return GEMMDOCK_CONJUGATE_TRANSPOSE;
    return either({"n", "false", "no", "0"}, {"t", "true", "yes", "y", "1"}, "N, T or C") ? 1 : 0;
  }
  bool is(std::string_view word) const { return core::lower_case(value_) == word; }
  bool boolean() const { return either({"false", "no", "0"}, {"true", "yes", "1"}, "true or false"); }

  template <size_t Count>
  int32_t index_in(const std::array<const char*, Count>& words) const {
    const auto found = std::ranges::find(words, core::lower_case(value_));
    if (found == words.end())
      refuse("one of " + core::join(std::vector<std::string>(words.begin(), words.end()), ", "));
    return static_cast<int32_t>(found - words.begin());
  }

  std::string family() const {
    std::string name = core::lower_case(value_);
    if (find_family(name) != nullptr) return name;
    std::vector<std::string> names;
    for (const Family& known : families()) names.emplace_back(known.name);
    for (const Family& known : routine_families()) names.emplace_back(known.name);
    throw core::Error(GEMMDOCK_INVALID_ARGUMENT, core::unknown_name("data family", value_, names));
  }

  std::string text() const { return std::string(value_); }

 private:
  [[noreturn]] void refuse(std::string_view expected) const {
    core::fail(GEMMDOCK_INVALID_ARGUMENT, "{} is {}, but must be {}", key_, core::quote(value_), expected);
  }

  std::string_view key_, value_;
};

struct Key {
  const char* name;
  void (*set)(Workload&, const Field&);
};

template <int64_t Workload::*Size, int64_t kLeast = 0>
void set_size(Workload& workload, const Field& field) {
  workload.*Size = field.integer(kLeast, kMostFloats);
}
template <Storage Workload::*Operand>
void set_leading(Workload& workload, const Field& field) {
  (workload.*Operand).leading = field.integer(1, kMostFloats);
}
template <Storage Workload::*Operand>
void set_stride(Workload& workload, const Field& field) {
  (workload.*Operand).stride = field.integer(-kMostFloats, kMostFloats);
}
template <Storage Workload::*Operand>
void set_offset(Workload& workload, const Field& field) {
  (workload.*Operand).offset = field.integer(0, 255);
}

// Also by its name in BLAS, whose first letter is the type.
void set_routine(Workload& workload, const Field& field) {
  for (size_t routine = 0; routine < core::kRoutineNames.size(); ++routine) {
    for (const uint8_t type : {GEMMDOCK_FLOAT32, GEMMDOCK_COMPLEX64}) {
      if (!field.is("sc"[type] + std::string(core::kRoutineNames.at(routine)))) continue;
      workload.routine = routine;
      workload.type = type;
      return;
    }
  }
  workload.routine = field.index_in(core::kRoutineNames);
}

void set_uplo(Workload& workload, const Field& field) {
  workload.uplo = GEMMDOCK_STRUCTURE_FULL;
  if (field.is("full")) return;
  workload.uplo = field.either({"lower", "l"}, {"upper", "u"}, "lower or upper") ? GEMMDOCK_UPPER : GEMMDOCK_LOWER;
}

constexpr Key kKeys[] = {
    {"m", set_size<&Workload::m>},
    {"n", set_size<&Workload::n>},
    {"k", set_size<&Workload::k>},
    {"size", [](Workload& w, const Field& f) { w.m = w.n = w.k = f.integer(0, kMostFloats); }},
    {"batch", set_size<&Workload::batch, 1>},
    {"transa", [](Workload& w, const Field& f) { w.transpose_a = f.transpose(); }},
    {"transb", [](Workload& w, const Field& f) { w.transpose_b = f.transpose(); }},
    {"layout",
     [](Workload& w, const Field& f) {
       w.row_major = f.either({"column", "col"}, {"row"}, "column or row");
     }},
    {"alpha", [](Workload& w, const Field& f) { w.alpha.real(f.scalar()); }},
    {"beta", [](Workload& w, const Field& f) { w.beta.real(f.scalar()); }},
    {"data", [](Workload& w, const Field& f) { w.data = f.family(); }},
    {"seed", [](Workload& w, const Field& f) { w.seed = f.integer(0, std::numeric_limits<int64_t>::max()); }},
    {"class", [](Workload& w, const Field& f) { w.label = f.text(); }},
    {"lda", set_leading<&Workload::a>},
    {"ldb", set_leading<&Workload::b>},
    {"ldc", set_leading<&Workload::c>},
    {"stride_a", set_stride<&Workload::a>},
    {"stride_b", set_stride<&Workload::b>},
    {"stride_c", set_stride<&Workload::c>},
    {"offset_a", set_offset<&Workload::a>},
    {"offset_b", set_offset<&Workload::b>},
    {"offset_c", set_offset<&Workload::c>},
    {"device_scalars", [](Workload& w, const Field& f) { w.device_scalars = f.boolean(); }},
    {"gpu_only", [](Workload& w, const Field& f) { w.gpu_only = f.boolean(); }},
    {"one_array", [](Workload& w, const Field& f) { w.one_array = f.boolean(); }},
    {"same_operand", [](Workload& w, const Field& f) { w.same_operand = f.boolean(); }},
    {"bias", [](Workload& w, const Field& f) { w.bias = static_cast<Bias>(f.index_in(kBiasNames)); }},
    {"activation", [](Workload& w, const Field& f) { w.activation = f.index_in(kActivationNames); }},
    {"routine", set_routine},
    {"type", [](Workload& w, const Field& f) { w.type = f.index_in(core::kTypeNames); }},
    {"uplo", set_uplo},
    {"side",
     [](Workload& w, const Field& f) {
       w.right_side = f.either({"left", "l"}, {"right", "r"}, "left or right");
     }},
    {"diag",
     [](Workload& w, const Field& f) {
       w.unit_diagonal = f.either({"nonunit", "non-unit", "non_unit", "n"}, {"unit", "u"}, "nonunit or unit");
     }},
    {"alpha_imag", [](Workload& w, const Field& f) { w.alpha.imag(f.scalar()); }},
    {"beta_imag", [](Workload& w, const Field& f) { w.beta.imag(f.scalar()); }},
    {"in_place", [](Workload& w, const Field& f) { w.in_place = f.boolean(); }},
};

void set_sizes(Workload& workload, std::string_view text) {
  std::string plain = core::lower_case(text);
  constexpr std::string_view kTimes = "×";
  for (size_t at = 0; (at = plain.find(kTimes)) != std::string::npos;) plain.erase(at, kTimes.size() - 1)[at] = 'x';
  const std::vector<std::string> sizes = core::split(plain, 'x');
  const bool complete = sizes.size() == static_cast<size_t>(std::count(plain.begin(), plain.end(), 'x')) + 1;
  if (!complete || sizes.size() > 4) {
    core::fail(GEMMDOCK_INVALID_ARGUMENT, "the shape {} is not MxNxK, MxNxKxBATCH or one size", core::quote(text));
  }
  workload.k = kNoSize;
  constexpr const char* kOrder[] = {"m", "n", "k", "batch"};
  for (size_t i = 0; i < sizes.size(); ++i) set_field(workload, sizes.size() == 1 ? "size" : kOrder[i], sizes[i]);
}

}  // namespace

const std::vector<std::string>& workload_keys() {
  static const std::vector<std::string> names = [] {
    std::vector<std::string> list;
    for (const Key& key : kKeys) list.emplace_back(key.name);
    return list;
  }();
  return names;
}

void set_field(Workload& workload, std::string_view key, std::string_view value) {
  for (const Key& known : kKeys) {
    if (key == known.name) return known.set(workload, Field(key, value));
  }
  throw core::Error(GEMMDOCK_INVALID_ARGUMENT, core::unknown_name("key", key, workload_keys()));
}

Workload parse_fields(std::string_view text, Workload defaults) {
  const std::vector<std::string> parts = core::split(text, ',');
  set_sizes(defaults, parts.empty() ? "" : parts.front());
  for (size_t i = 1; i < parts.size(); ++i) {
    const std::string_view part = core::trim(parts[i]);
    if (const size_t equals = part.find('='); equals != std::string_view::npos) {
      set_field(defaults, core::trim(part.substr(0, equals)), part.substr(equals + 1));
    } else if (part.size() <= 2 && part.find_first_not_of("NTCntc") == std::string_view::npos) {
      set_field(defaults, "transa", part.substr(0, 1));
      if (part.size() == 2) set_field(defaults, "transb", part.substr(1));
    } else {
      core::fail(GEMMDOCK_INVALID_ARGUMENT, "{} in the shape {} is neither key=value nor transposes such as TN",
                 core::quote(part), core::quote(text));
    }
  }
  return defaults;
}

}  // namespace gemmdock::verify
