// Which lines the pre-pass leaves to the spare warps of Hopper's product kernel.
#pragma once

#include <gemmdock/plugin.hpp>

#include <algorithm>
#include <cstdint>

#include "kernels/fp16x3/arguments.hpp"
#include "plugins/common/split_cost.hpp"

namespace gemmdock::plugin::split {

// During a wave of `wave` tiles, a multiprocessor packs about one strip. The pre-pass takes what the first wave needs,
// and as much more as keeps the others from waiting.
inline void leave_lines_for_later(kernels::fp16x3::PackedOperand& a, kernels::fp16x3::PackedOperand& b,
                                  const Method& method, int64_t band, int64_t wave, const Device& device) {
  using kernels::fp16x3::kTileRows;
  const int64_t rows = a.padded_lines / kTileRows;
  const int64_t columns = b.padded_lines / method.unit_columns();
  const auto rows_of_first = [&](int64_t tiles) {
    return std::min(rows, tiles / (band * columns) * band + std::min(band, tiles % (band * columns)));
  };
  const auto columns_of_first = [&](int64_t tiles) { return std::min(columns, ceil_div(tiles, band)); };
  const auto shortfall = [&](int64_t waves_done) {
    const int64_t tiles = (waves_done + 1) * wave;
    return (rows_of_first(tiles) - rows_of_first(wave)) * kTileRows +
           (columns_of_first(tiles) - columns_of_first(wave)) * method.unit_columns() -
           waves_done * device.multiprocessors * kernels::fp16x3::kStripLines;
  };
  // Either it is worst early on, or it grows to the end.
  constexpr int64_t kEarlyWaves = 8;
  int64_t ahead = std::max<int64_t>(shortfall(ceil_div(rows * columns, wave) - 1), 0);
  for (int64_t waves = 1; waves <= kEarlyWaves; ++waves) ahead = std::max(ahead, shortfall(waves));

  const auto leave = [&](int64_t lines) {
    const int64_t taken = std::min(lines, round_up(ahead, kernels::fp16x3::kSlabLines));
    ahead = std::max<int64_t>(ahead - taken, 0);
    return static_cast<uint32_t>(lines - taken);
  };
  b.late_lines = leave((columns - columns_of_first(wave)) * method.unit_columns());
  a.late_lines = leave((rows - rows_of_first(wave)) * kTileRows);
}

}  // namespace gemmdock::plugin::split
