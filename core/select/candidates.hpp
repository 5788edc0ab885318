// Asks variants whether they accept a problem. Needs no GPU: the device is plain data.
#pragma once

#include <gemmdock/plugin.h>

#include <string>
#include <vector>

#include "core/config/settings.hpp"
#include "core/registry/registry.hpp"

namespace gemmdock::core {

struct Candidate {
  const Variant* variant = nullptr;
  std::string reason;  // Why it declines; empty when it accepts.
  double seconds = 0;
  uint64_t workspace_bytes = 0;

  [[nodiscard]] bool accepts() const { return reason.empty(); }
};

// Checks backend, type, structure, features and images, queries the plugin, and checks its answer. Ignores accuracy.
Candidate query(const Variant& variant, const gemmdock_problem& problem, const gemmdock_device& device);

// Whether the variant may serve a request for `accuracy` without being named.
bool serves(const Variant& variant, Accuracy accuracy);

// "strict, fp32"
std::string class_names(uint32_t accuracy_classes);

// "sm_90a" or "compute_80"
std::string target_name(const gemmdock_image& image);
// Each once, though a plugin may hold several Toolkits' images for a target.
std::vector<std::string> target_names(const Plugin& plugin);

// The images that can run on a GPU, best first.
std::vector<gemmdock_image> usable_images(const Plugin& plugin, uint32_t compute_capability, bool prefer_ptx = false);

}  // namespace gemmdock::core
