#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace gemmdock::core {

// The valid name that `name` may be a misspelling of, or null.
const std::string* nearest_name(std::string_view name, const std::vector<std::string>& valid);

}  // namespace gemmdock::core
