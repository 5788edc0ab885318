#include "core/registry/registry.hpp"

#include <algorithm>
#include <set>

#include "core/registry/descriptor.hpp"
#include "core/registry/library.hpp"
#include "core/support/error.hpp"
#include "core/support/files.hpp"
#include "core/support/hash.hpp"

namespace gemmdock::core {

namespace fs = std::filesystem;

const char* backend_name(uint32_t backend) { return backend == GEMMDOCK_BACKEND_CUDA ? "cuda" : "cpu"; }

std::string build_of(const Plugin& plugin) try {
  if (plugin.file_hash == 0) plugin.file_hash = hash_text(read_file(plugin.path, UINT32_MAX));
  return fmt::format("{}+{:016x}", plugin.version, plugin.file_hash.load());
} catch (const Error&) {
  return plugin.version + "+unknown";  // The file has gone since it was loaded.
}

fs::path builtin_plugin_folder() {
  const fs::path binary = own_binary();
  if (binary.empty()) return {};
  const fs::path beside = binary.parent_path() / "gemmdock" / "plugins";
  std::error_code ignored;
  return fs::is_directory(beside, ignored) ? beside
                                           : binary.parent_path().parent_path() / "lib" / "gemmdock" / "plugins";
}

Registry::Registry(const std::vector<fs::path>& folders) {
  std::set<fs::path> seen;
  for (const fs::path& folder : folders) {
    std::error_code error;
    const fs::path canonical = fs::canonical(folder, error);
    if (error) {
      rejected_.push_back({folder, "cannot open the folder: " + error.message()});
    } else if (seen.insert(canonical).second) {
      scan(canonical);
    }
  }
}

void Registry::scan(const fs::path& folder) {
  std::error_code error;
  std::set<fs::path> files;
  for (fs::directory_iterator entry(folder, error); !error && entry != fs::directory_iterator();
       entry.increment(error)) {
    if (!entry->is_directory(error)) files.insert(entry->path());
    error.clear();
  }
  if (error) rejected_.push_back({folder, "cannot read the folder: " + error.message()});

  for (const fs::path& file : files) {
    try {
      if (file.extension() != ".so") fail(GEMMDOCK_PLUGIN_ERROR, "not a plugin: its name does not end in .so");
      const Plugin& plugin = open(file);
      for (const Plugin* earlier : listed_) {
        if (earlier->name == plugin.name) {
          fail(GEMMDOCK_PLUGIN_ERROR, "duplicate: the name {} is taken by {}", plugin.name, earlier->path.string());
        }
      }
      listed_.push_back(&plugin);
    } catch (const Error& rejection) {
      rejected_.push_back({file, rejection.what()});
    }
  }
}

const Plugin& Registry::open(const fs::path& file) {
  std::error_code error;
  const fs::path canonical = fs::canonical(file, error);
  if (error) fail(GEMMDOCK_PLUGIN_ERROR, "cannot open: {}", error.message());
  if (const auto known = by_file_.find(canonical); known != by_file_.end()) return *known->second;
  const Plugin& plugin = store(open_plugin(canonical), canonical, nullptr);
  by_file_[canonical] = &plugin;
  return plugin;
}

const Plugin& Registry::store(const gemmdock_plugin& descriptor, const fs::path& origin,
                              std::shared_ptr<const void> owner) {
  auto plugin = std::make_unique<Plugin>();
  plugin->path = origin;
  plugin->owner = std::move(owner);
  read_descriptor(descriptor, *plugin);
  return *storage_.emplace_back(std::move(plugin));
}

const Plugin& Registry::load(const fs::path& file) {
  const std::lock_guard lock(mutex_);
  try {
    return open(file);
  } catch (const Error& rejection) {
    fail(rejection.status(), "{}: {}", file.string(), rejection.what());
  }
}

const Plugin& Registry::add(const gemmdock_plugin& descriptor, const fs::path& origin,
                            std::shared_ptr<const void> owner) {
  const std::lock_guard lock(mutex_);
  try {
    return store(descriptor, origin, std::move(owner));
  } catch (const Error& rejection) {
    fail(rejection.status(), "{}: {}", origin.string(), rejection.what());
  }
}

const Plugin& Registry::find(std::string_view name) const {
  std::vector<std::string> names{"auto"};
  for (const Plugin* plugin : listed_) {
    if (plugin->name == name) return *plugin;
    names.push_back(plugin->name);
  }
  std::string message = unknown_name("plugin", name, names);
  for (const Rejection& rejection : rejected_) {
    if (rejection.path.stem() == name)
      message += fmt::format(". {} was skipped: {}", rejection.path.string(), rejection.reason);
  }
  const auto is_cuda = [](const Plugin* plugin) { return plugin->descriptor.backend == GEMMDOCK_BACKEND_CUDA; };
  if (std::ranges::none_of(listed_, is_cuda))
    message += ". No GPU plugin was found; building them needs the CUDA Toolkit";
  throw Error(GEMMDOCK_INVALID_ARGUMENT, message);
}

std::vector<const Variant*> Registry::resolve(std::string_view choice) {
  const size_t slash = choice.ends_with(".so") ? std::string_view::npos : choice.rfind('/');
  const std::string_view head = choice.substr(0, slash);
  const Plugin& plugin = is_plugin_path(choice) ? load(head) : find(head);
  if (slash == std::string_view::npos) return variants_of(plugin);

  std::vector<std::string> names;
  for (const Variant& variant : plugin.variants) {
    if (variant.traits.name == choice.substr(slash + 1)) return {&variant};
    names.push_back(variant.name);
  }
  throw Error(GEMMDOCK_INVALID_ARGUMENT,
              unknown_name("variant", plugin.name + std::string(choice.substr(slash)), names));
}

std::vector<const Variant*> variants_of(const Plugin& plugin) {
  std::vector<const Variant*> variants;
  variants.reserve(plugin.variants.size());
  for (const Variant& variant : plugin.variants) variants.push_back(&variant);
  return variants;
}

}  // namespace gemmdock::core
