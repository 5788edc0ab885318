// `gemmdock plugins`, `devices` and `families`.
#include "tools/cli/results.hpp"
#include "tools/cli/session.hpp"
#include "tools/workbench/problems/families.hpp"

namespace gemmdock::cli {
namespace {

Json describe_plugin(const core::Plugin& plugin) {
  std::vector<Json> variants;
  for (const core::Variant& variant : plugin.variants) {
    const char* parameters = variant.traits.parameters;
    variants.push_back({{"name", variant.name},
                        {"accuracy", core::class_names(variant.traits.accuracy_classes)},
                        {"repeatable", variant.is_repeatable()},
                        {"baseline", variant.is_baseline()},
                        {"parameters", parameters != nullptr ? parameters : Json()}});
  }
  return {{"name", plugin.name},
          {"version", plugin.version},
          {"path", plugin.path.string()},
          {"backend", core::backend_name(plugin.descriptor.backend)},
          {"images", core::target_names(plugin)},
          {"variants", variants}};
}

std::string plugin_listing(const Json& document) {
  std::string text;
  for (const Json& plugin : field(document, "plugins")) {
    std::string backend = text_at(plugin, "backend");
    for (const Json& image : field(plugin, "images")) backend += " " + text_of(image);
    text += printable(fmt::format("{} {} ({})  {}", text_at(plugin, "name"), text_at(plugin, "version"), backend,
                                  text_at(plugin, "path"))) +
            "\n";
    const Table table({{"", 1}, {"", 34}, {"", 24}, {"", 1}});
    for (const Json& variant : field(plugin, "variants")) {
      text += table.row({"", text_at(variant, "name"),
                         text_at(variant, "accuracy") + (is_true(variant, "baseline") ? "; baseline" : ""),
                         text_at(variant, "parameters")});
    }
  }
  if (text.empty()) text = "No plugin was found.\n";
  for (const Json& rejected : field(document, "rejected")) {
    text += printable(fmt::format("Rejected {}: {}", text_at(rejected, "path"), text_at(rejected, "reason"))) + "\n";
  }
  return text;
}

}  // namespace

int plugins_command(CLI::App& app, const Words& words) {
  Flags flags;
  flags.add_options(app, 0);
  app.footer(
      "Examples:\n"
      "  gemmdock plugins\n  gemmdock plugins --plugin-folder build --json");
  parse(app, words);

  core::Engine engine(flags.job().settings);
  std::vector<Json> plugins;
  std::vector<Json> rejected;
  for (const core::Plugin* plugin : engine.registry().plugins()) plugins.push_back(describe_plugin(*plugin));
  for (const auto& [path, reason] : engine.registry().rejected()) {
    rejected.push_back({{"path", path.string()}, {"reason", reason}});
  }
  const Json document{{"plugins", plugins}, {"rejected", rejected}};
  print(flags.json() ? io::to_text(document) : plugin_listing(document));
  return kSuccess;
}

int devices_command(CLI::App& app, const Words& words) {
  Flags flags;
  flags.add_options(app, 0);
  app.footer(
      "Examples:\n"
      "  gemmdock devices\n  gemmdock devices --json");
  parse(app, words);

  std::vector<Json> devices;
  std::vector<std::vector<std::string>> lines;
  for (const core::Device& device : core::list_devices(flags.job().settings)) {
    const Json& json = devices.emplace_back(describe(device));
    const gemmdock_device& traits = device.traits;
    lines.push_back(
        {text_at(json, "id"), device.name, core::format_bytes(device.memory_bytes),
         device.is_gpu()
             ? fmt::format("compute capability {}, {} multiprocessors; at peak {:.0f} TFLOP/s in FP32 and {:.2f} TB/s",
                           text_at(json, "compute_capability"), traits.multiprocessors, traits.fp32_flops / 1e12,
                           traits.memory_bytes_per_second / 1e12)
             : fmt::format("{} threads", traits.cpu_threads)});
  }
  const std::string no_gpu = core::why_no_gpu();
  if (flags.json()) {
    print(io::to_text({{"devices", devices}, {"no_gpu_reason", no_gpu.empty() ? Json() : no_gpu}}));
  } else {
    print(Table::whole({{"device"}, {"name"}, {"memory", 0, true}, {"details"}}, lines));
    if (!no_gpu.empty()) print("No GPU: " + no_gpu + "\n");
  }
  return kSuccess;
}

int families_command(CLI::App& app, const Words& words) {
  bool json = false;
  app.add_flag("--json", json, "Print one JSON object");
  app.footer(
      "Examples:\n"
      "  gemmdock families\n  gemmdock run --data softmax,triangular");
  parse(app, words);

  constexpr std::array kKindNames{"ordinary", "hard", "probe", "probe", "probe"};
  Json list;
  std::vector<std::vector<std::string>> lines;
  const auto add = [&](const verify::Family& family, const char* kind) {
    const auto& line =
        lines.emplace_back(std::vector<std::string>{std::string(family.name), kind, std::string(family.description)});
    list.push_back({{"name", line[0]}, {"kind", line[1]}, {"description", line[2]}});
  };
  for (const verify::Family& family : verify::families()) add(family, kKindNames.at(static_cast<size_t>(family.kind)));
  for (const verify::Family& family : verify::routine_families()) add(family, "routine");
  print(json ? io::to_text({{"families", list}}) : Table::whole({{"family"}, {"kind"}, {"data"}}, lines));
  return kSuccess;
}

}  // namespace gemmdock::cli
