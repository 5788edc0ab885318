#include "tools/cli/templates.hpp"

#include <map>

namespace gemmdock::cli {

std::string fill_template(std::string_view name, const std::vector<std::pair<std::string, std::string>>& values) {
  const std::map<std::string_view, std::string_view> templates{
#include "templates.inc"
  };
  std::string text(templates.at(name));
  for (const auto& [key, value] : values) {
    const std::string mark = '@' + key + '@';
    for (size_t at = 0; (at = text.find(mark, at)) != std::string::npos; at += value.size())
      text.replace(at, mark.size(), value);
  }
  return text;
}

}  // namespace gemmdock::cli
