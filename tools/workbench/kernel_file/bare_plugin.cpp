#include "tools/workbench/kernel_file/bare_plugin.hpp"

#include <algorithm>
#include <cctype>
#include <gemmdock/plugin.hpp>
#include <limits>

#include "core/support/error.hpp"
#include "core/support/files.hpp"
#include "core/support/parallel.hpp"
#include "tools/workbench/kernel_file/compiler.hpp"
#include "tools/workbench/kernel_file/ptx.hpp"

namespace gemmdock::kernel_file {
namespace {

using plugin::ceil_div;

constexpr uint64_t kMostSourceBytes = 16 << 20;
constexpr int64_t kMostLaunches = 64, kMostGridRows = 65535, kMostThreads = 1024, kMostBlockDepth = 64;

// Everything that a descriptor points to.
struct Kernel {
  Launch launch;
  Compiled code;
  std::string plugin_name, version, variant_name;
  std::vector<gemmdock_image> images;
  std::array<gemmdock_variant, 1> variants{};
};

// The column-major C = A B that plugins are given is the row-major C = B A, with m and n swapped.
std::array<int64_t, 2> grid_of(const Launch& launch, const gemmdock_problem& problem) {
  const int64_t rows = ceil_div(problem.n, launch.tile[0]);
  const int64_t columns = ceil_div(problem.m, launch.tile[1]);
  if (launch.grid == Grid::kFlat) return {rows * columns, 1};
  return launch.grid == Grid::kColumnsRows ? std::array{columns, rows} : std::array{rows, columns};
}

const char* objection(const Launch& launch, const gemmdock_problem& p) {
  if (p.transpose_a != 0 || p.transpose_b != 0) return "a bare kernel takes no transposes";
  if (p.batch > kMostLaunches) return "a bare kernel is launched for each matrix, in batches of at most 64";
  if (std::max({p.lda * p.k, p.ldb * p.n, p.ldc * p.n}) > std::numeric_limits<int32_t>::max()) {
    return "a bare kernel indexes with int, which these matrices overflow";
  }
  if (p.n % launch.multiple[0] != 0 || p.m % launch.multiple[1] != 0 || p.k % launch.multiple[2] != 0) {
    return "the sizes are not the multiples that it requires";
  }
  const int64_t steps = p.lda | p.ldb | p.ldc | p.stride_a | p.stride_b | p.stride_c;
  if (std::min({p.alignment_a, p.alignment_b, p.alignment_c}) < launch.alignment ||
      steps % (launch.alignment / 4) != 0) {
    return "the matrices or their rows lack the alignment that it requires";
  }
  if ((!launch.takes(Argument::kLda) && p.ldb != p.k) || (!launch.takes(Argument::kLdb) && p.lda != p.m) ||
      (!launch.takes(Argument::kLdc) && p.ldc != p.m)) {
    return "it takes no leading dimension, so rows must have no padding";
  }
  if (!launch.takes(Argument::kBeta) && p.beta_is_zero == 0) return "it takes no beta";
  return grid_of(launch, p)[1] > kMostGridRows ? "its grid would pass 65535 blocks in y" : nullptr;
}

struct BarePolicy {
  static plugin::Answer query(const gemmdock_problem& problem, const gemmdock_device& device,
                              const gemmdock_variant& variant) {
    const char* reason = objection(plugin::data_of<Kernel>(variant).launch, problem);
    return reason != nullptr ? plugin::decline(reason) : plugin::accept(plugin::flops(problem) / device.fp32_flops);
  }

