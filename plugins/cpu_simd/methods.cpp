#include "plugins/cpu_simd/methods.hpp"

#include <unistd.h>

#include <algorithm>
#include <gemmdock/plugin.hpp>

namespace gemmdock::cpu {
namespace {

using plugin::ceil_div;
using plugin::round_up;

constexpr int64_t kCacheLine = 16;            // Floats, as are all sizes here.
constexpr int64_t kMostPackedColumns = 3072;  // Of B, whose panels stay in the L3 cache.
constexpr int64_t kMostBufferedColumns = 2048;
constexpr int64_t kDotBlockFloats = 4096;
constexpr int64_t kStreamedRows = 8192;
constexpr int64_t kStreamedRuns = 8;  // As many as the L1 cache has ways, since they may all map to one set.
constexpr int64_t kStreamedStretch = 528;

// A block of A stays in the L2 cache, and leaves room for B and C to pass through.
int64_t a_block_floats() {
  static const int64_t l2_bytes = std::clamp<int64_t>(sysconf(_SC_LEVEL2_CACHE_SIZE), 256 << 10, 2 << 20);
  return l2_bytes / int64_t{sizeof(float)} * 2 / 5;
}

// The size of the fewest equal blocks, of at most about `limit`, that cover `extent`. So no last block is a sliver.
int64_t even_block(int64_t extent, int64_t limit, int64_t multiple) {
  return round_up(extent <= limit ? extent : ceil_div(extent, ceil_div(extent, limit)), multiple);
}

// Columns that are a power of two apart would compete for the same cache sets.
int64_t padded(int64_t rows) { return (ceil_div(rows, kCacheLine) | 1) * kCacheLine; }

Blocking blocking_for_cache(const KernelSet& kernels, const Product& part) {
  Blocking blocking{};
  blocking.segment = even_block(part.k, kernels.max_segment, 8);
  blocking.rows = even_block(part.m, a_block_floats() / blocking.segment, kernels.tile_rows);

  // Packing pays when an operand is used often, or when its strides would defeat the caches and the prefetchers.
  const bool a_is_compact = part.a.depth_stride <= 128;
  blocking.packs_a = part.a.line_stride != 1 || !a_is_compact || part.n > 128;
  const bool b_is_compact = part.b.depth_stride <= 64;
  blocking.packs_b = !b_is_compact || part.m > 256;

  // Under a short A, a deep block lets an unpacked B arrive in long runs.
  const int64_t segments = blocking.packs_b ? 1 : a_block_floats() / (blocking.rows * blocking.segment);
  blocking.depth = blocking.segment * std::clamp<int64_t>(segments, 1, ceil_div(part.k, blocking.segment));

  blocking.columns = blocking.packs_b ? even_block(part.n, kMostPackedColumns, kernels.tile_columns) : part.n;
  if (blocking.packs_a) blocking.a_floats = round_up(blocking.rows * blocking.depth + kPackOverrun, kCacheLine);
  if (blocking.packs_b) blocking.b_floats = round_up(blocking.columns * blocking.depth + kPackOverrun, kCacheLine);
  return blocking;
}

// Two even strips keep the FMA units busier than a full one and a sliver. Panels have a fixed width, though.
int64_t strip_width(const KernelSet& kernels, int64_t columns_left, bool b_is_packed) {
  const int64_t full = kernels.tile_columns;
  if (columns_left <= full) return columns_left;
  return b_is_packed || columns_left >= 2 * full ? full : (columns_left + 1) / 2;
}

class BlockedMultiplier {
 public:
  BlockedMultiplier(const KernelSet& kernels, const Blocking& blocking, float* scratch)
      : kernels_(kernels), blocking_(blocking), a_panels_(scratch), b_panels_(scratch + blocking.a_floats) {}

  void multiply(const Product& product) const {
    for (int64_t column = 0; column < product.n; column += blocking_.columns) {
      const int64_t columns = std::min(blocking_.columns, product.n - column);
      for (int64_t start = 0; start < product.k; start += blocking_.depth) {
        const Product terms = terms_of(product, start, std::min(blocking_.depth, product.k - start));
        for (int64_t row = 0; row < product.m; row += blocking_.rows) {
          multiply_block(part_of(terms, row, std::min(blocking_.rows, product.m - row), column, columns), row == 0);
        }
      }
    }
  }

