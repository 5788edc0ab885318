// A job's engine and device, and the contenders that its choices stand for.
#pragma once

#include <vector>

#include "tools/cli/job.hpp"
#include "tools/workbench/bench/bench.hpp"
#include "tools/workbench/bench/validation.hpp"
#include "tools/workbench/bench/worker.hpp"

namespace gemmdock::cli {

class Session {
 public:
  explicit Session(const Job& job);

  core::Engine& engine() { return engine_; }
  const core::Device& device() const { return device_; }

  // Errors start with the choice's place in the config.
  std::vector<bench::Contender> resolve(const io::Choice& choice);
  // Exactly one.
  bench::Contender resolve_one(const io::Choice& choice);

  // Throws unless each contender can run on the device.
  void require_backend(const std::vector<bench::Contender>& contenders) const;

  // Each note that has not been returned before: a missing GPU, rejected files, JIT logs.
  std::vector<std::string> new_notes();
  void add_note(std::string note) { own_notes_.push_back(std::move(note)); }

 private:
  std::vector<bench::Contender> find(const std::string& choice);

  const Job& job_;
  core::Device device_;
  core::Engine engine_;
  std::vector<std::string> own_notes_, told_;
};

Json describe(const core::Device& device);

// Makes the bench's contenders answer to the supervisor for their crashes and their time.
void watch(bench::Bench& bench, bench::WorkerLink& link, double timeout_seconds);

// One for each contender: failed for those that brought down an earlier worker on this item.
std::vector<bench::Finding> first_findings(const bench::WorkerLink& link,
                                           const std::vector<bench::Contender>& contenders);

}  // namespace gemmdock::cli
