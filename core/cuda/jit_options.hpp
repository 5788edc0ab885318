#pragma once

#include <optional>

namespace gemmdock::cuda {

// Options for the driver's PTX compiler. Setting any makes the host load PTX in place of a cubin.
struct JitOptions {
  bool force = false;
  bool log = false;  // Keep the compiler's verbose log.
  bool line_info = false;
  bool debug_info = false;
  std::optional<unsigned> optimization_level;  // 0 to 4
  std::optional<unsigned> max_registers;

  bool operator==(const JitOptions&) const = default;
  [[nodiscard]] bool wants_ptx() const { return *this != JitOptions{}; }
};

}  // namespace gemmdock::cuda