  // Multiplies operands that are already where the blocking wants them, or are packed here as the strips need them.
  void multiply_block(Product block, bool b_is_new) const {
    Strip strip{block, kernels_.tile_rows, nullptr, 0, true};
    if (blocking_.packs_a) {
      kernels_.pack_a(block.a, block.m, block.k, a_panels_);
      block.a = {a_panels_, 1, kernels_.tile_rows};
      strip.a_tile_stride = kernels_.tile_rows * block.k;
    }
    // A B that is contiguous in depth is packed a panel at a time, which leaves that panel in the L1 cache.
    const bool packs_b = blocking_.packs_b && b_is_new;
    const bool packs_by_panel = packs_b && block.b.line_stride != 1;
    if (packs_b && !packs_by_panel) kernels_.pack_b(block.b, block.n, block.k, b_panels_);

    for (int64_t column = 0, columns = 0; column < block.n; column += columns) {
      columns = strip_width(kernels_, block.n - column, blocking_.packs_b);
      Product whole_depth = part_of(block, 0, block.m, column, columns);
      if (blocking_.packs_b) {
        float* panel = b_panels_ + column * block.k;
        if (packs_by_panel) kernels_.pack_b(whole_depth.b, columns, block.k, panel);
        whole_depth.b = {panel, 1, kernels_.tile_columns};
      }
      for (int64_t start = 0; start < block.k; start += blocking_.segment) {
        strip.product = terms_of(whole_depth, start, std::min(blocking_.segment, block.k - start));
        aim_prefetch(strip, block.k - start);
        kernels_.multiply_strip(strip);
      }
    }
  }

 private:
  void aim_prefetch(Strip& strip, int64_t depth_left) const {
    const Product& product = strip.product;
    if (blocking_.packs_b) {
      strip.upcoming = product.b.data + product.n * product.k;
      strip.upcoming_stride = product.k;
    } else {
      const bool goes_deeper = depth_left > product.k;
      strip.upcoming =
          goes_deeper ? lines_from(product.b, 0, product.k).data : lines_from(product.b, product.n, 0).data;
      strip.upcoming_stride = product.b.line_stride;
    }
  }

