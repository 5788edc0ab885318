#include "tools/cli/session.hpp"

#include <algorithm>

#include "tools/workbench/kernel_file/loader.hpp"

namespace gemmdock::cli {

namespace {

using bench::Contender;
// Left to choose, a job that names CPU plugins and no others means the CPU.
bool names_only_cpu_plugins(const Job& job) {
  core::Engine engine(job.settings);
  bool any = false;
  for (const io::Choice& choice : job.config.plugins) {
    if (choice.text == "baseline") continue;
    any = true;
    if (const auto file = kernel_file::as_file_choice(choice.text); file && file->is_for_cpu()) continue;
    try {
      const std::string name =
          choice.text.ends_with("/*") ? choice.text.substr(0, choice.text.size() - 2) : choice.text;
      if (engine.registry().resolve(name).front()->plugin->descriptor.backend != GEMMDOCK_BACKEND_CPU) return false;
    } catch (const core::Error&) {
      return false;  // A pattern, another kernel file, or a mistake that is reported later.
    }
  }
  return any;
}

core::Device device_for(const Job& job) {
  const bool is_free = job.settings.device.kind == core::DeviceChoice::Kind::kAuto;
  return is_free && names_only_cpu_plugins(job) ? core::cpu_device(job.settings) : core::choose_device(job.settings);
}

core::Settings bound_to(const core::Device& device, core::Settings settings) {
  if (!device.is_gpu()) settings.device = device.id;
  settings.graph_workspace_cap = UINT64_MAX;  // Or one contender's graph would leave the next a slower plan.
  return settings;
}

}  // namespace

Session::Session(const Job& job) : job_(job), device_(device_for(job)), engine_(bound_to(device_, job.settings)) {
  if (job.settings.device.kind == core::DeviceChoice::Kind::kAuto && !core::why_no_gpu().empty()) {
    add_note(fmt::format("no GPU, so running on the CPU ({})", core::why_no_gpu()));
  }
}

std::vector<Contender> Session::find(const std::string& choice) {
  const auto file_choice = kernel_file::as_file_choice(choice);
  if (!file_choice) return bench::find_contenders(engine_, device_, choice);
  const std::filesystem::path& file = file_choice->file;
  std::vector<kernel_file::Line> settings;
  const auto& configured = job_.config.kernels;
  if (const auto found = configured.find(std::filesystem::weakly_canonical(std::filesystem::absolute(file)));
      found != configured.end()) {
    settings.push_back({found->second, "the config's launch line for " + file.string()});
  }
  settings.push_back({job_.kernel_settings, "--settings"});
  kernel_file::Loaded loaded =
      kernel_file::load(engine_.registry(), *file_choice, settings, device_.traits, job_.config.timeout_seconds);
  for (const std::string& note : loaded.notes) add_note(note);
  for (Contender& contender : loaded.contenders) {
    if (contender.name.empty()) contender.name = choice;
  }
  return std::move(loaded.contenders);
}

std::vector<Contender> Session::resolve(const io::Choice& choice) {
  try {
    return find(choice.text);
  } catch (const core::Error& error) {
    if (choice.location.empty()) throw;
    core::fail(error.status(), "{}: {}", choice.location, error.what());
  }
}

Contender Session::resolve_one(const io::Choice& choice) {
  std::vector<Contender> found = resolve(choice);
  if (found.size() > 1) {
    core::fail(GEMMDOCK_INVALID_ARGUMENT, "{} stands for {} variants; name one, such as {}", core::quote(choice.text),
               found.size(), found.front().name);
  }
  found.front().may_decline = false;
  return std::move(found.front());
}

void Session::require_backend(const std::vector<Contender>& contenders) const {
  for (const Contender& contender : contenders) {
    if (contender.is_automatic() || contender.owner()->descriptor.backend == device_.traits.backend) continue;
    if (const std::string why = core::why_no_gpu(); !why.empty()) {
      core::fail(GEMMDOCK_NO_DEVICE, "{} needs a GPU: {}", contender.name, why);
    }
    core::fail(GEMMDOCK_INVALID_ARGUMENT, "{} is for the {} backend, but the device is {}; see --device",
               contender.name, core::backend_name(contender.owner()->descriptor.backend), core::to_string(device_.id));
  }
}

std::vector<std::string> Session::new_notes() {
  std::vector<std::string> notes = engine_.notes();
  notes.insert(notes.begin(), own_notes_.begin(), own_notes_.end());
  std::erase_if(notes, [&](const auto& note) { return std::find(told_.begin(), told_.end(), note) != told_.end(); });
  told_.insert(told_.end(), notes.begin(), notes.end());
  return notes;
}

Json describe(const core::Device& device) {
  const gemmdock_device& traits = device.traits;
  Json json{{"id", core::to_string(device.id)},
            {"name", device.name},
            {"backend", core::backend_name(traits.backend)},
            {"memory_bytes", device.memory_bytes},
            {"l2_bytes", traits.l2_bytes}};
  if (device.is_gpu()) {
    json["compute_capability"] = fmt::format("{}.{}", traits.compute_capability / 10, traits.compute_capability % 10);
    json["multiprocessors"] = traits.multiprocessors;
    json["clock_hz"] = traits.clock_hz;
  } else {
    json["threads"] = traits.cpu_threads;
  }
  json["memory_bytes_per_second"] = traits.memory_bytes_per_second;
  json["fp32_flops"] = traits.fp32_flops;
  json["fp16_tensor_flops"] = traits.fp16_tensor_flops;
  json["workspace_cap"] = traits.workspace_cap;
  return json;
}

void watch(bench::Bench& bench, bench::WorkerLink& link, double timeout_seconds) {
  // Slower than the plainest right kernel.
  const double least_flops = bench.device().is_gpu() ? 2e10 : 1e8;
  bench.set_watcher([&bench, &link, timeout_seconds, least_flops](const Contender* contender) {
    if (contender == nullptr) return link.leave();
    link.enter(contender->name, timeout_seconds + bench.workload().flops() / least_flops);
  });
}

std::vector<bench::Finding> first_findings(const bench::WorkerLink& link, const std::vector<Contender>& contenders) {
  std::vector<bench::Finding> findings(contenders.size());
  for (size_t i = 0; i < contenders.size(); ++i) {
    if (const auto cause = link.crash(contenders[i].name)) findings[i].set(bench::Status::kFailed, *cause);
  }
  return findings;
}

}  // namespace gemmdock::cli
