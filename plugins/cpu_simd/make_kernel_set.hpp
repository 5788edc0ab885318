// Builds the kernels from a description of an instruction set. kernels_portable.cpp shows what that must hold.
#pragma once

#include "plugins/cpu_simd/dot_kernel.hpp"
#include "plugins/cpu_simd/kernel_set.hpp"
#include "plugins/cpu_simd/pack_kernel.hpp"
#include "plugins/cpu_simd/tile_kernel.hpp"

namespace gemmdock::cpu {

template <class Isa>
constexpr KernelSet make_kernel_set() {
  constexpr int kTileRows = Isa::kTileVectors * Isa::kLanes;
  return {.lanes = Isa::kLanes,
          .tile_rows = kTileRows,
          .tile_columns = Isa::kTileColumns,
          .max_segment = Isa::kMaxSegment,
          .multiply_strip = multiply_strip<Isa>,
          .multiply_dots = multiply_dots<Isa>,
          .pack_a = Pack<Isa, kTileRows>::pack,
          .pack_b = Pack<Isa, Isa::kTileColumns>::pack};
}

}  // namespace gemmdock::cpu
