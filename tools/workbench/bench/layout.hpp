// Where a workload's matrices lie: three regions, each with a guard of padding at both ends. Places and sizes count
// bytes; the strides of a view count elements.
#pragma once

#include <array>

#include "core/verify/matrix.hpp"
#include "tools/workbench/problems/workload.hpp"

namespace gemmdock::bench {

constexpr size_t kA = 0, kB = 1, kC = 2;

struct Operand {
  verify::Matrix view;  // With no data.
  size_t region = 0;
  int64_t first = 0;  // Of element (0, 0) of the first matrix, within the region.
};

struct Region {
  int64_t start = 0, size = 0;
  // The part that holds no padding at all; empty unless the operand is packed.
  int64_t packed_first = 0, packed_last = 0;
};

struct Layout {
  std::array<Operand, 3> operands;
  std::array<Region, 3> regions;
  int64_t size = 0;  // A multiple of every alignment that a kernel may ask for.
};

Layout lay_out(const verify::Workload& workload, bool with_guards);

}  // namespace gemmdock::bench