  // The helper's recorder takes arguments of fixed types, so record_launches() replaces this.
  static void record(const plugin::Call& /*call*/, plugin::Recorder& /*recorder*/) {}
};

int32_t record_launches(const gemmdock_problem* problem, const gemmdock_device* /*device*/,
                        const gemmdock_variant* variant, const gemmdock_operands* operands, void* /*workspace*/,
                        gemmdock_recorder* recorder) {
  const auto& kernel = plugin::data_of<Kernel>(*variant);
  const Launch& launch = kernel.launch;
  const gemmdock_problem& p = *problem;
  const auto narrow = [](auto... values) { return std::array{static_cast<int32_t>(values)...}; };
  const auto sizes = narrow(p.n, p.m, p.k, p.ldb, p.lda, p.ldc);
  const std::array scalars{operands->alpha, operands->beta};
  std::array<const float*, 3> matrices{};

  std::array<gemmdock_argument, kArgumentNames.size()> arguments{};
  for (size_t i = 0; i < launch.arguments.size(); ++i) {
    const auto index = static_cast<size_t>(launch.arguments[i]);
    if (index < matrices.size()) {
      arguments[i] = {&matrices[index], sizeof(float*)};
    } else if (const size_t size_index = index - matrices.size(); size_index < sizes.size()) {
      arguments[i] = {&sizes[size_index], sizeof(int32_t)};
    } else {
      arguments[i] = {&scalars[size_index - sizes.size()], sizeof(float)};
    }
  }
  gemmdock_launch step{};
  step.size = sizeof(step);
  step.kernel = kernel.code.symbol.c_str();
  const std::array<int64_t, 2> grid = grid_of(launch, p);
  for (size_t axis = 0; axis < launch.block.size(); ++axis) {
    step.grid[axis] = axis < grid.size() ? static_cast<uint32_t>(grid[axis]) : 1;
    step.block[axis] = static_cast<uint32_t>(launch.block[axis]);
  }
  step.shared_bytes = static_cast<uint32_t>(launch.shared_bytes);
  step.arguments = arguments.data();
  step.argument_count = launch.arguments.size();
  for (int64_t item = 0; item < p.batch; ++item) {
    matrices = {operands->b + item * p.stride_b, operands->a + item * p.stride_a, operands->c + item * p.stride_c};
    recorder->launch(recorder, &step);
  }
  return 0;
}

void check_launch(const Launch& launch, const gemmdock_device& device, const std::string& file) {
  const auto [x, y, z] = launch.block;
  if (x * y > kMostThreads || x * y * z > kMostThreads || z > kMostBlockDepth) {
    core::fail(GEMMDOCK_PLUGIN_ERROR,
               "{}: impossible launch: a block of {}x{}x{} passes the limit of {} threads, {} in z", file, x, y, z,
               kMostThreads, kMostBlockDepth);
  }
  if (device.backend == GEMMDOCK_BACKEND_CUDA && launch.shared_bytes > device.shared_bytes_per_block) {
    core::fail(GEMMDOCK_PLUGIN_ERROR, "{}: impossible launch: {} bytes of shared memory pass this GPU's limit of {}",
               file, launch.shared_bytes, device.shared_bytes_per_block);
  }
}

std::string identifier_from(std::string name) {
  constexpr size_t kLongest = 100;
  std::replace_if(
      name.begin(), name.end(), [](unsigned char letter) { return std::isalnum(letter) == 0; }, '_');
  return name.empty() || name == "auto" ? "kernel" : name.substr(0, kLongest);
}

std::shared_ptr<Kernel> build(const std::string& source, const std::filesystem::path& file, const Launch& launch,
                              const gemmdock_device& device) {
  constexpr uint32_t kPortableCapability = 80;
  check_launch(launch, device, file);
  auto kernel = std::make_shared<Kernel>();
  kernel->launch = launch;
  Compiled& code = kernel->code;
  if (file.extension() == ".cu") {
    code =
        compile(source, file, launch, device.compute_capability != 0 ? device.compute_capability : kPortableCapability);
  } else {
    code.ptx = source;
  }
  const PtxSummary summary = summarize_ptx(code.ptx);
  if (summary.compute_capability == 0)
    core::fail(GEMMDOCK_PLUGIN_ERROR, "{}: not PTX: it has no .target", file.string());
  code.symbol = find_entry(summary, code.symbol.empty() ? launch.kernel : code.symbol, launch, file).symbol;

  const auto add_image = [&](uint32_t kind, const std::string& bytes) {
    if (bytes.empty()) return;
    kernel->images.push_back({sizeof(gemmdock_image), kind, summary.compute_capability, summary.exact_target ? 1U : 0U,
                              bytes.c_str(), bytes.size()});
  };
  add_image(GEMMDOCK_IMAGE_PTX, code.ptx);
  add_image(GEMMDOCK_IMAGE_CUBIN, code.cubin);
  kernel->plugin_name = identifier_from(file.stem());
  kernel->variant_name = identifier_from(launch.variant_name());
  kernel->version = fmt::format("{:016x}", std::hash<std::string>{}(code.ptx));
  const uint32_t flags = launch.repeatable ? uint32_t{GEMMDOCK_VARIANT_REPEATABLE} : 0;
  kernel->variants = {
      plugin::variant(kernel->variant_name.c_str(), launch.accuracy_classes, {.data = kernel.get(), .flags = flags})};
  return kernel;
}

std::vector<Launch> chosen_launches(const std::string& source, const BareChoice& choice, const std::string& settings) {
  std::vector<Line> lines = find_launch_lines(source, choice.file);
  lines.push_back({settings, "the config's launch line for " + choice.file.string()});
  std::vector<Launch> launches = parse_launches(lines, choice.file);
  if (choice.variant.empty()) return launches;
  std::vector<std::string> names;
  for (const Launch& launch : launches) {
    if (names.emplace_back(identifier_from(launch.variant_name())) == choice.variant) return {launch};
  }
  throw core::Error(GEMMDOCK_INVALID_ARGUMENT, core::unknown_name("variant", choice.variant, names));
}

}  // namespace

std::optional<BareChoice> as_bare_choice(std::string_view choice) {
  const auto is_bare = [](std::string_view path) { return path.ends_with(".cu") || path.ends_with(".ptx"); };
  if (is_bare(choice)) return BareChoice{choice, ""};
  const size_t slash = choice.rfind('/');
  if (slash == std::string_view::npos || !is_bare(choice.substr(0, slash))) return std::nullopt;
  return BareChoice{choice.substr(0, slash), choice.ends_with("/*") ? "" : std::string(choice.substr(slash + 1))};
}

Loaded load(core::Registry& registry, const BareChoice& choice, const std::string& settings,
            const gemmdock_device& device) {
  std::string source = core::read_file(choice.file, kMostSourceBytes);
  if (source.starts_with("\xef\xbb\xbf")) source.erase(0, 3);
  if (source.find('\0') < source.find_last_not_of('\0')) {
    core::fail(GEMMDOCK_INVALID_CONFIG, "{}: not text; save it as UTF-8", choice.file.string());
  }
  const std::vector<Launch> launches = chosen_launches(source, choice, settings);
  std::vector<std::shared_ptr<Kernel>> kernels(launches.size());
  std::vector<std::string> failures(launches.size());
  core::parallel_for(static_cast<int64_t>(launches.size()), [&](int64_t i) {
    try {
      kernels[i] = build(source, choice.file, launches[i], device);
    } catch (const core::Error& error) {
      if (error.status() != GEMMDOCK_PLUGIN_ERROR) throw;
      failures[i] = error.what();
    }
  });

  Loaded loaded{{}, launches.size() > 1, {}};
  for (size_t i = 0; i < launches.size(); ++i) {
    if (!kernels[i]) {
      loaded.notes.push_back(fmt::format("left out {}: {}", launches[i].variant_name(), failures[i]));
      continue;
    }
    const Kernel& kernel = *kernels[i];
    gemmdock_plugin descriptor = plugin::describe<BarePolicy>(kernel.plugin_name.c_str(), kernel.version.c_str(),
                                                              GEMMDOCK_BACKEND_CUDA, kernel.variants, kernel.images);
    descriptor.record = record_launches;
    if (loaded.variants.empty() && !kernel.code.warnings.empty()) loaded.notes.push_back(kernel.code.warnings);
    loaded.variants.push_back(
        {&registry.add(descriptor, choice.file, kernels[i]).variants.front(), kernel.launch.takes(Argument::kAlpha)});
  }
  if (loaded.variants.empty()) throw core::Error(GEMMDOCK_PLUGIN_ERROR, failures.front());
  return loaded;
}

}  // namespace gemmdock::kernel_file
