#include "tools/cli/summary.hpp"

#include <fcntl.h>
#include <sys/mman.h>

#include <algorithm>
#include <cmath>
#include <cstring>
#include <map>
#include <optional>

#include "core/execute/gpu_traits.hpp"
#include "core/select/candidates.hpp"
#include "core/support/descriptor.hpp"
#include "core/support/error.hpp"
#include "tools/cli/terminal.hpp"
#include "tools/workbench/problems/workload.hpp"

namespace gemmdock::cli {
namespace {

using dropin::SummaryRow;
using dropin::SummaryTable;

constexpr size_t kMostShapes = 10;

template <size_t kSize>
std::string text_in(const std::array<char, kSize>& letters) {
  return {letters.data(), strnlen(letters.data(), kSize)};
}

// A row as it was when the program ended.
struct Line {
  std::optional<verify::Workload> shape;
  std::string served_by, reason;
  bool is_for_cublas = false;
  uint64_t calls = 0;
  double flops = 0, estimated_seconds = 0;
  std::optional<double> seconds;  // Of one call: the median of the samples.
  double recomputed_share = 0;

  bool is_served() const { return reason.empty(); }
};

Line line_of(const SummaryRow& row) {
  Line line{{},        text_in(row.served_by), text_in(row.reason),   row.is_for_cublas,
            row.calls, row.shapeless_flops,    row.estimated_seconds, {}};
  if (row.is_shapeless) return line;
  const core::ProblemKey& p = row.problem;
  line.shape = verify::workload_of(p);
  line.flops = core::flops_of(p) * line.calls;
  const uint64_t samples = row.samples;
  std::vector<float> seconds(row.latest_seconds.begin(),
                             row.latest_seconds.begin() + std::min<size_t>(samples, row.latest_seconds.size()));
  if (seconds.empty()) return line;
  std::ranges::sort(seconds);
  line.seconds = seconds[(seconds.size() - 1) / 2];
  line.recomputed_share = std::min(1.0, row.sampled_recomputed_elements / (1.0 * samples * p.m * p.n * p.batch));
  return line;
}

// The heaviest first.
std::vector<Line> lines_of(const SummaryTable& table) {
  std::vector<Line> lines;
  const auto add = [&](const SummaryRow& row) {
    if (row.is_filled && row.calls > 0) lines.push_back(line_of(row));
  };
  std::ranges::for_each(table.rows, add);
  std::ranges::for_each(table.shapeless_rows, add);
  std::ranges::sort(lines, std::greater(), &Line::flops);
  return lines;
}

std::string format_flops(double flops) {
  constexpr std::array kUnits{"FLOP", "kFLOP", "MFLOP", "GFLOP", "TFLOP", "PFLOP", "EFLOP"};
  size_t unit = 0;
  for (; flops >= 999.5 && unit + 1 < kUnits.size(); ++unit) flops /= 1000;
  return fmt::format("{:.3g} {}", flops, kUnits[unit]);
}

struct Total {
  uint64_t calls = 0;
  double flops = 0;

  void add(const Line& line) {
    calls += line.calls;
    flops += line.flops;
  }
};

// "served", "forwarded", and the latter again for each reason.
struct Totals {
  explicit Totals(const std::vector<Line>& lines) {
    for (const Line& line : lines) {
      (line.is_served() ? served : forwarded).add(line);
      if (!line.is_served()) by_reason[line.reason].add(line);
    }
  }

  double share_of(const Total& part) const { return part.flops / (served.flops + forwarded.flops); }

