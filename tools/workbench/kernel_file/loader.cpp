#include "tools/workbench/kernel_file/loader.hpp"

#include <algorithm>
#include <cctype>
#include <map>

#include "core/support/error.hpp"
#include "core/support/files.hpp"
#include "core/support/parallel.hpp"
#include "tools/workbench/kernel_file/kernel.hpp"
#include "tools/workbench/kernel_file/signature.hpp"

namespace gemmdock::kernel_file {
namespace {

SourceFile read_source(const std::filesystem::path& path) {
  constexpr uint64_t kMostSourceBytes = 16 << 20;
  SourceFile file{path, core::read_file(path, kMostSourceBytes), {}};
  if (file.text.starts_with("\xef\xbb\xbf")) file.text.erase(0, 3);
  if (file.text.find('\0') < file.text.find_last_not_of('\0')) {
    core::fail(GEMMDOCK_INVALID_CONFIG, "{}: not text; save it as UTF-8", path.string());
  }
  if (path.extension() != ".ptx" && path.extension() != ".py") file.functions = find_functions(file.text);
  return file;
}

std::string identifier_from(std::string name) {
  constexpr size_t kLongest = 100;
  std::replace_if(
      name.begin(), name.end(), [](unsigned char letter) { return std::isalnum(letter) == 0; }, '_');
  return name.empty() || name == "auto" ? "kernel" : name.substr(0, kLongest);
}

std::vector<Launch> chosen_launches(const SourceFile& file, const FileChoice& choice,
                                    const std::vector<Line>& settings) {
  std::vector<Line> lines = find_launch_lines(file.text, file.path, file.path.extension() == ".py" ? "#" : "//");
  lines.insert(lines.end(), settings.begin(), settings.end());
  std::vector<Launch> launches = parse_launches(lines);
  if (choice.variant.empty()) return launches;
  std::vector<std::string> names;
  for (const Launch& launch : launches) {
    if (names.emplace_back(identifier_from(launch.variant_name())) == choice.variant) return {launch};
  }
  throw core::Error(GEMMDOCK_INVALID_ARGUMENT, core::unknown_name("variant", choice.variant, names));
}

void build_code(const SourceFile& file, const FileChoice& choice, const gemmdock_device& device, double timeout_seconds,
                Kernel& kernel) {
  const Launch& launch = kernel.launch;
  if (!launch.broken_constraint.empty()) {
    core::fail(GEMMDOCK_PLUGIN_ERROR, "{}: {} does not hold", file.path.string(), launch.broken_constraint);
  }
  if (file.path.extension() == ".py") return build_python_function(file, device, timeout_seconds, kernel);
  const bool is_bare = !choice.is_for_cpu() && launch.entry.empty() && (launch.has_block || !launch.kernel.empty());
  if (const Function* function = is_bare ? nullptr : choose_host_function(file.functions, launch, file.path)) {
    return build_host_function(file, *function, device, kernel);
  }
  if (choice.is_for_cpu()) {
    core::fail(GEMMDOCK_PLUGIN_ERROR, "{}: no function takes three matrices; name one with --settings \"entry=NAME\"",
               file.path.string());
  }
  build_bare_kernel(file, device, kernel);
}

bench::Contender add_to_registry(core::Registry& registry, const std::filesystem::path& file,
                                 const std::shared_ptr<Kernel>& kernel) {
  const Launch& launch = kernel->launch;
  kernel->plugin_name = identifier_from(file.stem());
  kernel->variant_name = identifier_from(launch.variant_name());
  const uint32_t flags = launch.repeatable ? uint32_t{GEMMDOCK_VARIANT_REPEATABLE} : 0;
  kernel->variants = {
      plugin::variant(kernel->variant_name.c_str(), launch.accuracy_classes, {.data = kernel.get(), .flags = flags})};
  gemmdock_plugin& descriptor = kernel->descriptor;
  descriptor.name = kernel->plugin_name.c_str();
  descriptor.version = kernel->version.c_str();
  descriptor.variants = kernel->variants.data();
  descriptor.variant_count = 1;
  return {.name = "",
          .variant = &registry.add(descriptor, file, kernel).variants.front(),
          .lacks_alpha = !launch.takes(Argument::kAlpha),
          .reading_c = launch.reads_c ? bench::ReadingC::kDeclared : bench::ReadingC::kNoted,
          .sampler = kernel->sampler};
}

// Of a compiler's messages, the first error.
std::string gist_of(const std::string& failure, const std::string& file) {
  const size_t error = failure.find("error:");
  const size_t first = error != std::string::npos ? error : (failure.starts_with(file + ": ") ? file.size() + 2 : 0);
  return failure.substr(first, failure.find('\n', first) - first);
}

// One line, however many there are.
std::string describe_left_out(const std::vector<Launch>& launches, const std::vector<std::string>& failures,
                              const std::string& file) {
  constexpr size_t kMostShown = 3;
  std::map<std::string, std::vector<std::string>> names_by_cause;
  size_t count = 0;
  for (size_t i = 0; i < launches.size(); ++i) {
    if (failures[i].empty()) continue;
    names_by_cause[gist_of(failures[i], file)].push_back(launches[i].variant_name());
    ++count;
  }
  std::vector<std::string> parts;
  for (const auto& [cause, names] : names_by_cause) {
    const std::string more = names.size() > 1 ? fmt::format(" and {} more", names.size() - 1) : "";
    parts.push_back(parts.size() < kMostShown ? fmt::format("{}{} ({})", names.front(), more, cause) : "and others");
    if (parts.size() > kMostShown) break;
  }
  return fmt::format("{}: left out {} of {} combinations: {}", file, count, launches.size(), core::join(parts, "; "));
}

}  // namespace

std::optional<FileChoice> as_file_choice(std::string_view choice) {
  const auto is_kernel_file = [](std::string_view path) {
    constexpr std::array kEndings{".cu", ".cuh", ".ptx", ".c", ".cpp", ".py"};
    return std::ranges::any_of(kEndings, [&](const char* ending) { return path.ends_with(ending); });
  };
  if (is_kernel_file(choice)) return FileChoice{choice, ""};
  const size_t slash = choice.rfind('/');
  // A folder may be named like a source, with a plugin in it.
  if (slash == std::string_view::npos || !is_kernel_file(choice.substr(0, slash)) || choice.ends_with(".so"))
    return std::nullopt;
  return FileChoice{choice.substr(0, slash), choice.ends_with("/*") ? "" : std::string(choice.substr(slash + 1))};
}

Loaded load(core::Registry& registry, const FileChoice& choice, const std::vector<Line>& settings,
            const gemmdock_device& device, double timeout_seconds) {
  const SourceFile file = read_source(choice.file);
  const std::vector<Launch> launches = chosen_launches(file, choice, settings);
  std::vector<std::shared_ptr<Kernel>> kernels(launches.size());
  std::vector<std::string> failures(launches.size());
  core::parallel_for(static_cast<int64_t>(launches.size()), [&](int64_t i) {
    try {
      kernels[i] = std::make_shared<Kernel>();
      kernels[i]->launch = launches[i];
      build_code(file, choice, device, timeout_seconds, *kernels[i]);
    } catch (const core::Error& error) {
      if (error.status() != GEMMDOCK_PLUGIN_ERROR) throw;
      failures[i] = error.what();
    }
  });

  Loaded loaded;
  for (size_t i = 0; i < launches.size(); ++i) {
    if (!failures[i].empty()) continue;
    if (loaded.contenders.empty()) loaded.notes = kernels[i]->notes;
    bench::Contender& contender = loaded.contenders.emplace_back(add_to_registry(registry, file.path, kernels[i]));
    contender.may_decline = launches.size() > 1;
    if (contender.may_decline) contender.name = file.path.string() + "/" + kernels[i]->variant_name;
  }
  if (loaded.contenders.empty()) {
    const size_t tried = std::ranges::find(launches, "", &Launch::broken_constraint) - launches.begin();
    throw core::Error(GEMMDOCK_PLUGIN_ERROR, failures[tried % failures.size()]);
  }
  if (loaded.contenders.size() < launches.size())
    loaded.notes.push_back(describe_left_out(launches, failures, file.path));
  return loaded;
}

}  // namespace gemmdock::kernel_file
