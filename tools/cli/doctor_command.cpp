// `gemmdock doctor`. The checks run in a worker, since a broken driver or plugin may crash or hang.
#include "core/support/error.hpp"
#include "tools/cli/doctor_checks.hpp"
#include "tools/cli/job.hpp"
#include "tools/cli/terminal.hpp"
#include "tools/workbench/bench/worker.hpp"

namespace gemmdock::cli {
namespace {

Json passed(const char* name, const std::string& detail) { return {{"name", name}, {"ok", true}, {"detail", detail}}; }

Json failed(const char* name, const std::string& cause, const char* remedy) {
  return {{"name", name}, {"ok", false}, {"detail", fmt::format("{}. {}.", cause, remedy)}};
}

Json run_check(const Check& check, const core::Settings& settings) {
  try {
    return passed(check.name, check.run(settings));
  } catch (const core::Error& error) {
    const bool blames_earlier_check = error.status() == GEMMDOCK_NO_DEVICE && check.needs_gpu;
    return blames_earlier_check ? failed(check.name, "no GPU to try it on", "See the driver and the gpu above")
                                : failed(check.name, error.what(), check.remedy);
  } catch (const std::exception& error) {
    return failed(check.name, error.what(), check.remedy);
  }
}

void run_checks(const core::Settings& settings, bench::WorkerLink& link) {
  constexpr double kMostSeconds = 120;  // The driver may have to compile every plugin's PTX.
  for (size_t i = link.first_item(); i < doctor_checks().size(); ++i) {
    const Check& check = doctor_checks()[i];
    link.begin_item(i);
    const std::optional<std::string> crash = link.crash(check.name);
    link.enter(check.name, kMostSeconds);
    const Json result = crash ? failed(check.name, *crash, check.remedy) : run_check(check, settings);
    link.leave();
    link.send({{"check", result}, {"is_product", check.is_product}});
  }
}

}  // namespace

int doctor_command(CLI::App& app, const Words& words) {
  Flags flags;
  flags.add_options(app, 0);
  app.footer(
      "Examples:\n"
      "  gemmdock doctor\n  gemmdock doctor --json");
  parse(app, words);

  std::vector<Json> checks;
  const Table table({{"", 4}, {"", 11}, {"", 1}});
  const auto add = [&](const Json& check) {
    checks.push_back(check);
    if (!flags.json())
      print(table.row({is_true(check, "ok") ? "ok" : "FAIL", text_at(check, "name"), text_at(check, "detail")}));
  };

  std::optional<core::Settings> settings;
  try {
    settings = flags.job().settings;
    add(passed("settings", "the config and the GEMMDOCK_ variables are valid"));
  } catch (const core::Error& error) {
    add(failed("settings", error.what(), "Mend it, or unset the variable. The other checks use the defaults"));
  }

  bool can_multiply = false;
  bench::supervise(
      true, [&](bench::WorkerLink& link) { run_checks(settings.value_or(core::Settings()), link); },
      [&](const Json& message) {
        add(field(message, "check"));
        can_multiply = can_multiply || (is_true(message, "is_product") && is_true(field(message, "check"), "ok"));
      });

  if (flags.json()) print(io::to_text({{"checks", checks}}));
  if (!settings) return kBadInput;
  return can_multiply ? kSuccess : kSystemFailure;
}

}  // namespace gemmdock::cli
