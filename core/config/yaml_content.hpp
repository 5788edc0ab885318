// The tree behind yaml::Node. An alias shares its anchor's content.
#pragma once

#include "core/config/yaml.hpp"

namespace gemmdock::core::yaml {

struct Content {
  enum class Kind { kNull, kScalar, kSequence, kMap };
  struct Child {
    std::string key;  // Empty in a sequence.
    int key_line = 0;
    std::shared_ptr<const Content> value;
  };

  Kind kind = Kind::kNull;
  std::shared_ptr<const std::filesystem::path> file;
  int line = 1;
  std::string text;
  std::vector<Child> children;
  uint64_t expanded_values = 1;
  size_t depth = 0;
};

[[noreturn]] void fail_at(const std::filesystem::path& file, int line, std::string_view cause);

}  // namespace gemmdock::core::yaml
