#include "core/config/settings.hpp"

#include <algorithm>

#include "core/support/error.hpp"
#include "core/support/text.hpp"

namespace gemmdock::core {
namespace {

constexpr int kMaxGpuIndex = 1023;

template <class Value>
Value parse_node(const yaml::Node& node, Value (*parse)(std::string_view)) {
  return at_location(node.location(), [parse, text = node.as_text()] { return parse(text); });
}

// A plugin's path, unlike its name, starts at the config's folder.
std::string read_choice(const yaml::Node& node) {
  return is_plugin_path(node.as_text()) ? node.as_path().string() : node.as_text();
}

Range read_range(const std::optional<yaml::Node>& node) {
  Range range;
  if (!node) return range;
  if (!node->is_map()) return {node->as_integer(), node->as_integer()};
  node->allow_keys({"min", "max", "multiple_of"});
  if (const auto min = node->find("min")) range.min = min->as_integer();
  if (const auto max = node->find("max")) range.max = max->as_integer(range.min);
  if (const auto multiple = node->find("multiple_of")) range.multiple_of = multiple->as_integer(1);
  return range;
}

Rule read_rule(const yaml::Node& node) {
  node.allow_keys({"when", "use"});
  Rule rule;
  rule.use = read_choice(node.require("use"));
  rule.location = node.require("use").location();
  if (const auto when = node.find("when")) {
    when->allow_keys({"m", "n", "k", "batch", "transa", "transb"});
    rule.m = read_range(when->find("m"));
    rule.n = read_range(when->find("n"));
    rule.k = read_range(when->find("k"));
    rule.batch = read_range(when->find("batch"));
    if (const auto transpose = when->find("transa")) rule.transpose_a = transpose->as_transpose();
    if (const auto transpose = when->find("transb")) rule.transpose_b = transpose->as_transpose();
  }
  return rule;
}

cuda::JitOptions read_jit(const yaml::Node& node) {
  node.allow_keys({"force", "log", "line_info", "debug_info", "optimization_level", "max_registers"});
  cuda::JitOptions jit;
  if (const auto value = node.find("force")) jit.force = value->as_bool();
  if (const auto value = node.find("log")) jit.log = value->as_bool();
  if (const auto value = node.find("line_info")) jit.line_info = value->as_bool();
  if (const auto value = node.find("debug_info")) jit.debug_info = value->as_bool();
  if (const auto value = node.find("optimization_level")) jit.optimization_level = value->as_integer(0, 4);
  if (const auto value = node.find("max_registers")) jit.max_registers = value->as_integer(16, 255);
  return jit;
}

void apply_config(const yaml::Node& config, const std::vector<std::string>& other_keys, Settings& settings) {
  std::vector<std::string> keys{
      "device",      "accuracy", "plugin",      "select",    "plugin_folders",     "workspace_cap",
      "cpu_threads", "jit",      "tuning_file", "host_gpus", "graph_workspace_cap"};
  for (const std::string& key : other_keys) {
    if (std::ranges::count(keys, key) == 0) keys.push_back(key);
  }
  config.allow_keys(keys);
  for (const auto& [key, value] : config.entries()) {
    if (value.is_null()) continue;
    if (key == "device") settings.device = parse_node(value, parse_device);
    if (key == "accuracy") settings.accuracy = parse_node(value, parse_accuracy);
    if (key == "plugin") {
      settings.plugin = read_choice(value);
      settings.plugin_source = value.location();
    }
    if (key == "workspace_cap") settings.workspace_cap = value.as_bytes();
    if (key == "graph_workspace_cap") settings.graph_workspace_cap = value.as_bytes();
    if (key == "cpu_threads") settings.cpu_threads = value.as_integer(1, kMaxCpuThreads);
    if (key == "jit") settings.jit = read_jit(value);
    if (key == "tuning_file") settings.tuning_file = value.as_text() == "none" ? "" : value.as_path();
    if (key == "select") {
      for (const yaml::Node& rule : value.items()) settings.rules.push_back(read_rule(rule));
    }
    if (key == "host_gpus") {
      for (const yaml::Node& gpu : value.items()) settings.host_gpus.push_back(gpu.as_integer(0, kMaxGpuIndex));
    }
    if (key == "plugin_folders") {
      for (const yaml::Node& folder : value.items()) settings.plugin_folders.push_back(folder.as_path());
    }
  }
}

std::optional<uint64_t> bytes_in(const char* variable) {
  const auto text = environment(variable);
  const auto bytes = text ? parse_bytes(*text) : std::nullopt;
  if (text && !bytes)
    fail(GEMMDOCK_INVALID_CONFIG, "{} must be a size such as 512MiB, but is {}", variable, quote(*text));
  return bytes;
}

void apply_environment(Settings& settings) {
  if (const auto text = environment("GEMMDOCK_DEVICE"))
    settings.device = at_location("GEMMDOCK_DEVICE", [&] { return parse_device(*text); });
  if (const auto text = environment("GEMMDOCK_ACCURACY")) {
    settings.accuracy = at_location("GEMMDOCK_ACCURACY", [&] { return parse_accuracy(*text); });
  }
  if (const auto text = environment("GEMMDOCK_PLUGIN")) {
    settings.plugin = *text;
    settings.plugin_source = "GEMMDOCK_PLUGIN";
  }
  if (const auto text = environment("GEMMDOCK_PLUGIN_PATH")) prepend_plugin_path(*text, settings);
  if (const auto text = environment("GEMMDOCK_TUNING_FILE")) settings.tuning_file = *text == "none" ? "" : *text;
  if (const auto bytes = bytes_in("GEMMDOCK_WORKSPACE_CAP")) settings.workspace_cap = bytes;
  if (const auto bytes = bytes_in("GEMMDOCK_GRAPH_WORKSPACE_CAP")) settings.graph_workspace_cap = *bytes;
}

std::filesystem::path default_tuning_file() {
  if (const auto cache = environment("XDG_CACHE_HOME")) return *cache + "/gemmdock/tuning.json";
  if (const auto home = environment("HOME")) return *home + "/.cache/gemmdock/tuning.json";
  return {};
}

}  // namespace

Accuracy parse_accuracy(std::string_view text) {
  for (const Accuracy accuracy : {Accuracy::kStrict, Accuracy::kFp32, Accuracy::kTf32}) {
    if (lower_case(trim(text)) == to_string(accuracy)) return accuracy;
  }
  fail(GEMMDOCK_INVALID_ARGUMENT, "{}", unknown_name("accuracy", text, {"strict", "fp32", "tf32"}));
}

DeviceChoice parse_device(std::string_view text) {
  const std::string lower = lower_case(trim(text));
  if (lower == "auto") return {};
  if (lower == "cpu") return {DeviceChoice::Kind::kCpu};
  if (lower == "cuda") return {DeviceChoice::Kind::kCuda};
  if (constexpr std::string_view kPrefix = "cuda:"; lower.starts_with(kPrefix)) {
    const auto index = parse_integer(lower.substr(kPrefix.size()));
    if (index && *index >= 0 && *index <= kMaxGpuIndex) return {DeviceChoice::Kind::kCuda, static_cast<int>(*index)};
  }
  fail(GEMMDOCK_INVALID_ARGUMENT, "{}", unknown_name("device", text, {"auto", "cpu", "cuda", "cuda:N"}));
}

Accuracy accuracy_or(gemmdock_accuracy accuracy, Accuracy fallback) {
  if (accuracy == GEMMDOCK_ACCURACY_DEFAULT) return fallback;
  if (accuracy != GEMMDOCK_ACCURACY_STRICT && accuracy != GEMMDOCK_ACCURACY_FP32 &&
      accuracy != GEMMDOCK_ACCURACY_TF32) {
    fail(GEMMDOCK_INVALID_ARGUMENT, "accuracy is {}, but must be a GEMMDOCK_ACCURACY_* value", accuracy);
  }
  return static_cast<Accuracy>(accuracy);
}

std::string to_string(Accuracy accuracy) {
  if (accuracy == Accuracy::kStrict) return "strict";
  return accuracy == Accuracy::kFp32 ? "fp32" : "tf32";
}

std::string to_string(DeviceChoice device) {
  if (device.kind == DeviceChoice::Kind::kCuda) return fmt::format("cuda:{}", device.index);
  return device.kind == DeviceChoice::Kind::kCpu ? "cpu" : "auto";
}

std::vector<std::string> schema_keys() { return split(GEMMDOCK_SCHEMA_KEYS, ' '); }

void prepend_plugin_path(std::string_view folders, Settings& settings) {
  const std::vector<std::string> parts = split(folders, ':');
  settings.plugin_folders.insert(settings.plugin_folders.begin(), parts.begin(), parts.end());
}

Settings make_settings(const std::optional<yaml::Node>& config, const std::vector<std::string>& other_keys) {
  Settings settings;
  settings.tuning_file = default_tuning_file();
  if (config) apply_config(*config, other_keys, settings);
  apply_environment(settings);
  return settings;
}

Settings load_settings(const std::filesystem::path& file) {
  const std::filesystem::path path = file.empty() ? environment("GEMMDOCK_CONFIG").value_or("") : file.string();
  return make_settings(path.empty() ? std::nullopt : std::optional(yaml::load(path)));
}

}  // namespace gemmdock::core
