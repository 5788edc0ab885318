// `gemmdock plugins`, `devices` and `families`.
#include "tools/cli/results.hpp"
#include "tools/cli/session.hpp"
#include "tools/workbench/problems/families.hpp"

namespace gemmdock::cli {
namespace {

using io::Json;

Json describe_plugin(const core::Plugin& plugin) {
  std::vector<Json> images;
  images.reserve(plugin.images.size());
  for (const gemmdock_image& image : plugin.images) images.emplace_back(core::target_name(image));
  std::vector<Json> variants;
  for (const core::Variant& variant : plugin.variants) {
    Json& json = variants.emplace_back();
    json.set("name", variant.name).set("accuracy", core::class_names(variant.traits.accuracy_classes));
    json.set("repeatable", variant.is_repeatable()).set("baseline", variant.is_baseline());
    json.set("parameters", variant.traits.parameters);
  }
  Json json;
  json.set("name", plugin.name).set("version", plugin.version).set("path", plugin.path.string());
  return json.set("backend", core::backend_name(plugin.descriptor.backend))
      .set("images", images)
      .set("variants", variants);
}

std::string plugin_listing(const Json& document) {
  std::string text;
  for (const Json& plugin : document["plugins"].items()) {
    std::string backend = plugin["backend"].text();
    for (const Json& image : plugin["images"].items()) backend += " " + image.text();
    text += printable(fmt::format("{} {} ({})  {}", plugin["name"].text(), plugin["version"].text(), backend,
                                  plugin["path"].text())) +
            "\n";
    const Table table({{"", 1}, {"", 34}, {"", 24}, {"", 1}});
    for (const Json& variant : plugin["variants"].items()) {
      text += table.row({"", variant["name"].text(),
                         variant["accuracy"].text() + (variant["baseline"].is_true() ? "; baseline" : ""),
                         variant["parameters"].text()});
    }
  }
  if (text.empty()) text = "No plugin was found.\n";
  for (const Json& rejected : document["rejected"].items()) {
    text += printable(fmt::format("Rejected {}: {}", rejected["path"].text(), rejected["reason"].text())) + "\n";
  }
  return text;
}

class PluginsCommand final : public Command {
 public:
  Options options() override { return flags_.options(0); }
  std::string examples() const override {
    return "  gemmdock plugins\n  gemmdock plugins --plugin-folder build --json";
  }

  int run() override {
    core::Engine engine(flags_.job().settings);
    std::vector<Json> plugins;
    std::vector<Json> rejected;
    for (const core::Plugin* plugin : engine.registry().plugins()) plugins.push_back(describe_plugin(*plugin));
    for (const auto& [path, reason] : engine.registry().rejected()) {
      rejected.push_back(Json().set("path", path.string()).set("reason", reason));
    }
    const Json document = Json().set("plugins", plugins).set("rejected", rejected);
    print(flags_.json() ? document.dump(1) + "\n" : plugin_listing(document));
    return kSuccess;
  }

 private:
  Flags flags_;
};

class DevicesCommand final : public Command {
 public:
  Options options() override { return flags_.options(0); }
  std::string examples() const override { return "  gemmdock devices\n  gemmdock devices --json"; }

  int run() override {
    std::vector<Json> devices;
    std::vector<std::vector<std::string>> lines;
    for (const core::Device& device : core::list_devices(flags_.job().settings)) {
      const Json& json = devices.emplace_back(describe(device));
      const gemmdock_device& traits = device.traits;
      lines.push_back(
          {json["id"].text(), device.name, core::format_bytes(device.memory_bytes),
           device.is_gpu()
               ? fmt::format(
                     "compute capability {}, {} multiprocessors; at peak {:.0f} TFLOP/s in FP32 and {:.2f} TB/s",
                     json["compute_capability"].text(), traits.multiprocessors, traits.fp32_flops / 1e12,
                     traits.memory_bytes_per_second / 1e12)
               : fmt::format("{} threads", traits.cpu_threads)});
    }
    const std::string no_gpu = core::why_no_gpu();
    if (flags_.json()) {
      print(Json().set("devices", devices).set("no_gpu_reason", no_gpu.empty() ? Json() : no_gpu).dump(1) + "\n");
    } else {
      print(Table::whole({{"device"}, {"name"}, {"memory", 0, true}, {"details"}}, lines));
      if (!no_gpu.empty()) print("No GPU: " + no_gpu + "\n");
    }
    return kSuccess;
  }

 private:
  Flags flags_;
};

class FamiliesCommand final : public Command {
 public:
  Options options() override { return {{"--json", &json_, "", "Print one JSON object"}}; }
  std::string examples() const override { return "  gemmdock families\n  gemmdock run --data softmax,triangular"; }

  int run() override {
    constexpr std::array kKindNames{"ordinary", "hard", "probe", "probe", "probe"};
    Json list;
    std::vector<std::vector<std::string>> lines;
    for (const verify::Family& family : verify::families()) {
      const auto& line = lines.emplace_back(std::vector<std::string>{
          std::string(family.name), kKindNames[static_cast<size_t>(family.kind)], std::string(family.description)});
      list.push(Json().set("name", line[0]).set("kind", line[1]).set("description", line[2]));
    }
    print(json_ ? Json().set("families", list).dump(1) + "\n" : Table::whole({{"family"}, {"kind"}, {"data"}}, lines));
    return kSuccess;
  }

 private:
  bool json_ = false;
};

}  // namespace

std::unique_ptr<Command> make_families_command() { return std::make_unique<FamiliesCommand>(); }
std::unique_ptr<Command> make_plugins_command() { return std::make_unique<PluginsCommand>(); }
std::unique_ptr<Command> make_devices_command() { return std::make_unique<DevicesCommand>(); }

}  // namespace gemmdock::cli
