// Launches a __global__ function of a .cu, .cuh or .ptx file as its settings say.
#include <algorithm>

#include "core/support/error.hpp"
#include "tools/workbench/kernel_file/compiler.hpp"
#include "tools/workbench/kernel_file/kernel.hpp"
#include "tools/workbench/kernel_file/product.hpp"
#include "tools/workbench/kernel_file/ptx.hpp"
#include "tools/workbench/kernel_file/signature.hpp"

namespace gemmdock::kernel_file {
namespace {

using plugin::ceil_div;

constexpr int64_t kMostGridRows = 65535, kMostThreads = 1024, kMostBlockDepth = 64;
constexpr size_t kUsualArguments = static_cast<size_t>(Argument::kBeta) + 1;

std::array<int64_t, 2> grid_of(const Launch& launch, const gemmdock_problem& problem) {
  const Sizes sizes = sizes_of(launch, problem);
  const int64_t rows = ceil_div(sizes[0], launch.tile[0]);
  const int64_t columns = ceil_div(sizes[1], launch.tile[1]);
  if (launch.grid == Grid::kFlat) return {rows * columns, 1};
  return launch.grid == Grid::kColumnsRows ? std::array{columns, rows} : std::array{rows, columns};
}

struct BarePolicy {
  static plugin::Answer query(const gemmdock_problem& problem, const gemmdock_device& device,
                              const gemmdock_variant& variant) {
    const Launch& launch = plugin::data_of<Kernel>(variant).launch;
    const char* reason = objection(launch, problem);
    if (reason == nullptr && grid_of(launch, problem)[1] > kMostGridRows)
      reason = "its grid would pass 65535 blocks in y";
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
  const Sizes sizes = sizes_of(launch, p);
  const std::array scalars{operands->alpha, operands->beta};
  std::array<int64_t, std::tuple_size_v<Sizes>> wide_sizes{};
  Matrices matrices{};

  std::array<gemmdock_argument, kArgumentNames.size()> arguments{};
  for (size_t i = 0; i < launch.arguments.size(); ++i) {
    const auto index = static_cast<size_t>(launch.arguments[i]);
    if (index < matrices.size()) {
      arguments[i] = {&matrices[index], sizeof(float*)};
    } else if (const size_t size_index = index - matrices.size(); size_index < sizes.size()) {
      wide_sizes[size_index] = sizes[size_index];
      arguments[i] = std::ranges::count(launch.wide_sizes, launch.arguments[i]) > 0
                         ? gemmdock_argument{&wide_sizes[size_index], sizeof(int64_t)}
                         : gemmdock_argument{&sizes[size_index], sizeof(int32_t)};
    } else {
      arguments[i] = {&scalars[size_index - sizes.size()], sizeof(float)};
    }
  }
  gemmdock_launch step{};
  step.size = sizeof(step);
  step.kernel = kernel.symbol.c_str();
  const std::array<int64_t, 2> grid = grid_of(launch, p);
  for (size_t axis = 0; axis < launch.block.size(); ++axis) {
    step.grid[axis] = axis < grid.size() ? static_cast<uint32_t>(grid[axis]) : 1;
    step.block[axis] = static_cast<uint32_t>(launch.block[axis]);
  }
  step.shared_bytes = static_cast<uint32_t>(launch.shared_bytes);
  step.arguments = arguments.data();
  step.argument_count = launch.arguments.size();
  for (int64_t item = 0; item < p.batch; ++item) {
    matrices = matrices_of(launch, p, *operands, item);
    recorder->launch(recorder, &step);
  }
  return 0;
}

void check_launch(const Launch& launch, const gemmdock_device& device, const std::string& file) {
  if (!launch.has_block) {
    core::fail(GEMMDOCK_PLUGIN_ERROR,
               "{}: no launcher and no block size; add --settings \"block=16,16 tile=16,16\", or a line such as "
               "`// gemmdock: block=16,16 tile=16,16`",
               file);
  }
  if (launch.takes(Argument::kStream)) core::fail(GEMMDOCK_PLUGIN_ERROR, "{}: only a launcher takes a stream", file);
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

// Fills in what the settings leave open and the source tells.
void read_signature(const SourceFile& file, Kernel& kernel) {
  Launch& launch = kernel.launch;
  const Function* function = choose_kernel(file.functions, launch);
  if (launch.arguments.empty() && function != nullptr) {
    if (const auto placed = place_arguments(*function, file.functions)) {
      launch.arguments = *placed;
      kernel.notes.push_back(file.path.string() + ": " + describe_assumption(*function, launch));
    } else if (function->parameters.size() != kUsualArguments) {
      fail_to_place(*function, file.path);
    }
  }
  if (launch.arguments.empty()) {
    for (size_t i = 0; i < kUsualArguments; ++i) launch.arguments.push_back(static_cast<Argument>(i));
  }
  if (function == nullptr) return;
  check_matrix_types(function->name, function->parameters, launch, file.path);
  for (size_t i = 0; i < std::min(function->parameters.size(), launch.arguments.size()); ++i) {
    const Parameter& parameter = function->parameters[i];
    const auto is_its_type = [&](const char* word) { return mentions(parameter.type, word); };
    if (!parameter.is_pointer() && launch.arguments[i] >= Argument::kM && launch.arguments[i] <= Argument::kLdc &&
        std::ranges::any_of(std::array{"size_t", "int64_t", "uint64_t", "long"}, is_its_type)) {
      launch.wide_sizes.push_back(launch.arguments[i]);
    }
  }
  if (!function->template_parameters.empty() && launch.kernel.find('<') == std::string::npos)
    launch.kernel = instance_of(*function, launch, file.path);
}

}  // namespace

void build_bare_kernel(const SourceFile& file, const gemmdock_device& device, Kernel& kernel) {
  const Launch& launch = kernel.launch;
  check_launch(launch, device, file.path);
  read_signature(file, kernel);
  Compiled code{file.text, "", "", ""};
  if (file.path.extension() != ".ptx") {
    Launch defined = launch;
    defined.macros = macros_to_define(file.functions, launch);
    code = compile(without_host_functions(file.text, file.functions), file.path, defined, device.compute_capability);
  }
  const PtxSummary summary = summarize_ptx(code.ptx);
  if (summary.compute_capability == 0)
    core::fail(GEMMDOCK_PLUGIN_ERROR, "{}: not PTX: it has no .target", file.path.string());
  kernel.symbol = find_entry(summary, code.symbol.empty() ? launch.kernel : code.symbol, launch, file.path).symbol;
  if (!code.warnings.empty()) kernel.notes.push_back(code.warnings);

  const auto add_image = [&](uint32_t kind, const std::string& bytes) {
    if (bytes.empty()) return;
    kernel.images.push_back({sizeof(gemmdock_image), kind, summary.compute_capability, summary.exact_target ? 1U : 0U,
                             bytes.c_str(), bytes.size()});
  };
  add_image(GEMMDOCK_IMAGE_PTX, kernel.ptx = code.ptx);
  add_image(GEMMDOCK_IMAGE_CUBIN, kernel.cubin = code.cubin);
  kernel.version = fmt::format("{:016x}", std::hash<std::string>{}(code.ptx));
  kernel.descriptor = plugin::describe<BarePolicy>("", "", GEMMDOCK_BACKEND_CUDA, {}, kernel.images);
  kernel.descriptor.record = record_launches;
}

}  // namespace gemmdock::kernel_file