  Total served, forwarded;
  std::map<std::string, Total> by_reason;
};

std::string totals_text(const Totals& totals) {
  std::vector<std::vector<std::string>> rows;
  const auto add = [&](const std::string& name, const Total& total) {
    rows.push_back({name, std::to_string(total.calls), format_flops(total.flops),
                    fmt::format("{:.1f}%", 100 * totals.share_of(total))});
  };
  add("served", totals.served);
  add("forwarded", totals.forwarded);
  for (const auto& [reason, total] : totals.by_reason) add("  " + reason, total);
  return Table::whole({{"products"}, {"calls", 0, true}, {"arithmetic", 0, true}, {"share", 0, true}}, rows);
}

std::string shapes_text(const std::vector<Line>& lines) {
  std::vector<std::vector<std::string>> rows;
  for (const Line& line : lines) {
    if (rows.size() == kMostShapes) break;
    rows.push_back({line.shape ? to_string(*line.shape) : "other shapes", std::to_string(line.calls),
                    format_flops(line.flops), line.seconds ? format_seconds(*line.seconds) : "-",
                    line.seconds ? format_seconds(*line.seconds * line.calls) : "-",
                    line.is_served() ? line.served_by : fmt::format("{} ({})", line.served_by, line.reason)});
  }
  return Table::whole({{"heaviest shapes"},
                       {"calls", 0, true},
                       {"arithmetic", 0, true},
                       {"GPU time each", 0, true},
                       {"in all", 0, true},
                       {"served by"}},
                      rows);
}

double seconds_saved(const SummaryTable& table, const std::vector<Line>& served) {
  const gemmdock_device device = core::gpu_traits(text_in(table.gpu_name), [&](cuda::DeviceAttribute attribute) {
    return table.gpu_attributes.at(static_cast<size_t>(attribute));
  });
  core::Registry registry;
  const core::Variant& cublas = *registry.resolve((core::builtin_plugin_folder() / "cublas.so/fp32").string()).front();
  double saved = 0;
  for (const Line& line : served) {
    const core::Candidate theirs = core::query(cublas, problem_of(*line.shape), device);
    if (theirs.accepts()) saved += line.calls * (theirs.seconds - line.seconds.value_or(line.estimated_seconds));
  }
  return saved;
}

std::string gains_text(const SummaryTable& table, std::vector<Line> lines) {
  std::erase_if(lines, [](const Line& line) { return !line.is_served() || !line.is_for_cublas || !line.shape; });
  if (lines.empty()) return {};
  std::string text = "\n";
  try {
    const double saved = seconds_saved(table, lines);
    text += fmt::format("GPU time {} (an estimate, against a model of cuBLAS): {}\n", saved < 0 ? "lost" : "saved",
                        format_seconds(std::fabs(saved)));
  } catch (const core::Error& error) {
    text += fmt::format("No estimate of the time saved: {}\n", printable(error.what()));
  }
  Total sampled;
  double recomputed_flops = 0;
  for (const Line& line : lines) {
    if (line.seconds) sampled.add(line);
    recomputed_flops += line.recomputed_share * line.flops;
  }
  text += fmt::format("Recomputed by the range guard: {}\n",
                      sampled.calls > 0
                          ? fmt::format("{:.3g}%, by the sampled calls", 100 * recomputed_flops / sampled.flops)
                          : "unknown, since no call was sampled");
  return text + fmt::format("Peak workspace of a call: {}\n", core::format_bytes(table.peak_workspace_bytes));
}

// For the reason that kept most of the arithmetic from us, if one did.
std::string advice_text(const Totals& totals) {
  constexpr std::pair<std::string_view, const char*> kAdvice[] = {
      {dropin::kTf32Asked,
       "The program asks for TF32, which is faster and less accurate than FP32, and which gemmdock leaves to cuBLAS. "
       "For "
       "FP32, set NVIDIA_TF32_OVERRIDE=0."},
      {dropin::kNotFp32, "The program multiplies another element type, and gemmdock serves only FP32."},
      {dropin::kNoGain,
       "cuBLAS is expected to be as fast on these shapes. `gemmdock explain --shape SHAPE` shows why."},
      {dropin::kNoKernel, "Run `gemmdock doctor` to see why no kernel can load."}};
  std::string text = totals.served.calls == 0 ? "\ngemmdock served no call.\n" : "";
  for (const auto& [reason, advice] : kAdvice) {
    const auto found = totals.by_reason.find(std::string(reason));
    if (found != totals.by_reason.end() && totals.share_of(found->second) > 0.5)
      text += fmt::format("{}{}\n", text.empty() ? "\n" : "", advice);
  }
  return text;
}

}  // namespace

SummaryFile::SummaryFile()
    : path_(std::filesystem::absolute(core::environment("TMPDIR").value_or("/tmp")) / "gemmdock-summary-XXXXXX") {
  const core::Descriptor file(mkostemp(path_.data(), O_CLOEXEC));
  // Allocated now, since a full disk would later end the program with SIGBUS.
  if (file.is_open()) errno = posix_fallocate(file.get(), 0, sizeof(SummaryTable));
  void* memory =
      errno == 0 ? mmap(nullptr, sizeof(SummaryTable), PROT_READ | PROT_WRITE, MAP_SHARED, file.get(), 0) : MAP_FAILED;
  if (memory == MAP_FAILED) {
    const std::string cause = core::errno_text();
    if (file.is_open()) unlink(path_.c_str());
    core::fail(GEMMDOCK_SYSTEM_ERROR, "cannot make {} for the summary: {}; see TMPDIR", path_, cause);
  }
  table_ = static_cast<SummaryTable*>(memory);
  table_->magic = SummaryTable::kMagic;
}

SummaryFile::~SummaryFile() {
  munmap(table_, sizeof(SummaryTable));
  unlink(path_.c_str());
}

std::string summary_text(const SummaryTable& table) {
  const std::vector<Line> lines = lines_of(table);
  if (lines.empty()) {
    return "\ngemmdock summary: no product reached gemmdock. The likely causes:\n"
           "  - The program multiplies another element type, such as FP64, FP16 or BF16.\n"
           "  - It links cuBLAS or BLAS statically: `ldd PROGRAM` then lists neither.\n"
           "  - Its products run in kernels of its own, as for TF32 under torch.compile or XLA.\n"
           "  - It starts its workers without LD_PRELOAD, as ssh and sudo do.\n";
  }
  const Totals totals(lines);
  return fmt::format("\ngemmdock summary\n{}\n{}{}{}", totals_text(totals), shapes_text(lines),
                     gains_text(table, lines), advice_text(totals));
}

}  // namespace gemmdock::cli
