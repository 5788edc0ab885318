// Adds up a tile's partial sums, first over the groups of a block and then over the blocks of a cluster, always in the
// same order, and stores it. The sums pass through shared memory, so that neighbouring threads write neighbouring rows
// of C whatever its alignment.
#pragma once

#include <cstdint>
#include <type_traits>

#include "kernels/common/epilogue.cuh"
#include "kernels/ptx/shared_memory.cuh"
#include "kernels/simt/lane_sum.cuh"
#include "kernels/simt/tile_parts.cuh"

namespace gemmdock::kernels::simt {

template <class Tile>
class TileStore {
 public:
  __device__ __forceinline__ TileStore(const Gemm& gemm, const Schedule& schedule, const Work& work)
      : epilogue_(gemm, work.origin.batch * gridDim.z + blockIdx.z),
        work_(work),
        block_columns_(schedule.block_columns) {}

  // With `transposed`, the tile's rows run along the columns of C.
  __device__ __forceinline__ void store(const typename Tile::Sums& tile, bool transposed) const {
    // The blocks of a cluster share out the columns of each pass.
    const int begin = blockIdx.y * block_columns_;
    const int end = min(begin + block_columns_, int{kColumns});
#pragma unroll 1
    for (int pass = 0; pass < Tile::kStorePasses; ++pass) {
      __syncthreads();
#pragma unroll
      for (int known_pass = 0; known_pass < Tile::kStorePasses; ++known_pass) {
        if (known_pass == pass) stage(tile, known_pass);
      }
      __syncthreads();
      if constexpr (Tile::kGroups > 1) add_groups();
      if (gridDim.y > 1) add_cluster(begin, end);

      const int first = pass * kColumns + begin;
      write(ptx::dynamic_shared_floats() + begin * kPitch, work_.origin.column + first,
            min(end - begin, work_.columns - first), transposed);
    }
  }

 private:
  using Sums = typename Tile::Sums;
  static constexpr int kColumns = Tile::kColumns / Tile::kStorePasses;  // In one pass.
  static constexpr int kPitch = padded_pitch(Tile::kRows);
  static constexpr int kGroupFloats = kPitch * kColumns;

  __device__ __forceinline__ static float* staged_at(uint32_t element) {
    return ptx::dynamic_shared_floats() + element / Tile::kRows * kPitch + element % Tile::kRows;
  }

  __device__ __forceinline__ static void stage(const Sums& tile, int pass) {
    constexpr int kThreadColumns = Sums::kColumns / Tile::kStorePasses;
    float* staged = ptx::dynamic_shared_floats() + Tile::group() * kGroupFloats;
#pragma unroll
    for (int j = 0; j < kThreadColumns; ++j) {
      float* column = staged + tile.column(j) * kPitch;
#pragma unroll
      for (int i = 0; i < Sums::kRows; i += 4) {
        const float4 sums = tile.chunk(i, pass * kThreadColumns + j);
        if constexpr (Tile::PanelA::kLinesAdjacent) {
          *reinterpret_cast<float4*>(column + tile.row(i)) = sums;
        } else {
          column[interleaved_row(tile, i)] = sums.x;
          column[interleaved_row(tile, i + 1)] = sums.y;
          column[interleaved_row(tile, i + 2)] = sums.z;
          column[interleaved_row(tile, i + 3)] = sums.w;
        }
      }
    }
  }

  // Leaves the totals in the first group's place.
  __device__ __forceinline__ static void add_groups() {
    constexpr bool kVectors = Tile::kRows * kColumns >= 4 * Tile::kThreads;
    using Value = std::conditional_t<kVectors, float4, float>;
    constexpr int kWidth = kFloatsIn<Value>;
    for (int element = threadIdx.x * kWidth; element < Tile::kRows * kColumns; element += Tile::kThreads * kWidth) {
      auto* first = reinterpret_cast<Value*>(staged_at(element));
      Value sum = *first;
#pragma unroll
      for (int group = 1; group < Tile::kGroups; ++group) add_to(sum, first[group * kGroupFloats / kWidth]);
      *first = sum;
    }
    __syncthreads();
  }

