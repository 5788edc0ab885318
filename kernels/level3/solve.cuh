// Substitution on one diagonal block of a triangle, for 32 columns of B in each thread block. Multiplying by the
// block's inverse would be quicker, but is not backward stable.
//
// A warp keeps a band of rows in registers, with a column to each lane. The warps solve their bands in turn, and after
// each turn those below subtract its part. All lanes read the same element of A, which shared memory broadcasts.
#pragma once

#include "kernels/level3/elements.hpp"
#include "kernels/ptx/dependent_launch.cuh"
#include "kernels/ptx/shared_memory.cuh"

namespace gemmdock::kernels::level3 {

template <class Number>
class BlockSolver {
 public:
  __device__ explicit BlockSolver(const Solve& solve)
      : solve_(solve), order_(static_cast<int>(solve.extent.rows)), first_column_(int64_t{blockIdx.x} * kColumns) {}

  __device__ void run() {
    ptx::wait_for_prior_grids();
    load();
    __syncthreads();
    Band own = read_band(warp_);
    if (lane_ < kBand)
      reciprocals_[warp_ * kBand + lane_] = quotient(number<Number>(1), tile(warp_, warp_)[lane_ * (kPitch + 1)]);
    __syncwarp();
    for (int turn = 0; turn * kBand < order_; ++turn) {
      if (warp_ == turn) substitute(own);
      __syncthreads();
      if (warp_ > turn && warp_ * kBand < order_) subtract(turn, own);
    }
    store();
  }

 private:
  static constexpr SolveShape kShape = solve_shape(kIsComplex<Number>);
  static constexpr int kBand = kShape.band, kPitch = kShape.pitch, kOrder = kShape.order;
  static constexpr int kColumns = SolveShape::kColumns, kColumnPitch = SolveShape::kColumnPitch;
  static constexpr int kTileSize = kBand * kBand, kTilesAtOnce = kThreads / kTileSize;
  static constexpr int kLoadsOfA = SolveShape::kTiles / kTilesAtOnce, kLoadsOfB = kOrder * kColumns / kThreads;

  struct alignas(16) Band {
    Number at[kBand];
  };
  struct Place {
    int row, column;
  };

  __device__ Number* tile(int band, int turn) const { return tiles_ + (band * (band + 1) / 2 + turn) * kBand * kPitch; }
  __device__ const Band& row_of(const Number* tile, int row) const {
    return *reinterpret_cast<const Band*>(tile + row * kPitch);
  }
  __device__ Number& unknown(int row, int column) const { return unknowns_[row * kColumnPitch + column]; }

  // Neighbouring threads take neighbours in memory.
  __device__ Place place_in_tile() const {
    const int near = thread_ % kBand, far = thread_ / kBand % kBand;
    return solve_.a.is_transposed ? Place{far, near} : Place{near, far};
  }
  __device__ Place place_in_b(int load) const {
    return solve_.b.is_transposed ? Place{thread_ / kColumns + load * (kThreads / kColumns), thread_ % kColumns}
                                  : Place{thread_ % kOrder, thread_ / kOrder + load * (kThreads / kOrder)};
  }
  __device__ Run<Number> run_in_b() const {
    const Elements<Number> b = as_lower<Number>(solve_).b;
    const auto [row, column] = place_in_b(0);
    return solve_.b.is_transposed ? b.down_column(row, first_column_ + column, kThreads / kColumns)
                                  : b.along_row(row, first_column_ + column, kThreads / kOrder);
  }
  __device__ bool is_in_b(Place place) const { return place.row < order_ && place.column < columns_; }
  __device__ int tile_index(int load) const {
    return load * kTilesAtOnce + (kTilesAtOnce > 1 ? thread_ / kTileSize : 0);
  }

