#include "tools/workbench/bench/timing.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <utility>

#include "core/verify/random.hpp"
#include "tools/workbench/bench/gpu_trace.hpp"

namespace gemmdock::bench {
namespace {

// A sample is several calls between two events, whose own cost of a microsecond or two then hardly counts.
constexpr double kSampleSeconds = 200e-6;
constexpr int64_t kMostCallsPerSample = 48;
constexpr int64_t kMostRounds = 10'000;
constexpr int64_t kRoundsBeforeStopping = 12;

// Hands out copies of the operands in turn, with enough of them that each has left the cache when its turn comes again.
class Rotation {
 public:
  Rotation(Bench& bench, Mode mode) : bench_(bench), backend_(bench.backend()) {
    constexpr double kMostCopies = 1024;
    const double wanted = std::ceil(3.0 * backend_.cache_bytes() / std::max(bench.workload().bytes(), 1.0));
    const double room = std::max(1.0, 0x1p30 / lay_out(bench.workload(), true).size);
    if (mode == Mode::kCold) copies_ = static_cast<int64_t>(std::min({wanted, kMostCopies, room}));
    bench.replicate(copies_);
    // So many copies of a tiny problem would still fit, so the cache is swept whenever they run out.
    if (mode == Mode::kCold && copies_ < wanted) sweeper_ = backend_.allocate(sweep_bytes());
    next_ = copies_;
  }

  void prepare(int64_t calls) {
    // Solved again and again, C would fade to zeros or grow to Inf, which take other paths than real data.
    const int64_t used =
        bench_.workload().overwrites_an_input() ? std::min(std::exchange(last_calls_, calls), copies_) : 0;
    for (int64_t back = 1; back <= used; ++back) bench_.restore_c((next_ + copies_ - back) % copies_);
    if (!sweeper_ || next_ + calls <= copies_) return;
    backend_.fill(sweeper_.get(), 0, sweep_bytes());
    next_ = 0;
  }

  int64_t copies() const { return copies_; }
  int64_t next() { return next_++ % copies_; }

 private:
  int64_t sweep_bytes() const { return 2 * backend_.cache_bytes(); }

  Bench& bench_;
  Backend& backend_;
  int64_t copies_ = 1, next_ = 0, last_calls_ = 0;
  Memory sweeper_;
};

struct Runner {
  size_t index;
  int64_t calls = 1;
  Work replay{};
  double least_straggling = std::numeric_limits<double>::infinity();
};

class Race {
 public:
  Race(Bench& bench, std::span<const Contender> contenders, std::vector<Finding>& findings, Mode mode)
      : bench_(bench), contenders_(contenders), findings_(findings), mode_(mode), rotation_(bench, mode) {}

  // The first sample warms up, and tells how many calls the others need.
  void prepare(Runner& runner) {
    const double seconds = sample(runner);
    runner.calls = static_cast<int64_t>(std::clamp<double>(kSampleSeconds / seconds, 1, kMostCallsPerSample));
    if (mode_ != Mode::kGraph) return;
    attempt(runner, [&] { runner.replay = bench_.backend().capture([&] { queue_calls(runner, runner.calls); }); });
    sample(runner);
  }

  double sample(Runner& runner) {
    Interval interval{kSampleSeconds};
    attempt(runner, [&] {
      // A short kernel would otherwise pay for fetching its code, which the contender before it has displaced.
      const int64_t lead_in = runner.calls > 1 ? 1 : 0;
      rotation_.prepare(runner.calls + lead_in);
      if (const Sampler& sampler = contenders_[runner.index].sampler;
          sampler && mode_ != Mode::kGraph && findings_[runner.index].outcome.variant != nullptr) {
        interval =
            sampler({[&] { queue_calls(runner, 1); }, runner.calls, bench_.workload().batch, rotation_.copies()});
        return;
      }
      interval = bench_.backend().time([&] { queue_calls(runner, lead_in); },
                                       [&] { runner.replay ? runner.replay() : queue_calls(runner, runner.calls); });
    });
    runner.least_straggling = std::min(runner.least_straggling, interval.straggling_seconds);
    constexpr double kClockStep = 1e-9;
    return std::max(interval.seconds, kClockStep) / runner.calls;
  }

