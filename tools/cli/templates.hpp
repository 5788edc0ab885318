// The files in templates/, which the build embeds in the program.
#pragma once

#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace gemmdock::cli {

// The template NAME.in, with each @KEY@ replaced by its value, one key after another.
std::string fill_template(std::string_view name, const std::vector<std::pair<std::string, std::string>>& values = {});

}  // namespace gemmdock::cli
