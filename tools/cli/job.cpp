#include "tools/cli/job.hpp"

#include <unistd.h>

#include "core/support/descriptor.hpp"
#include "core/support/error.hpp"
#include "core/support/text.hpp"
#include "tools/cli/terminal.hpp"
#include "tools/workbench/io/shape_list.hpp"

namespace gemmdock::cli {
namespace {

template <class Enum, size_t kCount>
Enum choice_flag(const char* kind, const std::string& text, const std::array<const char*, kCount>& names) {
  return static_cast<Enum>(core::index_of_name(kind, text, {names.begin(), names.end()}));
}

}  // namespace

std::vector<std::string> listed(const std::vector<std::string>& values) {
  std::vector<std::string> all;
  for (const std::string& value : values) {
    std::error_code unreadable;
    const std::vector<std::string> parts =
        std::filesystem::exists(value, unreadable) ? std::vector{value} : core::split(value, ',');
    if (parts.empty()) core::fail(GEMMDOCK_INVALID_ARGUMENT, "the list {} is empty", core::quote(value));
    all.insert(all.end(), parts.begin(), parts.end());
  }
  return all;
}

double number_flag(const char* flag, const std::string& text, double least, double most) {
  const auto value = core::parse_number(text);
  if (value && *value >= least && *value <= most) return *value;
  core::fail(GEMMDOCK_INVALID_ARGUMENT, "{} is {}, but must be a number from {} to {}", flag, core::quote(text), least,
             most);
}

int64_t integer_flag(const char* flag, const std::string& text, int64_t least, int64_t most) {
  const auto value = core::parse_integer(text);
  if (value && *value >= least && *value <= most) return *value;
  core::fail(GEMMDOCK_INVALID_ARGUMENT, "{} is {}, but must be a whole number from {} to {}", flag, core::quote(text),
             least, most);
}

void add_default_problems(io::RunConfig& config) {
  if (!config.problems.empty()) return;
  for (const char* shape : {"1024", "4096,gpu_only=true"})
    io::add_problems({verify::parse_workload(shape, config.defaults)}, config);
}

void check_writable(const std::filesystem::path& file) {
  if (file.empty()) return;
  if (file == "-") core::fail(GEMMDOCK_INVALID_ARGUMENT, "cannot write -: name a file, not standard output");
  const std::filesystem::path folder = std::filesystem::absolute(file).parent_path();
  if (access(folder.c_str(), W_OK | X_OK) != 0) {
    core::fail(GEMMDOCK_INVALID_ARGUMENT, "cannot write {}: {}: {}", file.string(), folder.string(),
               core::errno_text());
  }
  // Files are replaced by renaming, which would destroy a device or a pipe.
  if (std::filesystem::exists(file) && !std::filesystem::is_regular_file(file)) {
    core::fail(GEMMDOCK_INVALID_ARGUMENT, "cannot write {}: it is not a regular file", file.string());
  }
}

void Flags::add_options(CLI::App& app, unsigned groups) {
  const auto wants = [&](unsigned group) { return (groups & group) == group; };
  app.add_option(wants(kConfigArgument) ? "CONFIG" : "--config", config_, "A YAML config; flags override it")
      ->type_name("FILE");
  app.add_flag("--json", json_, "Print one JSON object");
  app.add_option("--plugin-folder", folders_, "Search this folder for plugins first")->type_name("DIR");
  if (wants(kDevice)) {
    app.add_option("--device", device_, "auto, cpu or cuda:N")->type_name("DEVICE");
    app.add_option("--accuracy", accuracy_, "strict, fp32 or tf32")->type_name("CLASS");
    app.add_option("--threads", threads_, "Threads for CPU plugins")->type_name("N");
    app.add_option("--workspace-cap", workspace_cap_, "The most workspace that a call may use, such as 512MiB")
        ->type_name("BYTES");
    app.add_option("--tuning-file", tuning_file_, "The tuning records, or none")->type_name("FILE");
    app.add_flag("--jit-log", jit_log_, "Compile the plugins' PTX, and show the compiler's log");
  }
  if (wants(kPlugins)) {
    app.add_option("--plugin", plugins_,
                   "auto, auto:CLASS, all, baseline, NAME, NAME/VARIANT, NAME/*, a .so, or a kernel file")
        ->type_name("CHOICE");
  }
  if (wants(kPlugins) || wants(kKernelFiles)) {
    app.add_option("--settings", kernel_settings_,
                   "For kernel files, as in a comment line: \"block=16,16 reads_c=true\"")
        ->type_name("TEXT");
  }
  if (wants(kProblems)) {
    app.add_option("--shape", shapes_,
                   "MxNxK or MxNxKxBATCH, then perhaps ,TN and ,key=value, such as ,routine=trsm or ,type=complex64")
        ->type_name("SHAPE");
    app.add_option("--shapes", shape_lists_, "A list of shapes, with the columns m, n and k")->type_name("FILE");
    app.add_option("--random", random_, "Random shapes, each size log-uniform from 1 to 16384")->type_name("COUNT");
    app.add_option("--data", data_, "The data, such as normal (default), softmax, ordinary or hard")
        ->type_name("FAMILY");
    app.add_option("--seed", seed_, "For the data and the random shapes")->type_name("N");
  }
  if (wants(kPlugins | kReports)) {
    app.add_option("--baseline", baseline_, "The plugin that speed-ups refer to")->type_name("CHOICE");
  }
  if (wants(kTiming)) {
    app.add_option("--mode", mode_, "cold (buffers rotated past the cache; default), warm or graph")->type_name("MODE");
    app.add_option("--time", seconds_, "The most time for timing each plugin on each problem")->type_name("SECONDS");
    app.add_option("--min-samples", samples_, "Samples to take even when the time is up")->type_name("N");
    app.add_option("--validate", validation_, "standard, quick (no exact probes) or whole (every element)")
        ->type_name("LEVEL");
  }
  if (wants(kWorker)) {
    app.add_option("--timeout", timeout_, "Give up on a call after this long, plus an allowance for its size")
        ->type_name("SECONDS");
    app.add_flag("--in-process", in_process_, "Use no worker process, for debuggers and profilers");
  }
  if (wants(kReports)) {
    app.add_flag("--details", details_, "Show each kernel's registers, occupancy, waves and share of the roofline");
    app.add_flag("--profile", profile_, "Ask Nsight Compute why each kernel is slow");
    app.add_option("--profiled-call", profiled_call_)->group("");
    app.add_option("--save", save_, "Write the results as JSON")->type_name("FILE");
    app.add_option("--csv", csv_, "Write the results as CSV")->type_name("FILE");
    app.add_option("--html", html_, "Write a report with plots")->type_name("FILE");
    app.add_option("--svg", svg_, "Write the plot of speed against size")->type_name("FILE");
  }
}

void Flags::apply_problems(io::RunConfig& config) const {
  if (shapes_.empty() && shape_lists_.empty() && random_.empty()) return;
  config.problems.clear();
  config.notes.clear();
  for (const std::string& shape : shapes_) io::add_problems({verify::parse_workload(shape, config.defaults)}, config);
  for (const std::string& file : shape_lists_) {
    io::add_problems(io::read_shape_list(file, config.defaults, &config.notes), config);
  }
  if (random_.empty()) return;
  const int64_t count = integer_flag("--random", random_, 1, io::kMostProblems);
  io::add_problems(io::random_shapes({.count = count, .seed = config.defaults.seed}, config.defaults), config);
}

std::vector<io::Choice> Flags::serving_choices(const Job& job) const {
  return plugins_.empty() ? std::vector{job.config.own_choice} : job.config.plugins;
}

Job Flags::job() const {
  const std::string file = config_.empty() ? core::environment("GEMMDOCK_CONFIG").value_or("") : config_;
  const auto root = file.empty() ? std::nullopt : std::optional(core::yaml::load(file));
  Job job{core::make_settings(root, io::kRunConfigKeys),
          {},
          !in_process_,
          details_,
          {shape_lists_.begin(), shape_lists_.end()}};
  if (root) job.inputs.emplace_back(file);
  job.kernel_settings = kernel_settings_;
  job.with_profile = profile_;
  job.profiled_call = profiled_call_;

  core::Settings& settings = job.settings;
  if (!device_.empty()) settings.device = core::parse_device(device_);
  if (!accuracy_.empty()) settings.accuracy = core::parse_accuracy(accuracy_);
  if (!threads_.empty()) settings.cpu_threads = integer_flag("--threads", threads_, 1, core::kMaxCpuThreads);
  if (!tuning_file_.empty()) settings.tuning_file = tuning_file_ == "none" ? "" : tuning_file_;
  if (!workspace_cap_.empty() && !(settings.workspace_cap = core::parse_bytes(workspace_cap_))) {
    core::fail(GEMMDOCK_INVALID_ARGUMENT, "--workspace-cap is {}, but must be a size such as 512MiB",
               core::quote(workspace_cap_));
  }
  settings.jit.log |= jit_log_;
  settings.plugin_folders.insert(settings.plugin_folders.begin(), folders_.begin(), folders_.end());

  // The seed and the families shape the config's problems, so they are set before it is read.
  io::RunConfig& config = job.config;
  io::Overrides overrides;
  if (!seed_.empty()) overrides.seed = integer_flag("--seed", seed_, 0, INT64_MAX);
  for (const std::string& name : listed(data_)) {
    for (std::string& family : io::expand_families(name)) overrides.data.push_back(std::move(family));
  }
  config = io::read_run_config(root, overrides);
  job.inputs.insert(job.inputs.end(), config.shape_lists.begin(), config.shape_lists.end());
  apply_problems(config);
  for (const std::string& note : config.notes) say(note);

  if (!plugins_.empty()) config.plugins.clear();
  for (const std::string& choice : listed(plugins_)) config.plugins.push_back({choice, ""});
  // The library's one choice may be a kind of file that only this program reads.
  if (!settings.plugin.empty()) config.own_choice = {settings.plugin, settings.plugin_source};
  settings.plugin.clear();
  if (!baseline_.empty()) config.baseline = {baseline_, ""};

  if (!mode_.empty()) config.timing.mode = choice_flag<bench::Mode>("mode", mode_, bench::kModeNames);
  if (!seconds_.empty()) config.timing.seconds = number_flag("--time", seconds_, 0, 3600);
  if (!samples_.empty()) config.timing.least_samples = integer_flag("--min-samples", samples_, 1, 10'000);
  if (!timeout_.empty()) config.timeout_seconds = number_flag("--timeout", timeout_, 0.1, 1e6);
  if (!validation_.empty()) {
    config.validation = choice_flag<io::Validation>("level", validation_, io::kValidationNames);
  }

  io::Outputs& outputs = config.outputs;
  for (auto [flag, path] :
       {std::pair{&save_, &outputs.json}, {&csv_, &outputs.csv}, {&html_, &outputs.html}, {&svg_, &outputs.svg}}) {
    if (!flag->empty()) *path = *flag;
  }
  return job;
}

}  // namespace gemmdock::cli
