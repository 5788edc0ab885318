#include "tools/workbench/io/run_config.hpp"

#include <algorithm>
#include <cmath>

#include "core/support/error.hpp"
#include "core/support/text.hpp"
#include "core/verify/random.hpp"
#include "tools/workbench/io/shape_list.hpp"
#include "tools/workbench/problems/families.hpp"

namespace gemmdock::io {
namespace {

using core::yaml::Node;
using verify::Workload;

constexpr int64_t kMostSize = int64_t{1} << 38;

// Gives errors from elsewhere the node's file and line.
template <class Action>
void at(const Node& node, const Action& action) {
  try {
    action();
  } catch (const core::Error& error) {
    if (error.status() == GEMMDOCK_INVALID_CONFIG) throw;
    node.fail(error.what());
  }
}

void check_count(double count) {
  if (count > kMostProblems) core::fail(GEMMDOCK_INVALID_ARGUMENT, "more than the limit of {} problems", kMostProblems);
}

double number_in(const Node& node, const char* key, double least, double most) {
  const double value = node.as_number();
  if (!(value >= least && value <= most)) node.fail(fmt::format("{} must be from {} to {}", key, least, most));
  return value;
}

std::vector<std::string> range_values(const Node& range) {
  range.allow_keys({"from", "to", "step", "factor"});
  const int64_t from = range.require("from").as_integer(0, kMostSize);
  const int64_t to = range.require("to").as_integer(from, kMostSize);
  const auto step = range.find("step");
  const auto factor = range.find("factor");
  if (step.has_value() == factor.has_value()) range.fail("a range needs either step or factor");
  if (factor && from == 0) range.fail("a range with a factor cannot start from 0");
  const int64_t added = step ? step->as_integer(1, kMostSize) : 0;
  const double times = factor ? number_in(*factor, "factor", 1.001, 1e6) : 1;
  std::vector<std::string> values;
  for (auto value = static_cast<double>(from); std::llround(value) <= to; value = value * times + added) {
    std::string text = std::to_string(std::llround(value));
    if (values.empty() || values.back() != text) values.push_back(std::move(text));
    check_count(values.size());
  }
  return values;
}

// One value, a list or a range.
std::vector<std::string> swept_values(const std::string& key, const Node& node) {
  std::vector<std::string> values;
  for (const Node& item : node.items()) {
    at(item, [&] {
      std::vector<std::string> more;
      if (item.is_map()) {
        more = range_values(item);
      } else {
        more = key == "data" ? expand_families(item.as_text()) : std::vector{item.as_text()};
      }
      Workload trial;
      verify::set_field(trial, key, more.front());
      verify::set_field(trial, key, more.back());
      check_count(values.size() + more.size());
      values.insert(values.end(), more.begin(), more.end());
    });
  }
  if (values.empty()) node.fail(key + " has no value");
  return values;
}

RandomShapes read_random(const Node& node, uint64_t seed) {
  RandomShapes shapes{.seed = seed};
  if (!node.is_map()) {
    shapes.count = node.as_integer(1, kMostProblems);
    return shapes;
  }
  node.allow_keys({"count", "min", "max", "seed"});
  shapes.count = node.require("count").as_integer(1, kMostProblems);
  if (const auto least = node.find("min")) shapes.least = least->as_integer(1, kMostSize);
  if (const auto most = node.find("max")) shapes.most = most->as_integer(1, kMostSize);
  if (shapes.most < shapes.least) node.fail("max is less than min");
  if (const auto own = node.find("seed")) shapes.seed = own->as_integer();
  return shapes;
}

// The shapes that an entry starts from, before its other keys apply.
std::vector<Workload> base_shapes(const Node& entry, const Workload& defaults, std::vector<std::string>& notes) {
  const auto file = entry.find("file");
  const auto random = entry.find("random");
  const auto shape = entry.find("shape");
  if (file.has_value() + random.has_value() + shape.has_value() > 1)
    entry.fail("use only one of file, random and shape");
  if (file) {
    if (!std::filesystem::exists(file->as_path())) file->fail("there is no file " + file->as_path().string());
    return read_shape_list(file->as_path(), defaults, &notes);
  }
  if (random) return random_shapes(read_random(*random, defaults.seed), defaults);
  std::vector<Workload> shapes;
  if (shape) {
    for (const Node& item : shape->items()) at(item, [&] { shapes.push_back(parse_fields(item.as_text(), defaults)); });
    return shapes;
  }
  if (!entry.find("size") && !entry.find("routine")) {
    for (const char* key : {"m", "n", "k"}) static_cast<void>(entry.require(key));
  }
  shapes.push_back(defaults);
  shapes.back().m = shapes.back().n = shapes.back().k = verify::kNoSize;
  return shapes;
}

std::vector<Workload> read_problem(const Node& entry, const Workload& defaults, std::vector<std::string>& notes) {
  if (entry.is_scalar()) return {parse_workload(entry.as_text(), defaults)};
  std::vector<std::string> keys = verify::workload_keys();
  keys.insert(keys.end(), {"shape", "file", "random"});
  entry.allow_keys(keys);

  std::vector<core::yaml::Entry> fields = entry.entries();
  std::erase_if(fields,
                [](const auto& field) { return field.key == "shape" || field.key == "file" || field.key == "random"; });
  std::stable_partition(fields.begin(), fields.end(), [](const auto& field) { return field.key == "size"; });
  std::vector<Workload> problems = base_shapes(entry, defaults, notes);
  for (const auto& [key, node] : fields) {
    const std::vector<std::string> values = swept_values(key, node);
    check_count(static_cast<double>(problems.size()) * values.size());
    std::vector<Workload> swept;
    swept.reserve(problems.size() * values.size());
    for (const Workload& problem : problems) {
      for (const std::string& value : values) verify::set_field(swept.emplace_back(problem), key, value);
    }
    problems = std::move(swept);
  }
  const bool is_random = entry.find("random").has_value();
  for (Workload& problem : problems) problem = settle(is_random ? fit_to_routine(problem) : problem);
  return problems;
}

// A path in a config starts at the config's folder.
Choice read_choice(const Node& node) {
  const std::string& text = node.as_text();
  return {text.find('.') != std::string::npos ? node.as_path().string() : text, node.location()};
}

template <class Enum, size_t kCount>
Enum choice_among(const Node& node, const std::array<const char*, kCount>& names) {
  return static_cast<Enum>(node.as_choice({names.begin(), names.end()}));
}

void read_timing(const Node& node, RunConfig& config) {
  node.allow_keys({"mode", "seconds", "precision", "min_samples", "timeout"});
  bench::TimingOptions& timing = config.timing;
  for (const auto& [key, value] : node.entries()) {
    if (key == "mode") timing.mode = choice_among<bench::Mode>(value, bench::kModeNames);
    if (key == "seconds") timing.seconds = number_in(value, "seconds", 0, 3600);
    if (key == "precision") timing.precision = number_in(value, "precision", 0, 1);
    if (key == "min_samples") timing.least_samples = value.as_integer(1, 10'000);
    if (key == "timeout") config.timeout_seconds = number_in(value, "timeout", 0.1, 1e6);
  }
}

void read_outputs(const Node& node, Outputs& outputs) {
  node.allow_keys({"json", "csv", "html", "svg"});
  for (const auto& [key, value] : node.entries()) {
    if (key == "json") outputs.json = value.as_path();
    if (key == "csv") outputs.csv = value.as_path();
    if (key == "html") outputs.html = value.as_path();
    if (key == "svg") outputs.svg = value.as_path();
  }
}

void read_keys(const Node& root, RunConfig& config) {
  for (const auto& [key, value] : root.entries()) {
    if (value.is_null()) continue;
    if (key == "plugins") {
      for (const Node& item : value.items()) config.plugins.push_back(read_choice(item));
      if (config.plugins.empty()) value.fail("plugins is empty");
    }
    if (key == "baseline") config.baseline = read_choice(value);
    if (key == "seed") config.defaults.seed = value.as_integer();
    if (key == "data") config.data = swept_values(key, value);
    if (key == "timing") read_timing(value, config);
    if (key == "validate") config.validation = choice_among<Validation>(value, kValidationNames);
    if (key == "output") read_outputs(value, config.outputs);
    if (key != "kernels") continue;
    for (const Node& kernel : value.items()) {
      kernel.allow_keys({"file", "launch"});
      config.kernels[std::filesystem::weakly_canonical(kernel.require("file").as_path())] =
          kernel.require("launch").as_text();
    }
  }
}

}  // namespace

std::vector<std::string> expand_families(const std::string& name) {
  if (name != "ordinary" && name != "hard") {
    Workload trial;
    verify::set_field(trial, "data", name);
    return {trial.data};
  }
  std::vector<std::string> names;
  for (const verify::Family& family : verify::families()) {
    if (family.kind == (name == "hard" ? verify::FamilyKind::kHard : verify::FamilyKind::kOrdinary)) {
      names.emplace_back(family.name);
    }
  }
  return names;
}

std::vector<Workload> random_shapes(const RandomShapes& shapes, const Workload& defaults) {
  std::vector<Workload> problems(shapes.count, defaults);
  const verify::Random random(shapes.seed);
  const double span = std::log(static_cast<double>(shapes.most) / shapes.least);
  for (int64_t i = 0; i < shapes.count; ++i) {
    const auto size = [&](int which) {
      return std::llround(shapes.least * std::exp(span * random.fraction(3 * i + which)));
    };
    Workload& problem = problems[i];
    problem.m = size(0);
    problem.n = size(1);
    problem.k = size(2);
    problem.transpose_a = i % 2 == 1 ? GEMMDOCK_TRANSPOSE : GEMMDOCK_NO_TRANSPOSE;
    problem.transpose_b = i % 4 >= 2 ? GEMMDOCK_TRANSPOSE : GEMMDOCK_NO_TRANSPOSE;
    problem.label = "random";
  }
  return problems;
}

void add_problems(const std::vector<Workload>& problems, RunConfig& config) {
  for (const Workload& problem : problems) {
    const std::vector<std::string> own{problem.data.empty() ? "normal" : problem.data};
    for (const std::string& family : problem.data.empty() && !config.data.empty() ? config.data : own) {
      check_count(config.problems.size() + 1);
      config.problems.push_back(problem);
      config.problems.back().data = family;
      config.problems.back() = settle(config.problems.back());
    }
  }
}

RunConfig read_run_config(const std::optional<Node>& root, const Overrides& overrides) {
  RunConfig config;
  if (root) read_keys(*root, config);
  if (overrides.seed) config.defaults.seed = *overrides.seed;
  if (!overrides.data.empty()) config.data = overrides.data;
  const auto problems = root ? root->find("problems") : std::nullopt;
  if (!problems) return config;
  for (const Node& entry : problems->items()) {
    at(entry, [&] { add_problems(read_problem(entry, config.defaults, config.notes), config); });
    if (const auto file = entry.is_map() ? entry.find("file") : std::nullopt) {
      config.shape_lists.push_back(file->as_path());
    }
  }
  if (config.problems.empty()) problems->fail("problems is empty");
  return config;
}

}  // namespace gemmdock::io
