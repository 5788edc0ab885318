// The flags that commands share, and the job that they make together with the config file and the environment.
#pragma once

#include <string>
#include <vector>

#include "core/config/settings.hpp"
#include "tools/cli/command.hpp"
#include "tools/workbench/io/run_config.hpp"

namespace gemmdock::cli {

struct Job {
  core::Settings settings;
  io::RunConfig config;
  bool isolate = true;
  bool with_details = false;
  std::vector<std::filesystem::path> inputs{};  // The config and the shape lists.
  bool with_builds = false;                     // Rows name the build of their plugin, for a tuning record.
  std::string kernel_settings{};                // For each kernel file, over its own and the config's.
  bool with_profile = false;
  Words command_line{};         // The command and its words, for the profiler to run again.
  std::string profiled_call{};  // In that run, "PROBLEM:CONTENDER".
};

class Flags {
 public:
  enum Group {
    kConfigArgument = 1,  // The config file is positional, not --config.
    kDevice = 2,
    kProblems = 4,
    kPlugins = 8,
    kTiming = 16,
    kWorker = 32,
    kReports = 64,
    kKernelFiles = 128  // Implied by kPlugins.
  };

  void add_options(CLI::App& app, unsigned groups);
  // Reads files, but starts neither CUDA nor a plugin.
  Job job() const;
  bool json() const { return json_; }
  bool chooses_data() const { return !data_.empty() || !seed_.empty(); }
  // What a call of the library would use: --plugin, or else the `plugin` setting. The list `plugins` is for measuring.
  std::vector<io::Choice> serving_choices(const Job& job) const;

 private:
  void apply_problems(io::RunConfig& config) const;

  std::string config_, device_, accuracy_, threads_, workspace_cap_, tuning_file_;
  std::string random_, seed_, baseline_, mode_, seconds_, samples_, validation_, timeout_;
  std::string save_, csv_, html_, svg_, kernel_settings_, profiled_call_;
  std::vector<std::string> folders_, shapes_, shape_lists_, data_, plugins_;
  bool json_ = false, jit_log_ = false, in_process_ = false, details_ = false, profile_ = false;
};

// Each value may list several, unless it names a file that has a comma in its name.
std::vector<std::string> listed(const std::vector<std::string>& values);

// Throws GEMMDOCK_INVALID_ARGUMENT, naming the flag.
double number_flag(const char* flag, const std::string& text, double least, double most);
int64_t integer_flag(const char* flag, const std::string& text, int64_t least, int64_t most);

// Only if the config has none.
void add_default_problems(io::RunConfig& config);

// Fails now, not after an hour of measuring, if the file's folder cannot take it.
void check_writable(const std::filesystem::path& file);

}  // namespace gemmdock::cli
