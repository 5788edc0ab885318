// How to call a kernel file, as its author states it: `// gemmdock: block=16,16 tile=BM,BN -DBM=64,128 -DBN=64`.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace gemmdock::kernel_file {

constexpr size_t kMostCombinations = 256;

enum class Argument { kA, kB, kC, kM, kN, kK, kLda, kLdb, kLdc, kAlpha, kBeta, kStream };
inline constexpr std::array kArgumentNames{"A",   "B",   "C",   "M",     "N",    "K",
                                           "lda", "ldb", "ldc", "alpha", "beta", "stream"};

// The first that a product needs and the list lacks. N may be the only size, of square matrices.
std::optional<Argument> missing_argument(const std::vector<Argument>& arguments);

// What the x and y of a block's index count.
enum class Grid { kColumnsRows, kRowsColumns, kFlat };

using Macros = std::vector<std::pair<std::string, int64_t>>;

// For one combination of the swept macros. Rows and columns are those of the kernel's own C.
struct Launch {
  Macros macros;
  std::string kernel;             // Empty for the file's only one.
  std::string entry;              // Likewise, of its host functions.
  std::string broken_constraint;  // If there is one, the settings from here on were not read.
  bool has_block = false;
  std::array<int64_t, 3> block{1, 1, 1};
  std::array<int64_t, 2> tile{1, 1};  // Rows and columns for each block.
  Grid grid = Grid::kColumnsRows;
  int64_t shared_bytes = 0;
  std::array<int64_t, 3> multiple{1, 1, 1};  // Of M, N and K.
  int64_t alignment = 4;                     // In bytes, of the matrices and their rows.
  std::vector<Argument> arguments;           // Empty until the settings or the names of the parameters tell.
  std::vector<Argument> wide_sizes;          // Those that a bare kernel takes in 64 bits.
  uint32_t accuracy_classes = 0;
  bool repeatable = true, reads_c = false, is_column_major = false;

  bool takes(Argument argument) const;
  // "BM64_BN64", or "default".
  std::string variant_name() const;
};

// Settings with where they were written.
struct Line {
  std::string text, location;
};

// The lines of a source that start with the sign of a comment and "gemmdock:".
std::vector<Line> find_launch_lines(const std::string& source, const std::string& file, std::string_view comment);

// A later line overrides an earlier one. Throws GEMMDOCK_INVALID_CONFIG.
std::vector<Launch> parse_launches(const std::vector<Line>& lines);

}  // namespace gemmdock::kernel_file
