#include "core/registry/descriptor.hpp"

#include <algorithm>
#include <cstddef>

#include "core/support/error.hpp"
#include "core/support/sized_struct.hpp"

namespace gemmdock::core {
namespace {

constexpr uint32_t kMaxCount = 4096;
constexpr uint32_t kMaxStructBytes = 4096;
constexpr size_t kMaxNameLength = 128;
constexpr uint32_t kKnownClasses = GEMMDOCK_CLASS_STRICT | GEMMDOCK_CLASS_FP32 | GEMMDOCK_CLASS_TF32;

// The sizes in version 1, which later fields do not change.
constexpr size_t kLeastPluginBytes = offsetof(gemmdock_plugin, close) + sizeof(void*);
constexpr size_t kLeastVariantBytes = offsetof(gemmdock_variant, data) + sizeof(void*);
constexpr size_t kLeastImageBytes = offsetof(gemmdock_image, bytes) + sizeof(uint64_t);

std::string checked_name(const char* kind, const char* name) {
  if (name == nullptr) fail(GEMMDOCK_PLUGIN_ERROR, "a {} has no name", kind);
  const std::string_view text(name, strnlen(name, kMaxNameLength + 1));
  constexpr std::string_view kAllowed = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_";
  if (text.empty() || text.size() > kMaxNameLength || text.find_first_not_of(kAllowed) != std::string_view::npos) {
    fail(GEMMDOCK_PLUGIN_ERROR, "the {} name {} must be 1 to {} letters, digits or '_'", kind, quote(text),
         kMaxNameLength);
  }
  return std::string(text);
}

void check_struct_size(const char* kind, uint32_t size, size_t least) {
  if (size < least || size > kMaxStructBytes || size % alignof(void*) != 0) {
    fail(GEMMDOCK_PLUGIN_ERROR, "the {} gives its size as {} bytes, where version 1 has {}", kind, size, least);
  }
}

// The elements of an array that may come from a newer header, with longer elements.
template <class Element>
std::vector<const Element*> elements_of(const char* kind, const Element* first, uint32_t count, size_t least_bytes) {
  if (count == 0) return {};
  if (count > kMaxCount) fail(GEMMDOCK_PLUGIN_ERROR, "{} {}s pass the limit of {}", count, kind, kMaxCount);
  if (first == nullptr) fail(GEMMDOCK_PLUGIN_ERROR, "the array of {}s is null", kind);
  check_struct_size(kind, first->size, least_bytes);
  std::vector<const Element*> elements(count);
  for (size_t index = 0; index < count; ++index) {
    elements[index] = reinterpret_cast<const Element*>(reinterpret_cast<const char*>(first) + index * first->size);
    if (elements[index]->size != first->size) fail(GEMMDOCK_PLUGIN_ERROR, "the {}s differ in size", kind);
  }
  return elements;
}

void read_images(Plugin& plugin) {
  const gemmdock_plugin& descriptor = plugin.descriptor;
  for (const auto* original : elements_of("image", descriptor.images, descriptor.image_count, kLeastImageBytes)) {
    const auto image = read_sized<gemmdock_image>(original);
    if (image.data == nullptr || image.bytes == 0)
      fail(GEMMDOCK_PLUGIN_ERROR, "image {} is empty", plugin.images.size());
    plugin.images.push_back(image);
  }
}

void read_variants(Plugin& plugin) {
  const gemmdock_plugin& descriptor = plugin.descriptor;
  for (const auto* original :
       elements_of("variant", descriptor.variants, descriptor.variant_count, kLeastVariantBytes)) {
    const auto traits = read_sized<gemmdock_variant>(original);
    const std::string name = plugin.name + "/" + checked_name("variant", traits.name);
    if ((traits.accuracy_classes & kKnownClasses) == 0)
      fail(GEMMDOCK_PLUGIN_ERROR, "{} declares no accuracy class", name);
    if (std::any_of(plugin.variants.begin(), plugin.variants.end(),
                    [&](const Variant& other) { return other.name == name; })) {
      fail(GEMMDOCK_PLUGIN_ERROR, "two variants are named {}", name);
    }
    plugin.variants.push_back({&plugin, name, traits, original});
  }
  if (plugin.variants.empty()) fail(GEMMDOCK_PLUGIN_ERROR, "it has no variants");
}

}  // namespace

void read_descriptor(const gemmdock_plugin& original, Plugin& plugin) {
  if (original.abi_version != GEMMDOCK_ABI_VERSION) {
    fail(GEMMDOCK_PLUGIN_ERROR, "built for ABI version {}, but this host has version {}", original.abi_version,
         GEMMDOCK_ABI_VERSION);
  }
  check_struct_size("descriptor", original.size, kLeastPluginBytes);
  const gemmdock_plugin& descriptor = plugin.descriptor = read_sized<gemmdock_plugin>(&original);

  plugin.name = checked_name("plugin", descriptor.name);
  if (plugin.name == "auto") fail(GEMMDOCK_PLUGIN_ERROR, "the plugin name \"auto\" is reserved");
  if (descriptor.version == nullptr) fail(GEMMDOCK_PLUGIN_ERROR, "it has no version");
  plugin.version.assign(descriptor.version, strnlen(descriptor.version, kMaxNameLength));
  if (descriptor.backend != GEMMDOCK_BACKEND_CPU && descriptor.backend != GEMMDOCK_BACKEND_CUDA) {
    fail(GEMMDOCK_PLUGIN_ERROR, "unknown backend {}", descriptor.backend);
  }
  if (descriptor.query == nullptr || descriptor.record == nullptr) {
    fail(GEMMDOCK_PLUGIN_ERROR, "it has no {} function", descriptor.query == nullptr ? "query" : "record");
  }
  read_images(plugin);
  read_variants(plugin);
}

}  // namespace gemmdock::core