  const KernelSet& kernels_;
  const Blocking& blocking_;
  float* a_panels_;
  float* b_panels_;
};

void multiply_transposed(const KernelSet& kernels, const Blocking& blocking, const Product& product, float* scratch) {
  float* sums = scratch + blocking.a_floats + blocking.b_floats;
  const int64_t leading = padded(product.m);
  for (int64_t column = 0; column < product.n; column += blocking.columns) {
    const Product block = part_of(product, 0, product.m, column, std::min(blocking.columns, product.n - column));
    BlockedMultiplier(kernels, blocking, scratch).multiply(into_sums(block, sums, leading));
    add_sums(sums, leading, block);
  }
}

// Sweeps down a few columns of A at a time. Their sums gather in a buffer, which joins C before its error can grow.
void multiply_streamed(const KernelSet& kernels, const Blocking& blocking, const Product& product, float* sums) {
  const int64_t leading = padded(blocking.rows);
  // All strips pass over a short stretch of the columns while that is still in the L1 cache.
  const int64_t stretch = product.n <= kernels.tile_columns ? blocking.rows : kStreamedStretch;
  const BlockedMultiplier multiplier(kernels, blocking, sums);
  for (int64_t row = 0; row < product.m; row += blocking.rows) {
    const Product rows = part_of(product, row, std::min(blocking.rows, product.m - row), 0, product.n);
    for (int64_t start = 0; start < product.k; start += blocking.depth) {
      const Product block = terms_of(rows, start, std::min(blocking.depth, product.k - start));
      const Product buffered = into_sums(block, sums, leading);
      for (int64_t first = 0; first < block.k; first += blocking.segment) {
        const Product sweep = terms_of(buffered, first, std::min(blocking.segment, block.k - first));
        for (int64_t top = 0; top < sweep.m; top += stretch) {
          multiplier.multiply_block(part_of(sweep, top, std::min(stretch, sweep.m - top), 0, sweep.n), false);
        }
      }
      add_sums(sums, leading, block);
    }
  }
}

void multiply_dots(const KernelSet& kernels, const Blocking& blocking, const Product& product, float* copy_of_b) {
  const int64_t group = even_block(product.n, kMaxDotColumns, 1);
  for (int64_t start = 0; start < product.k; start += blocking.depth) {
    Product terms = terms_of(product, start, std::min(blocking.depth, product.k - start));
    if (blocking.packs_b) {
      const int64_t leading = padded(blocking.depth);
      for (int64_t column = 0; column < terms.n; ++column) {
        for (int64_t depth = 0; depth < terms.k; ++depth) {
          copy_of_b[column * leading + depth] = *lines_from(terms.b, column, depth).data;
        }
      }
      terms.b = {copy_of_b, leading, 1};
    }
    for (int64_t row = 0; row < terms.m; row += blocking.rows) {
      const Product rows = part_of(terms, row, std::min(blocking.rows, terms.m - row), 0, terms.n);
      for (int64_t first = 0; first < rows.k; first += blocking.segment) {
        const Product segment = terms_of(rows, first, std::min(blocking.segment, rows.k - first));
        for (int64_t column = 0; column < segment.n; column += group) {
          kernels.multiply_dots(part_of(segment, 0, segment.m, column, std::min(group, segment.n - column)));
        }
      }
    }
  }
}

}  // namespace

Blocking choose_blocking(const KernelSet& kernels, Method method, const Product& part) {
  Blocking blocking{};
  switch (method) {
    case Method::kBlocked:
      return blocking_for_cache(kernels, part);
    case Method::kTransposed:
      blocking = blocking_for_cache(kernels, part);
      blocking.columns = std::min(blocking.columns, even_block(part.n, kMostBufferedColumns, kernels.tile_columns));
      blocking.sum_floats = padded(part.m) * blocking.columns;
      break;
    case Method::kStreamed:
      blocking.rows = even_block(part.m, kStreamedRows, kernels.tile_rows);
      blocking.columns = part.n;
      blocking.segment = kStreamedRuns;
      blocking.depth = 128 * blocking.segment;
      blocking.sum_floats = padded(blocking.rows) * part.n;
      break;
    case Method::kDots:
      blocking.segment = even_block(part.k, kernels.max_segment * kernels.lanes, kernels.lanes);
      // As deep as lets B stay in the L2 cache, so that A arrives in long runs.
      blocking.depth = blocking.segment * std::clamp<int64_t>(a_block_floats() / (part.n * blocking.segment), 1,
                                                              ceil_div(part.k, blocking.segment));
      // Each group of columns after the first finds these rows of A in the cache.
      blocking.rows = round_up(ceil_div(kDotBlockFloats, blocking.segment), 4);
      blocking.packs_b = part.b.depth_stride != 1;
      if (blocking.packs_b) blocking.b_floats = padded(blocking.depth) * part.n;
      break;
  }
  return blocking;
}

void multiply_part(const KernelSet& kernels, Method method, const Blocking& blocking, const Product& part,
                   float* scratch) {
  switch (method) {
    case Method::kBlocked:
      return BlockedMultiplier(kernels, blocking, scratch).multiply(part);
    case Method::kTransposed:
      return multiply_transposed(kernels, blocking, part, scratch);
    case Method::kStreamed:
      return multiply_streamed(kernels, blocking, part, scratch);
    case Method::kDots:
      return multiply_dots(kernels, blocking, part, scratch);
  }
}

bool is_tiny(const Product& product) {
  constexpr int64_t kLongestSide = 64;
  return product.a.line_stride == 1 && std::max({product.m, product.n, product.k}) <= kLongestSide;
}

void multiply_tiny(const KernelSet& kernels, const Product& product) {
  Strip strip{product, kernels.tile_rows, product.b.data, 0, false};
  Product& part = strip.product;
  for (int64_t left = product.n; left > 0; left -= part.n) {
    part.n = strip_width(kernels, left, false);
    kernels.multiply_strip(strip);
    part.b.data += part.n * part.b.line_stride;
    part.c.data += part.n * part.c.column_stride;
  }
}

void add_sums(const float* sums, int64_t leading, const Product& product) {
  const auto [data, row_stride, column_stride] = product.c;
  const float alpha = product.alpha;
  const float beta = product.beta;
  // Squares keep the cache lines of both sides in use, whichever way C lies.
  const int64_t height = row_stride == 1 ? product.m : 8;
  for (int64_t top = 0; top < product.m; top += height) {
    const int64_t bottom = std::min(top + height, product.m);
    for (int64_t column = 0; column < product.n; ++column) {
      for (int64_t row = top; row < bottom; ++row) {
        float& c = data[row * row_stride + column * column_stride];
        const float term = alpha * sums[row + column * leading];
        c = beta == 0 ? term : term + beta * c;
      }
    }
  }
}

}  // namespace gemmdock::cpu
