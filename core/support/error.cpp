#include "core/support/error.hpp"

namespace gemmdock::core {

void throw_error(gemmdock_status status, fmt::string_view format, fmt::format_args arguments) {
  throw Error(status, fmt::vformat(format, arguments));
}

}  // namespace gemmdock::core
