// Finds, loads and checks plugins. Thread-safe. Plugins and variants live as long as their registry.
#pragma once

#include <gemmdock/plugin.h>

#include <atomic>
#include <filesystem>
#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <string_view>
#include <vector>

#include "core/support/text.hpp"

namespace gemmdock::core {

struct Plugin;

struct Variant {
  const Plugin* plugin = nullptr;
  std::string name;                            // "plugin/variant"
  gemmdock_variant traits{};                   // A copy, with the fields that an older plugin lacks set to zero.
  const gemmdock_variant* original = nullptr;  // What the plugin's functions receive.

  [[nodiscard]] bool is_baseline() const { return (traits.flags & GEMMDOCK_VARIANT_BASELINE) != 0; }
  [[nodiscard]] bool is_repeatable() const { return (traits.flags & GEMMDOCK_VARIANT_REPEATABLE) != 0; }
};

struct Plugin {
  std::string name;
  std::string version;
  std::filesystem::path path;
  gemmdock_plugin descriptor{};  // A copy, like Variant::traits.
  std::vector<gemmdock_image> images;
  std::vector<Variant> variants;
  std::shared_ptr<const void> owner;           // Keeps an in-memory descriptor alive.
  mutable std::atomic<uint64_t> file_hash{0};  // Zero until build_of() needs it.
};

// The version and a hash of the file, as "1.0+9f86d081884c7d65": authors forget to change a version with the kernels.
std::string build_of(const Plugin& plugin);

struct Rejection {
  std::filesystem::path path;
  std::string reason;
};

std::vector<const Variant*> variants_of(const Plugin& plugin);

const char* backend_name(uint32_t backend);  // "cpu" or "cuda"

// gemmdock/plugins beside the library, or in ../lib for a program.
std::filesystem::path builtin_plugin_folder();

class Registry {
 public:
  // Loads every *.so in the folders. The first plugin of a name wins.
  explicit Registry(const std::vector<std::filesystem::path>& folders = {});

  // What the folders held. Only these take part in automatic selection.
  [[nodiscard]] const std::vector<const Plugin*>& plugins() const { return listed_; }
  [[nodiscard]] const std::vector<Rejection>& rejected() const { return rejected_; }

  // Both throw GEMMDOCK_PLUGIN_ERROR with the reason for a rejection. Loading a file twice gives the same plugin.
  const Plugin& load(const std::filesystem::path& file);
  const Plugin& add(const gemmdock_plugin& descriptor, const std::filesystem::path& origin,
                    std::shared_ptr<const void> owner = nullptr);

  // The variants that "plugin", "plugin/variant", "path.so" or "path.so/variant" stands for.
  // Throws GEMMDOCK_INVALID_ARGUMENT, listing the valid names.
  std::vector<const Variant*> resolve(std::string_view choice);

 private:
  void scan(const std::filesystem::path& folder);
  const Plugin& open(const std::filesystem::path& file);
  const Plugin& store(const gemmdock_plugin& descriptor, const std::filesystem::path& origin,
                      std::shared_ptr<const void> owner);
  [[nodiscard]] const Plugin& find(std::string_view name) const;

  std::mutex mutex_;
  std::vector<std::unique_ptr<Plugin>> storage_;
  std::map<std::filesystem::path, const Plugin*> by_file_;
  std::vector<const Plugin*> listed_;
  std::vector<Rejection> rejected_;
};

}  // namespace gemmdock::core