 private:
  void queue_calls(const Runner& runner, int64_t count) {
    for (int64_t i = 0; i < count; ++i) bench_.call(contenders_[runner.index], rotation_.next());
  }

  void attempt(const Runner& runner, const Work& work) {
    Finding& finding = findings_[runner.index];
    if (!finding.ok()) return;
    if (const auto error = bench_.attempt(contenders_[runner.index], work)) finding.set(*error);
  }

  Bench& bench_;
  std::span<const Contender> contenders_;
  std::vector<Finding>& findings_;
  Mode mode_;
  Rotation rotation_;
};

bool is_tight(const Timing& timing, const std::vector<Runner>& runners, double precision) {
  return std::all_of(runners.begin(), runners.end(), [&](const Runner& runner) {
    return median_of(timing.seconds[runner.index]).relative_width() <= precision;
  });
}

void note_clocks(const ClockReading& reading, Timing& timing) {
  if (timing.lowest_megahertz == 0 || reading.megahertz < timing.lowest_megahertz) {
    timing.lowest_megahertz = reading.megahertz;
  }
  if (reading.throttling.empty()) return;
  ++timing.throttled_rounds;
  timing.throttling = reading.throttling;
}

}  // namespace

Timing time_interleaved(Bench& bench, Clocks& clocks, std::span<const Contender> contenders,
                        std::vector<Finding>& findings, const TimingOptions& options) {
  Timing timing;
  timing.seconds.resize(contenders.size());
  timing.calls_per_sample.resize(contenders.size());
  std::vector<Runner> runners;
  for (size_t i = 0; i < contenders.size(); ++i) {
    if (findings[i].ok()) runners.push_back({i});
  }
  if (runners.empty()) return timing;

  Race race(bench, contenders, findings, options.mode);
  for (Runner& runner : runners) race.prepare(runner);
  const std::chrono::duration<double> budget(options.seconds.value_or(kUsualSeconds) * runners.size());
  const auto deadline = std::chrono::steady_clock::now() + budget;
  const verify::Random random(bench.workload().seed);
  for (int64_t round = 1, next_look = kRoundsBeforeStopping;; ++round) {
    // A new order each round, so that none always follows the same rival.
    for (size_t i = runners.size() - 1; i > 0; --i) std::swap(runners[i], runners[random.fork(round).below(i, i + 1)]);
    for (Runner& runner : runners) timing.seconds[runner.index].push_back(race.sample(runner));
    note_clocks(clocks.read(), timing);
    if (round < options.least_samples) continue;
    if (round >= kMostRounds || std::chrono::steady_clock::now() >= deadline) break;
    if (round < next_look) continue;
    if (is_tight(timing, runners, options.precision)) break;
    next_look = round + round / 4;
  }

  for (const Runner& runner : runners) {
    constexpr double kIdleWaitSeconds = 100e-6, kQuickestLaunchSeconds = 0.2e-6;
    Finding& finding = findings[runner.index];
    const bool straggles = runner.least_straggling > kIdleWaitSeconds;
    const bool is_idle = median_of(timing.seconds[runner.index]).value < kQuickestLaunchSeconds;
    if (finding.ok() && (straggles || is_idle) && can_leave_its_stream(bench, finding)) {
      finding.set(Status::kWrong,
                  straggles ? "works on another stream: the device is still busy when the call's stream is done"
                            : "works on another stream: the call's stream has nothing to do");
    }
    timing.calls_per_sample[runner.index] = runner.calls;
    if (!finding.ok()) timing.seconds[runner.index].clear();
  }
  return timing;
}

double peak_flops(const gemmdock_device& device, uint32_t accuracy_class) {
  const double passes = verify::accuracy_of(accuracy_class).tensor_passes;
  return std::max(device.fp32_flops, passes > 0 ? device.fp16_tensor_flops / passes : 0);
}

double floor_seconds(const verify::Workload& workload, const gemmdock_device& device, uint32_t accuracy_class) {
  const double launch_seconds = device.backend == GEMMDOCK_BACKEND_CUDA ? kLaunchSeconds : 0;
  return std::max({workload.flops() / peak_flops(device, accuracy_class),
                   workload.bytes() / device.memory_bytes_per_second, launch_seconds});
}

}  // namespace gemmdock::bench
