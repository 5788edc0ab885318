#include "core/execute/staging/tiling.hpp"

#include <cmath>
#include <gemmdock/plugin.hpp>

namespace gemmdock::core {
namespace {

using plugin::ceil_div;
using plugin::round_up;

constexpr int64_t kAlignmentFloats = 64;
// Kernels reach their full speed at 4096 x 4096 x 4096, and copies theirs at a few MiB.
constexpr int64_t kLargestChunk = int64_t{1} << 24U;
constexpr int64_t kSmallestUsefulChunk = int64_t{1} << 20U;
// Room for a block of two by two tiles with its panels.
constexpr int64_t kLeastChunksOnDevice = 12;

// Equal steps of at most `limit`, which suit the kernels' tiles where the limit leaves room for that.
Axis even_axis(int64_t extent, int64_t limit) {
  if (extent <= limit) return {extent, extent};
  const int64_t multiple = limit >= 1024 ? 256 : limit >= 32 ? 8 : 1;
  return {extent, round_up(ceil_div(extent, ceil_div(extent, limit / multiple * multiple)), multiple)};
}

// No panel or tile passes `chunk` floats. They are square, unless a short side leaves room for a longer one.
Tiling cut_into_chunks(const gemmdock_problem& problem, int64_t chunk) {
  const auto side = static_cast<int64_t>(std::sqrt(static_cast<double>(chunk)));
  Tiling tiling;
  tiling.depth = even_axis(problem.k, chunk / std::min(side, std::max(problem.m, problem.n)));
  const int64_t depth = tiling.depth.step;
  tiling.rows = even_axis(problem.m, chunk / std::max(depth, std::min(side, problem.n)));
  const int64_t rows = tiling.rows.step;
  tiling.columns = even_axis(problem.n, chunk / std::max(depth, rows));
  const int64_t columns = tiling.columns.step;
  tiling.groups = even_axis(problem.batch, chunk / std::max({rows * depth, depth * columns, rows * columns}));
  return tiling;
}

}  // namespace

Block Tiling::block(int64_t index) const {
  const int64_t row = index % block_rows.count();
  const int64_t column = index / block_rows.count() % block_columns.count();
  const int64_t group = index / block_rows.count() / block_columns.count();
  return {
      {block_rows.start(row), block_columns.start(column), group}, block_rows.size(row), block_columns.size(column)};
}

int64_t Tiling::index_of(const Tile& tile) const {
  return tile.row + rows.count() * (tile.column + columns.count() * tile.group);
}

Tile Tiling::tile(int64_t index) const {
  return {index % rows.count(), index / rows.count() % columns.count(), index / rows.count() / columns.count()};
}

int64_t Tiling::room(const Axis& first, const Axis& second) const {
  return round_up(first.step * second.step * groups.step, kAlignmentFloats);
}

int64_t Tiling::device_floats() const {
  return block_rows.step * block_columns.step * c_floats() +
         2 * (block_rows.step * a_floats() + block_columns.step * b_floats());
}

double Tiling::floats_sent() const {
  const auto real = [](int64_t value) { return static_cast<double>(value); };
  return real(groups.extent) * real(depth.extent) *
         (real(rows.extent) * real(block_columns.count()) + real(columns.extent) * real(block_rows.count()));
}

double Tiling::floats_returned() const { return static_cast<double>(groups.extent * rows.extent * columns.extent); }

std::optional<Tiling> choose_tiling(const gemmdock_problem& problem, uint64_t device_bytes, int64_t workers) {
  const auto device_floats = static_cast<int64_t>(device_bytes / sizeof(float));
  const int64_t fitting = device_floats / kLeastChunksOnDevice / kAlignmentFloats * kAlignmentFloats;
  if (fitting == 0) return std::nullopt;

  // The first chunk to arrive and the last to leave overlap with nothing, so there should be a few dozen.
  const auto [m, n, k] =
      std::array{static_cast<double>(problem.m), static_cast<double>(problem.n), static_cast<double>(problem.k)};
  const double share = static_cast<double>(problem.batch) * (m * k + k * n + m * n) / 24;
  const auto wanted = static_cast<int64_t>(std::clamp<double>(share, kSmallestUsefulChunk, kLargestChunk));
  Tiling tiling = cut_into_chunks(problem, std::min(wanted, fitting));

  // Square blocks send the least. Start from one block, and cut its longer side until it fits and all have work.
  constexpr int64_t kLongestBlock = 256;
  tiling.block_rows = even_axis(tiling.rows.count(), kLongestBlock);
  tiling.block_columns = even_axis(tiling.columns.count(), kLongestBlock);
  while (tiling.device_floats() > device_floats || tiling.block_count() < std::min(workers, tiling.tile_count())) {
    const bool is_tall = tiling.block_rows.step * tiling.rows.step > tiling.block_columns.step * tiling.columns.step;
    const bool cuts_rows = tiling.block_columns.step == 1 || (is_tall && tiling.block_rows.step > 1);
    Axis& axis = cuts_rows ? tiling.block_rows : tiling.block_columns;
    axis = even_axis(axis.extent, axis.step - 1);
  }
  return tiling;
}

Tiling with_tall_tiles(Tiling tiling) {
  constexpr int64_t kMostRows = 16384;
  const int64_t rows = std::min(tiling.rows.extent, tiling.rows.step * tiling.block_rows.step);
  if (rows > kMostRows) return tiling;
  tiling.rows.step = rows;
  tiling.block_rows = {tiling.rows.count(), 1};
  return tiling;
}

}  // namespace gemmdock::core
