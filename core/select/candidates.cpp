#include "core/select/candidates.hpp"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <tuple>

#include "core/problem/key.hpp"
#include "core/support/error.hpp"

namespace gemmdock::core {
namespace {

bool runs_on(const gemmdock_image& image, uint32_t capability) {
  if (image.kind != GEMMDOCK_IMAGE_PTX && image.kind != GEMMDOCK_IMAGE_CUBIN) return false;
  if (image.exact_target != 0) return image.compute_capability == capability;
  if (image.kind == GEMMDOCK_IMAGE_CUBIN && image.compute_capability / 10 != capability / 10) return false;
  return image.compute_capability <= capability;
}

std::string missing_image(const Plugin& plugin, uint32_t capability) {
  const auto runs = [&](const gemmdock_image& image) { return runs_on(image, capability); };
  if (plugin.images.empty() || std::any_of(plugin.images.begin(), plugin.images.end(), runs)) return {};
  return fmt::format("built for another GPU: it has {}, and this one is sm_{}", join(target_names(plugin), ", "),
                     capability);
}

std::string missing_feature(uint32_t features) {
  if ((features & GEMMDOCK_FEATURE_DEVICE_SCALARS) != 0) return "does not take alpha and beta from the device";
  if ((features & GEMMDOCK_FEATURE_BIAS_ACTIVATION) != 0) return "does not fuse a bias or an activation";
  if ((features & GEMMDOCK_FEATURE_RELU_NAN_TO_ZERO) != 0) return "has no ReLU that turns NaN into zero";
  if ((features & GEMMDOCK_FEATURE_CONDITION) != 0) return "cannot run on a condition";
  return features != 0 ? "does not take arrays of pointers" : "";
}

std::string unsuitable(const Variant& variant, const gemmdock_problem& problem, const gemmdock_device& device) {
  const uint32_t backend = variant.plugin->descriptor.backend;
  if (backend != device.backend) {
    return fmt::format("is for the {} backend, not {}", backend_name(backend), backend_name(device.backend));
  }
  const bool is_plain = is_real_gemm(problem) && problem.structure == GEMMDOCK_STRUCTURE_FULL;
  if (!is_plain && (variant.traits.features & GEMMDOCK_FEATURE_ROUTINES) == 0) return "takes only full FP32 products";
  std::string reason = missing_feature(problem.features & ~variant.traits.features);
  if (reason.empty() && backend == GEMMDOCK_BACKEND_CUDA)
    return missing_image(*variant.plugin, device.compute_capability);
  return reason;
}

}  // namespace

Candidate query(const Variant& variant, const gemmdock_problem& problem, const gemmdock_device& device) {
  Candidate candidate{&variant, unsuitable(variant, problem, device)};
  if (!candidate.accepts()) return candidate;

  gemmdock_estimate estimate{};
  estimate.size = sizeof(estimate);
  if (variant.plugin->descriptor.query(&problem, &device, variant.original, &estimate) != 0) {
    candidate.reason.assign(estimate.reason, strnlen(estimate.reason, sizeof(estimate.reason)));
    if (candidate.reason.empty()) candidate.reason = "declines without a reason";
  } else if (!std::isfinite(estimate.seconds) || estimate.seconds <= 0) {
    candidate.reason = fmt::format("gave an invalid estimate of {} seconds", estimate.seconds);
  } else if (estimate.workspace_bytes > device.workspace_cap) {
    candidate.reason = fmt::format("needs {} of workspace, over the cap of {}", format_bytes(estimate.workspace_bytes),
                                   format_bytes(device.workspace_cap));
  } else {
    candidate.seconds = estimate.seconds;
    candidate.workspace_bytes = estimate.workspace_bytes;
  }
  return candidate;
}

bool serves(const Variant& variant, Accuracy accuracy) {
  // Strict arithmetic can pass FP32's error bound at large k, but never TF32's.
  return accuracy == Accuracy::kTf32 || (variant.traits.accuracy_classes & static_cast<uint32_t>(accuracy)) != 0;
}

std::string class_names(uint32_t accuracy_classes) {
  std::vector<std::string> names;
  for (const Accuracy accuracy : {Accuracy::kStrict, Accuracy::kFp32, Accuracy::kTf32}) {
    if ((accuracy_classes & static_cast<uint32_t>(accuracy)) != 0) names.push_back(to_string(accuracy));
  }
  return join(names, ", ");
}

std::string target_name(const gemmdock_image& image) {
  return fmt::format("{}_{}{}", image.kind == GEMMDOCK_IMAGE_PTX ? "compute" : "sm", image.compute_capability,
                     image.exact_target != 0 ? "a" : "");
}

std::vector<std::string> target_names(const Plugin& plugin) {
  std::vector<std::string> names;
  for (const gemmdock_image& image : plugin.images) {
    if (std::string name = target_name(image); std::ranges::count(names, name) == 0) names.push_back(std::move(name));
  }
  return names;
}

std::vector<gemmdock_image> usable_images(const Plugin& plugin, uint32_t compute_capability, bool prefer_ptx) {
  std::vector<gemmdock_image> images;
  for (const gemmdock_image& image : plugin.images) {
    if (runs_on(image, compute_capability)) images.push_back(image);
  }
  const auto rank = [&](const gemmdock_image& image) {
    return std::tuple((image.kind == GEMMDOCK_IMAGE_PTX) == prefer_ptx, image.compute_capability, image.exact_target);
  };
  std::stable_sort(images.begin(), images.end(),
                   [&](const auto& left, const auto& right) { return rank(left) > rank(right); });
  return images;
}

}  // namespace gemmdock::core
