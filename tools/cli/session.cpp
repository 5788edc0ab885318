#include "tools/cli/session.hpp"

#include <algorithm>

namespace gemmdock::cli {

using formats::Json;
using measure::Contender;

Session::Session(const Job& job) : job_(job), engine_(job.settings), device_(core::choose_device(job.settings)) {
  if (job.settings.device.kind == core::DeviceChoice::Kind::kAuto && !device_.is_gpu()) {
    add_note(fmt::format("no GPU, so running on the CPU ({})", core::why_no_gpu()));
  }
}

std::vector<Contender> Session::find(const std::string& choice) {
  return measure::find_contenders(engine_, device_, choice);
}

std::vector<Contender> Session::resolve(const formats::Choice& choice) {
  try {
    return find(choice.text);
  } catch (const core::Error& error) {
    if (choice.location.empty()) throw;
    core::fail(error.status(), "{}: {}", choice.location, error.what());
  }
}

Contender Session::resolve_one(const formats::Choice& choice) {
  std::vector<Contender> found = resolve(choice);
  if (found.size() > 1) {
    core::fail(GEMMDOCK_INVALID_ARGUMENT, "{} stands for {} variants, but one is needed here", core::quote(choice.text),
               found.size());
  }
  found.front().may_decline = false;
  return std::move(found.front());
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
  Json json;
  json.set("id", core::to_string(device.id))
      .set("name", device.name)
      .set("backend", core::backend_name(traits.backend));
  json.set("memory_bytes", device.memory_bytes).set("l2_bytes", traits.l2_bytes);
  if (device.is_gpu()) {
    json.set("compute_capability",
             fmt::format("{}.{}", traits.compute_capability / 10, traits.compute_capability % 10));
    json.set("multiprocessors", traits.multiprocessors).set("clock_hz", traits.clock_hz);
  } else {
    json.set("threads", traits.cpu_threads);
  }
  json.set("memory_bytes_per_second", traits.memory_bytes_per_second).set("fp32_flops", traits.fp32_flops);
  return json.set("fp16_tensor_flops", traits.fp16_tensor_flops).set("workspace_cap", traits.workspace_cap);
}

void watch(measure::Bench& bench, measure::WorkerLink& link, double timeout_seconds) {
  // Slower than the plainest right kernel.
  const double least_flops = bench.device().is_gpu() ? 2e10 : 1e8;
  bench.set_watcher([&bench, &link, timeout_seconds, least_flops](const Contender* contender) {
    if (contender == nullptr) return link.leave();
    link.enter(contender->name, timeout_seconds + bench.workload().flops() / least_flops);
  });
}

std::vector<measure::Finding> first_findings(const measure::WorkerLink& link,
                                             const std::vector<Contender>& contenders) {
  std::vector<measure::Finding> findings(contenders.size());
  for (size_t i = 0; i < contenders.size(); ++i) {
    if (const auto cause = link.casualty(contenders[i].name)) findings[i].set(measure::Status::kFailed, *cause);
  }
  return findings;
}

}  // namespace gemmdock::cli
