// The code behind fmt::format, for the files that see only its declaration.
#define FMT_HEADER_ONLY
#include <fmt/format.h>

namespace gemmdock::core {

[[gnu::used]] constexpr std::string (*kEmittedFormatter)(fmt::string_view, fmt::format_args) = fmt::vformat;

}  // namespace gemmdock::core
