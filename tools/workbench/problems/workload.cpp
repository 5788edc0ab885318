#include "tools/workbench/problems/workload.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>

#include "core/problem/problem.hpp"
#include "core/support/error.hpp"
#include "core/support/text.hpp"
#include "tools/workbench/problems/families.hpp"

namespace gemmdock::verify {
namespace {

constexpr int64_t kMostFloats = kMostMatrixBytes / sizeof(float);
constexpr std::array<std::string_view, 3> kBiases{"none", "row", "column"};
constexpr std::array<std::string_view, 3> kActivations{"none", "relu", "gelu"};  // As gemmdock_activation counts.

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
  bool transpose() const { return either({"n", "false", "no", "0"}, {"t", "c", "true", "yes", "y", "1"}, "N or T"); }
  bool boolean() const { return either({"false", "no", "0"}, {"true", "yes", "1"}, "true or false"); }

  template <size_t Count>
  int32_t index_in(const std::array<std::string_view, Count>& words) const {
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
    {"alpha", [](Workload& w, const Field& f) { w.alpha = f.scalar(); }},
    {"beta", [](Workload& w, const Field& f) { w.beta = f.scalar(); }},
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
    {"bias", [](Workload& w, const Field& f) { w.bias = static_cast<Bias>(f.index_in(kBiases)); }},
    {"activation", [](Workload& w, const Field& f) { w.activation = f.index_in(kActivations); }},
};

void set_sizes(Workload& workload, std::string_view text) {
  std::string plain = core::lower_case(text);
  constexpr std::string_view kTimes = "×";
  for (size_t at = 0; (at = plain.find(kTimes)) != std::string::npos;) plain.erase(at, kTimes.size() - 1)[at] = 'x';
  const std::vector<std::string> sizes = core::split(plain, 'x');
  const bool complete = sizes.size() == static_cast<size_t>(std::count(plain.begin(), plain.end(), 'x')) + 1;
  if (!complete || sizes.size() == 2 || sizes.size() > 4) {
    core::fail(GEMMDOCK_INVALID_ARGUMENT, "the shape {} is not MxNxK, MxNxKxBATCH or one size", core::quote(text));
  }
  constexpr const char* kOrder[] = {"m", "n", "k", "batch"};
  for (size_t i = 0; i < sizes.size(); ++i) set_field(workload, sizes.size() == 1 ? "size" : kOrder[i], sizes[i]);
}

// Sets an operand's leading dimension and stride, for a matrix stored as `count` runs of `length`.
void place(const char* name, const Storage& storage, int64_t length, int64_t count, int64_t batch, int64_t& leading,
           int64_t& stride) {
  leading = storage.leading != 0 ? storage.leading : std::max<int64_t>(length, 1);
  const double one = static_cast<double>(leading) * count;
  const double floats = one + (batch - 1) * std::max(one, std::fabs(static_cast<double>(storage.stride.value_or(0))));
  if (floats > kMostFloats) {
    core::fail(GEMMDOCK_INVALID_ARGUMENT, "{} would take {:.3g} bytes, past the limit of {}", name, 4 * floats,
               core::format_bytes(kMostMatrixBytes));
  }
  stride = storage.stride.value_or(leading * count);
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

void check_workload(const Workload& workload) {
  if (workload.one_array &&
      (workload.transpose_a || workload.transpose_b || workload.row_major || workload.batch > 1)) {
    core::fail(GEMMDOCK_INVALID_ARGUMENT, "one_array needs a column-major problem with no transpose and no batch");
  }
  const gemmdock_call call = call_of(workload);
  if (workload.same_operand &&
      (workload.one_array || workload.m != workload.n || workload.transpose_a == workload.transpose_b ||
       call.lda != call.ldb || call.stride_a != call.stride_b)) {
    core::fail(GEMMDOCK_INVALID_ARGUMENT, "same_operand needs m = n, NT or TN, and A and B stored alike");
  }
  core::canonicalize_shape(call);
}

Workload parse_workload(std::string_view text, Workload defaults) {
  const std::vector<std::string> parts = core::split(text, ',');
  set_sizes(defaults, parts.empty() ? "" : parts.front());
  for (size_t i = 1; i < parts.size(); ++i) {
    const std::string_view part = core::trim(parts[i]);
    if (const size_t equals = part.find('='); equals != std::string_view::npos) {
      set_field(defaults, core::trim(part.substr(0, equals)), part.substr(equals + 1));
    } else if (part.size() == 2 && part.find_first_not_of("NTnt") == std::string_view::npos) {
      set_field(defaults, "transa", part.substr(0, 1));
      set_field(defaults, "transb", part.substr(1));
    } else {
      core::fail(GEMMDOCK_INVALID_ARGUMENT, "{} in the shape {} is neither key=value nor transposes such as TN",
                 core::quote(part), core::quote(text));
    }
  }
  check_workload(defaults);
  return defaults;
}

std::string to_string(const Workload& w) {
  std::string text = fmt::format("{}x{}x{}", w.m, w.n, w.k);
  const auto add = [&](bool wanted, std::string_view key, const auto& value) {
    if (wanted) text += fmt::format(",{}={}", key, value);
  };
  if (w.batch > 1) text += fmt::format("x{}", w.batch);
  if (w.transpose_a || w.transpose_b) text += fmt::format(",{}{}", "NT"[w.transpose_a], "NT"[w.transpose_b]);
  add(w.row_major, "layout", "row");
  add(w.alpha != 1, "alpha", w.alpha);
  add(w.beta != 0, "beta", w.beta);
  add(w.data != "normal", "data", w.data);
  add(w.seed != 0, "seed", w.seed);
  for (const auto& [name, storage] : {std::pair{'a', w.a}, {'b', w.b}, {'c', w.c}}) {
    add(storage.leading != 0, std::string("ld") + name, storage.leading);
    add(storage.stride && w.batch > 1, std::string("stride_") + name, storage.stride.value_or(0));
    add(storage.offset != 0, std::string("offset_") + name, storage.offset);
  }
  add(w.device_scalars, "device_scalars", true);
  add(w.one_array, "one_array", true);
  add(w.same_operand, "same_operand", true);
  add(w.bias != Bias::kNone, "bias", kBiases.at(static_cast<size_t>(w.bias)));
  add(w.activation != GEMMDOCK_ACTIVATION_NONE, "activation", kActivations.at(w.activation));
  return text;
}

gemmdock_call call_of(const Workload& w) {
  gemmdock_call call{};
  call.size = sizeof(call);
  call.layout = w.row_major ? GEMMDOCK_ROW_MAJOR : GEMMDOCK_COLUMN_MAJOR;
  call.transpose_a = w.transpose_a ? GEMMDOCK_TRANSPOSE : GEMMDOCK_NO_TRANSPOSE;
  call.transpose_b = w.transpose_b ? GEMMDOCK_TRANSPOSE : GEMMDOCK_NO_TRANSPOSE;
  call.m = w.m;
  call.n = w.n;
  call.k = w.k;
  call.batch = w.batch;
  call.alpha = w.alpha;
  call.beta = w.beta;
  call.activation = w.activation;
  call.bias_axis = w.bias == Bias::kPerColumn ? GEMMDOCK_BIAS_PER_COLUMN : GEMMDOCK_BIAS_PER_ROW;
  const bool flip_a = w.transpose_a != w.row_major;
  const bool flip_b = w.transpose_b != w.row_major;
  const Storage shared{w.m + w.k};
  place("A", w.one_array ? shared : w.a, flip_a ? w.k : w.m, flip_a ? w.m : w.k, w.batch, call.lda, call.stride_a);
  place("B", w.one_array ? shared : w.b, flip_b ? w.n : w.k, flip_b ? w.k : w.n, w.batch, call.ldb, call.stride_b);
  place("C", w.one_array ? shared : w.c, w.row_major ? w.n : w.m, w.row_major ? w.m : w.n, w.batch, call.ldc,
        call.stride_c);
  return call;
}

gemmdock_problem problem_of(const Workload& workload) {
  gemmdock_call call = call_of(workload);
  const auto address = [&](const Storage& storage) {
    return reinterpret_cast<float*>((uintptr_t{1} << 44) + storage.offset * workload.element_bytes());
  };
  call.a = address(workload.a);
  call.b = address(workload.b);
  call.c = address(workload.c);
  if (workload.bias != Bias::kNone) call.bias = address({});
  if (workload.device_scalars) call.device_alpha = call.device_beta = &call.alpha;
  return core::canonicalize_shape(call).problem;
}

}  // namespace gemmdock::verify