  // Leaves the cluster's totals for these columns in this block's memory, where no other block reads them.
  __device__ __forceinline__ static void add_cluster(int begin, int end) {
    ptx::sync_cluster_blocks();
#pragma unroll 1
    for (int element = begin * Tile::kRows + threadIdx.x * 4; element < end * Tile::kRows;
         element += Tile::kThreads * 4) {
      float* own = staged_at(element);
      float4 terms[kMostClusterBlocks] = {};
#pragma unroll
      for (int rank = 0; rank < kMostClusterBlocks; ++rank) {
        if (rank < static_cast<int>(gridDim.y))
          terms[rank] = *reinterpret_cast<const float4*>(ptx::in_cluster_block(own, rank));
      }
#pragma unroll
      for (int rank = 1; rank < kMostClusterBlocks; ++rank) add_to(terms[0], terms[rank]);
      *reinterpret_cast<float4*>(own) = terms[0];
    }
    // No block may end, or reuse its memory, while another still reads it.
    ptx::sync_cluster_blocks();
  }

  __device__ __forceinline__ void write(const float* staged, int64_t column, int columns, bool transposed) const {
    const int64_t row = work_.origin.row;
    if (transposed) {
      write_as<float, kColumns, kPitch, 1>(staged, column, row, columns, work_.rows);
    } else if (work_.rows % 4 == 0 && epilogue_.has_aligned_columns()) {
      write_as<float4, Tile::kRows, 1, kPitch>(staged, row, column, work_.rows, columns);
    } else {
      write_as<float, Tile::kRows, 1, kPitch>(staged, row, column, work_.rows, columns);
    }
  }

  // Rows and columns are those of C here. Each thread keeps its row.
  template <class Value, int MostRows, int RowStride, int ColumnStride>
  __device__ __forceinline__ void write_as(const float* staged, int64_t first_row, int64_t first_column, int rows,
                                           int columns) const {
    constexpr int kWidth = kFloatsIn<Value>;
    constexpr int kLanes = MostRows / kWidth;
    static_assert(Tile::kThreads % kLanes == 0, "the threads cover whole columns");
    constexpr int kStep = Tile::kThreads / kLanes;
    constexpr int kUnroll = Tile::kRows * kColumns >= 4 * kWidth * Tile::kThreads ? 4 : 1;
    const int row = threadIdx.x % kLanes * kWidth;
    if (row >= rows) return;
    const auto product = [&](int column) {
      return epilogue_.times_alpha(*reinterpret_cast<const Value*>(staged + row * RowStride + column * ColumnStride));
    };

    if (epilogue_.only_scales()) {
#pragma unroll kUnroll
      for (int column = threadIdx.x / kLanes; column < columns; column += kStep) {
        Epilogue::write(epilogue_.address(first_row + row, first_column + column), product(column));
      }
      return;
    }

    // Reads of C run several columns ahead of the writes, or each would wait for memory alone.
    const auto old = [&](int column) {
      return column < columns ? epilogue_.template old<Value>(first_row + row, first_column + column) : Value{};
    };
#pragma unroll 1
    for (int first = threadIdx.x / kLanes; first < columns; first += kUnroll * kStep) {
      Value ahead[kUnroll];
#pragma unroll
      for (int index = 0; index < kUnroll; ++index) ahead[index] = old(first + index * kStep);
#pragma unroll 1
      for (int column = first; column < min(columns, first + kUnroll * kStep); column += kStep) {
        Epilogue::write(epilogue_.address(first_row + row, first_column + column),
                        epilogue_.finish(first_row + row, first_column + column, product(column), ahead[0]));
#pragma unroll
        for (int index = 1; index < kUnroll; ++index) ahead[index - 1] = ahead[index];
      }
    }
  }

  Epilogue epilogue_;
  Work work_;
  int block_columns_;
};

}  // namespace gemmdock::kernels::simt
