#include "tools/workbench/bench/profile.hpp"

#include <algorithm>
#include <map>

#include "core/cuda/driver.hpp"
#include "tools/workbench/bench/process.hpp"
#include "tools/workbench/bench/toolkit.hpp"

namespace gemmdock::bench {
namespace {

using io::Json;
using Record = std::map<std::string, std::string>;  // One kernel's values, by the names of the metrics.

constexpr const char* kDuration = "gpu__time_duration.sum";
constexpr const char* kSectors = "l1tex__t_sectors_pipe_lsu_mem_global_op_ld.sum";
constexpr const char* kRequests = "l1tex__t_requests_pipe_lsu_mem_global_op_ld.sum";
constexpr const char* kConflicts = "l1tex__data_bank_conflicts_pipe_lsu_mem_shared.sum";
constexpr const char* kWavefronts = "l1tex__data_pipe_lsu_wavefronts_mem_shared.sum";
constexpr const char* kCopyConflicts = "l1tex__data_bank_conflicts_pipe_lsu_mem_shared_op_ldgsts.sum";
constexpr const char* kAsyncCopies = "smsp__inst_executed_op_ldgsts.sum";
constexpr const char* kTensorCycles = "sm__pipe_tensor_cycles_active.sum";
constexpr const char* kTensorInstructions = "sm__inst_executed_pipe_tensor.sum";

constexpr std::pair<const char*, const char*> kShares[] = {
    {"sector_use", "smsp__sass_average_data_bytes_per_sector_mem_global_op_ld.pct"},
    {"fp32_pipe", "sm__pipe_fma_cycles_active.avg.pct_of_peak_sustained_elapsed"},
    {"tensor_pipe", "sm__pipe_tensor_cycles_active.avg.pct_of_peak_sustained_elapsed"},
    {"l1_pipe", "l1tex__throughput.avg.pct_of_peak_sustained_elapsed"},
    {"dram", "dram__throughput.avg.pct_of_peak_sustained_elapsed"}};

struct Diagnosis {
  const char* cause;
  const char* level;  // Of the ladder; null if none cures it.
  const char* cure;
};

struct Stall {
  const char* name;  // Nsight Compute's.
  const char* meaning;
  Diagnosis diagnosis;
};

constexpr Diagnosis kGlobalLoads{"too many global loads", "tiled", "reuse tiles from shared memory"};
constexpr Diagnosis kSharedLoads{"too many shared loads", "register_blocked", "reuse each value from registers"};
constexpr Diagnosis kLatency{"waiting for loads", "double_buffered", "load the next tile while multiplying this one"};
constexpr Diagnosis kOverhead{"instructions other than multiply-adds", "async_copy", "copy tiles with no registers"};
constexpr Stall kStalls[] = {{"lg_throttle", "the queue of global loads is full", kGlobalLoads},
                             {"long_scoreboard", "waiting for global memory", kLatency},
                             {"mio_throttle", "the queue of shared loads is full", kSharedLoads},
                             {"short_scoreboard", "waiting for shared memory", kSharedLoads},
                             {"barrier", "waiting at a barrier", kLatency},
                             {"math_pipe_throttle", "waiting for a busy pipe", kOverhead},
                             {"wait", "waiting for an earlier instruction", kOverhead},
                             {"not_selected", "ready, while another warp issues", kOverhead}};

std::string metric_of(const Stall& stall) {
  return fmt::format("smsp__average_warps_issue_stalled_{}_per_issue_active.ratio", stall.name);
}

double value_of(const Record& record, const std::string& metric) {
  const auto found = record.find(metric);
  std::string text = found != record.end() ? found->second : "";
  std::erase(text, ',');
  return core::parse_number(text).value_or(0);
}

// ncu quotes each field. Its first row has the names, and its second the units.
std::vector<Record> read_records(const std::string& output) {
  constexpr std::string_view kSeparator = "\",\"";
  std::vector<std::string> names;
  std::vector<Record> records;
  for (const std::string& line : core::split(output, '\n')) {
    if (!line.starts_with(names.empty() ? "\"ID\"" : "\"") || line.starts_with("\"\"")) continue;
    std::vector<std::string> fields;
    for (size_t at = 1, end = 0; at < line.size(); at = end + kSeparator.size()) {
      end = std::min(line.find(kSeparator, at), line.size() - 1);
      fields.push_back(line.substr(at, end - at));
    }
    if (names.empty()) {
      names = fields;
      continue;
    }
    Record& record = records.emplace_back();
    for (size_t i = 0; i < std::min(names.size(), fields.size()); ++i) record[names[i]] = fields[i];
  }
  return records;
}

// The first of the ladder's ways to feed tensor cores that the kernel lacks, and that its GPU has.
Diagnosis diagnose_tensor_cores(const Record& record, const Stall& stall) {
  constexpr const char* kCause = "the tensor cores wait for operands";
  // An mma.sync keeps Hopper's pipe for 6 cycles, and a wgmma for 16 or more. A counter of wgmma would fail elsewhere.
  constexpr double kWarpgroupCycles = 12;
  const bool is_hopper = value_of(record, "CC") == 9;
  if (is_hopper && value_of(record, kTensorCycles) < kWarpgroupCycles * value_of(record, kTensorInstructions))
    return {kCause, "tma_wgmma", "copy by TMA, and multiply with wgmma"};
  if (is_hopper && std::string_view(stall.name) == "barrier")
    return {kCause, "warp_specialized", "give copying and multiplying to different warps"};
  return {kCause, nullptr, "use larger tiles or more stages"};
}

// A fault in the pattern of accesses comes first, since it causes the stalls.
Diagnosis diagnose(const Record& record, const Json& profile, const Stall& stall, bool uses_shared_memory) {
  constexpr double kManySectors = 6, kHalf = 0.5, kManyConflicts = 0.3, kBusy = 0.7, kSomeUse = 0.05;
  const auto figure = [&](const char* key) { return io::number_at(profile, key); };
  if (figure("tensor_pipe") > kBusy) return {"the tensor cores are busy", nullptr, "little is left to gain"};
  if (figure("fp32_pipe") > kBusy) return {"the FP32 units are busy", "tf32_mma", "only tensor cores are faster"};
  if (figure("dram") > kBusy) return {"the memory is busy", nullptr, "read each element once"};
  if (figure("sectors_per_request") > kManySectors && io::has(profile, "sector_use") && figure("sector_use") < kHalf) {
    return {"uncoalesced global loads", "coalesced", "let neighbouring threads read neighbouring floats"};
  }
  if (figure("bank_conflict_share") > kManyConflicts) {
    return {"bank conflicts in shared memory", "register_blocked", "pad the tile, or let a warp read along its rows"};
  }
  if (figure("tensor_pipe") > kSomeUse) return diagnose_tensor_cores(record, stall);
  if (!uses_shared_memory) return kGlobalLoads;
  if (stall.diagnosis.level == kOverhead.level && value_of(record, kAsyncCopies) > 0)
    return {kOverhead.cause, "warp_tiled", "give each warp a compact tile, and read its next values early"};
  return stall.diagnosis;
}

Json describe(const Record& record) {
  const auto value = [&](const std::string& metric) { return value_of(record, metric); };
  const auto ratio = [&](double part, const char* whole) {
    return value(whole) > 0 ? Json(part / value(whole)) : Json();
  };
  // An asynchronous copy counts conflicts even where its layout has none.
  const double conflicts = value(kConflicts) - value(kCopyConflicts);
  Json profile{{"kernel", record.at("Kernel Name")},
               {"sectors_per_request", ratio(value(kSectors), kRequests)},
               {"bank_conflict_share", ratio(conflicts, kWavefronts)}};
  for (const auto& [key, metric] : kShares) profile[key] = value(metric) / 100;
  // Asynchronous copies are not counted in it.
  if (io::number_at(profile, "sector_use") == 0) profile["sector_use"] = nullptr;
  const Stall& stall = *std::ranges::max_element(kStalls, {}, [&](const Stall& one) { return value(metric_of(one)); });
  // Each block makes a few accesses to the shared memory that the driver reserves.
  const bool uses_shared_memory = value(kWavefronts) > value(kRequests) / 10;
  if (!uses_shared_memory) profile["bank_conflict_share"] = nullptr;
  const Diagnosis diagnosis = diagnose(record, profile, stall, uses_shared_memory);
  profile.update({{"stall", stall.name},
                  {"stall_meaning", stall.meaning},
                  {"cause", diagnosis.cause},
                  {"cure", diagnosis.cure},
                  {"ladder_level", diagnosis.level != nullptr ? Json(diagnosis.level) : Json()}});
  return profile;
}

}  // namespace

void call_for_profiler(Bench& bench, const Contender& contender) {
  const Work call = [&] {
    bench.call(contender);
    bench.backend().wait_for_all_streams();
  };
  call();
  cuda::Function<>(cuda::driver().library, "cuProfilerStart")();
  contender.sampler ? static_cast<void>(contender.sampler({.call = call, .is_profiled = true})) : call();
  cuda::Function<>(cuda::driver().library, "cuProfilerStop")();
}

Json profile_command(const std::vector<std::string>& command) {
  const auto ncu = find_program("ncu");
  if (!ncu) {
    core::fail(
        GEMMDOCK_SYSTEM_ERROR,
        "Nsight Compute is missing: install it from https://developer.nvidia.com/nsight-compute, and put ncu on PATH");
  }
  std::vector<std::string> metrics{kDuration,      kSectors,     kRequests,     kConflicts,         kWavefronts,
                                   kCopyConflicts, kAsyncCopies, kTensorCycles, kTensorInstructions};
  for (const auto& [key, metric] : kShares) metrics.emplace_back(metric);
  for (const Stall& stall : kStalls) metrics.push_back(metric_of(stall));
  std::vector<std::string> words{*ncu,
                                 "--csv",
                                 "--page=raw",
                                 "--print-units=base",
                                 "--print-kernel-base=function",
                                 "--profile-from-start=off",
                                 "--target-processes=all",
                                 "--clock-control=none",
                                 "--launch-count=32",
                                 "--metrics=" + core::join(metrics, ",")};
  words.insert(words.end(), command.begin(), command.end());
  const std::string output = run_program(words).output;
  if (output.find("ERR_NVGPUCTRPERM") != std::string::npos) {
    core::fail(GEMMDOCK_SYSTEM_ERROR,
               "no permission to read the GPU's counters: run as root, or load the driver with "
               "NVreg_RestrictProfilingToAdminUsers=0; see https://developer.nvidia.com/ERR_NVGPUCTRPERM");
  }
  const std::vector<Record> records = read_records(output);
  if (records.empty()) core::fail(GEMMDOCK_SYSTEM_ERROR, "Nsight Compute saw no kernel:\n{}", core::trim(output));
  return describe(*std::ranges::max_element(records, {}, [](const Record& one) { return value_of(one, kDuration); }));
}

}  // namespace gemmdock::bench