  // Pads A with the identity. All reads are in flight before the first is used.
  __device__ void load() {
    const Place within = place_in_tile();
    const Elements<Number> a = as_lower<Number>(solve_).a;
    const Run<Number> bands = a.down_column(within.row, within.column, kBand), b = run_in_b();
    const int64_t turn_step = a.along_row(0, 0, kBand).step;
    const int reads_diagonal = solve_.a.form == Form::kUnitTriangular ? 0 : 1;
    Number of_a[kLoadsOfA], of_b[kLoadsOfB];
#pragma unroll
    for (int load = 0; load < kLoadsOfA; ++load) {
      int band = 0;
#pragma unroll
      for (int next = 1; next < SolveShape::kWarps; ++next) band += tile_index(load) >= next * (next + 1) / 2 ? 1 : 0;
      const int turn = tile_index(load) - band * (band + 1) / 2;
      const int row = band * kBand + within.row, column = turn * kBand + within.column;
      const Number* const element = &bands[band] + turn * turn_step;
      of_a[load] = number<Number>(row == column ? 1 : 0);
      if (row < order_ && (turn < band || column < row + reads_diagonal)) of_a[load] = *element;
    }
#pragma unroll
    for (int load = 0; load < kLoadsOfB; ++load) of_b[load] = is_in_b(place_in_b(load)) ? b[load] : Number{};
    const Number alpha = value_of<Number>(solve_.alpha);
#pragma unroll
    for (int load = 0; load < kLoadsOfA; ++load) {
      tiles_[(tile_index(load) * kBand + within.row) * kPitch + within.column] =
          solve_.a.is_conjugated ? conjugate(of_a[load]) : of_a[load];
    }
#pragma unroll
    for (int load = 0; load < kLoadsOfB; ++load)
      unknown(place_in_b(load).row, place_in_b(load).column) = scaled(alpha, of_b[load]);
  }

  __device__ Band read_band(int band) const {
    Band values;
#pragma unroll
    for (int row = 0; row < kBand; ++row) values.at[row] = unknown(band * kBand + row, lane_);
    return values;
  }

  __device__ void write_band(const Band& values) const {
#pragma unroll
    for (int row = 0; row < kBand; ++row) unknown(warp_ * kBand + row, lane_) = values.at[row];
  }

  // Divides by a reciprocal and one correction, which needs no branch. That fails only by giving Inf or NaN.
  __device__ void substitute(const Band& own) const {
    Band solved;
    bool all_are_finite = true;
#pragma unroll
    for (int row = 0; row < kBand; ++row) {
      const Band factors = row_of(tile(warp_, warp_), row);
      Number rest = own.at[row];
#pragma unroll
      for (int column = 0; column < row; ++column) rest = multiply_add(-factors.at[column], solved.at[column], rest);
      const Number reciprocal = reciprocals_[warp_ * kBand + row], guess = rest * reciprocal;
      solved.at[row] = multiply_add(multiply_add(-factors.at[row], guess, rest), reciprocal, guess);
      all_are_finite = all_are_finite && is_finite(solved.at[row]);
    }
    if (all_are_finite) return write_band(solved);
    write_band(own);
    substitute_with_care();
  }

  __device__ void substitute_with_care() const {
#pragma unroll 1
    for (int row = 0; row < kBand; ++row) {
      const Number* factors = tile(warp_, warp_) + row * kPitch;
      Number& rest = unknown(warp_ * kBand + row, lane_);
#pragma unroll 1
      for (int column = 0; column < row; ++column)
        rest = multiply_add(-factors[column], unknown(warp_ * kBand + column, lane_), rest);
      if (solve_.a.form != Form::kUnitTriangular) rest = quotient(rest, factors[row]);
    }
  }

  // A band's terms are summed apart, which rounds the running value less often.
  __device__ void subtract(int turn, Band& own) const {
    const Band known = read_band(turn);
#pragma unroll
    for (int row = 0; row < kBand; ++row) {
      const Band factors = row_of(tile(warp_, turn), row);
      Number sum = factors.at[0] * known.at[0];
#pragma unroll
      for (int column = 1; column < kBand; ++column) sum = multiply_add(factors.at[column], known.at[column], sum);
      own.at[row] = own.at[row] - sum;
    }
  }

  __device__ void store() const {
    const Run<Number> b = run_in_b();
#pragma unroll
    for (int load = 0; load < kLoadsOfB; ++load) {
      const Place place = place_in_b(load);
      if (is_in_b(place)) b[load] = unknown(place.row, place.column);
    }
  }

  const Solve& solve_;
  const int order_;
  const int64_t first_column_;
  const int columns_ = static_cast<int>(min(solve_.extent.columns - first_column_, int64_t{kColumns}));
  const int thread_ = static_cast<int>(threadIdx.x % kThreads), warp_ = thread_ / 32, lane_ = thread_ % 32;
  Number* const tiles_ = reinterpret_cast<Number*>(ptx::dynamic_shared_floats());
  Number* const unknowns_ = tiles_ + SolveShape::kTiles * kBand * kPitch;
  Number* const reciprocals_ = unknowns_ + kOrder * kColumnPitch;
};

}  // namespace gemmdock::kernels::level3
