// An exact product whose operands are in pageable or in pinned host memory.
#pragma once

#include <algorithm>
#include <cstring>
#include <gemmdock/gemmdock.hpp>
#include <optional>

#include "core/cuda/context.hpp"
#include "core/cuda/memory.hpp"
#include "tests/support/exact_product.hpp"
#include "tests/support/scratch_folder.hpp"

namespace gemmdock::testing {

class HostProduct {
 public:
  HostProduct(const Recipe& recipe, bool pinned) : exact_(recipe), pageable_c_(exact_.c) {
    if (pinned) context_.emplace(0);
    const auto place = [&](std::vector<float>& values) {
      if (!pinned) return values.data();
      float* copy = pinned_.emplace_back(values.size() * sizeof(float)).data();
      std::ranges::copy(values, copy);
      return copy;
    };
    c_ = place(pageable_c_);
    call = exact_.call(place(exact_.a), place(exact_.b), c_, exact_.bias.data());
  }

  void restore() const { std::ranges::copy(exact_.c, c_); }
  [[nodiscard]] std::string mismatch() const { return exact_.mismatch(c_); }
  [[nodiscard]] bool is_untouched() const { return std::memcmp(c_, exact_.c.data(), exact_.c.size() * 4) == 0; }

  gemmdock_call call{};

 private:
  ExactProduct exact_;
  std::vector<float> pageable_c_;
  std::optional<cuda::ContextScope> context_;
  std::vector<cuda::PinnedMemory> pinned_;
  float* c_ = nullptr;
};

// The recipes that are staged: those with a product, and with no epilogue.
inline std::vector<Recipe> staged_recipes(int64_t m, int64_t n, int64_t k) {
  std::vector<Recipe> recipes = recipes_for(m, n, k);
  std::erase_if(recipes, [](const Recipe& recipe) {
    return recipe.alpha == 0 || recipe.bias || recipe.activation != GEMMDOCK_ACTIVATION_NONE;
  });
  return recipes;
}

inline Handle handle_with(const std::string& config) {
  const ScratchFolder folder;
  const std::filesystem::path file = folder.write("config.yaml", config);
  gemmdock_options options{};
  options.config = file.c_str();
  return Handle(options);
}

}  // namespace gemmdock::testing
