#include "plugins/cpu_simd/schedule.hpp"

#include <algorithm>
#include <limits>
#include <utility>

#include "plugins/cpu_simd/ieee_mode.hpp"
#include "plugins/cpu_simd/thread_pool.hpp"

namespace gemmdock::cpu {
namespace {

using plugin::ceil_div;
using plugin::round_up;

// A core's rates, near enough to rank the variants and to tell when threads pay.
constexpr double kVectorMultiplyAddsPerSecond = 5e9;
constexpr double kFloatsMovedPerSecond = 5e9;
constexpr double kCallSeconds = 1e-7;
constexpr double kLeastSecondsPerThread = 15e-6;

double seconds_alone(const Schedule& schedule) {
  const auto m = static_cast<double>(schedule.product.m);
  const auto n = static_cast<double>(schedule.product.n);
  const auto k = static_cast<double>(schedule.product.k);
  const double arithmetic = m * n * k / (kVectorMultiplyAddsPerSecond * static_cast<double>(schedule.kernels->lanes));
  const double traffic = (m * k + k * n + m * n) / kFloatsMovedPerSecond;
  return static_cast<double>(schedule.batch) * (arithmetic + traffic);
}

// C' = B' A' exchanges the roles: B then fills the vectors, and A is broadcast from wherever it lies.
void exchange_operands(Schedule& schedule) {
  Product& product = schedule.product;
  std::swap(product.m, product.n);
  std::swap(product.a, product.b);
  std::swap(product.c.row_stride, product.c.column_stride);
  std::swap(schedule.stride_a, schedule.stride_b);
}

// Packing a large operand that is used only a few times would take longer than multiplying it.
void choose_method(Schedule& schedule) {
  const Product& product = schedule.product;
  const int64_t narrow = std::min(product.m, product.n);
  const int64_t wide = std::max(product.m, product.n);
  const bool a_is_large = product.m >= product.n;
  const Lines& large = a_is_large ? product.a : product.b;
  const Lines& small = a_is_large ? product.b : product.a;
  const int64_t lanes = schedule.kernels->lanes;
  const bool is_deep = product.k >= 32;

  // Vectors along so narrow a side would be mostly empty. Adding up lanes, and copying the small operand, must pay.
  const bool is_dots = narrow <= std::max(kMaxDotColumns, lanes / 2) && large.depth_stride == 1 && is_deep &&
                       product.k >= 16 * narrow && (small.depth_stride == 1 || wide >= 8 * narrow);
  // A short A needs no streaming, as the blocked method reads it in place. A short B would leave the vectors empty.
  const int64_t shortest_stream = a_is_large ? std::max<int64_t>(129, 20 * narrow) : std::max<int64_t>(32, 8 * narrow);
  const bool is_streamed =
      narrow <= 12 && large.line_stride == 1 && wide >= shortest_stream && (is_deep || (!a_is_large && narrow <= 3));
  // Transposing C must cost far less than transposing A would.
  const bool is_transposed =
      a_is_large && large.line_stride != 1 && narrow <= 128 && wide >= 4 * narrow && is_deep && product.k >= 8 * narrow;

  schedule.method = Method::kBlocked;
  if (is_dots || is_streamed) {
    schedule.method = is_dots ? Method::kDots : Method::kStreamed;
    if (!a_is_large) exchange_operands(schedule);
  } else if (is_transposed) {
    schedule.method = Method::kTransposed;
    exchange_operands(schedule);
  }
}

// A small C over a long k is sliced in depth, and the slices are added in order. The slices must not follow the number
// of threads, or the bits would.
void slice_depth(Schedule& schedule) {
  constexpr int64_t kLeastDepth = 4096;
  constexpr int64_t kMostSlices = 64;
  constexpr int64_t kMostSums = 1 << 20;
  constexpr int64_t kLargestSide = 256;
  const Product& product = schedule.product;
  schedule.part_depth = product.k;
  schedule.depth_parts = 1;
  if (schedule.batch > 1 || product.k < 2 * kLeastDepth || std::max(product.m, product.n) > kLargestSide) return;
  const int64_t slices = std::min({product.k / kLeastDepth, kMostSlices, kMostSums / (product.m * product.n)});
  schedule.part_depth = round_up(ceil_div(product.k, slices), 16);
  schedule.depth_parts = ceil_div(product.k, schedule.part_depth);
}

// Finds the grid of parts that lets the slowest thread finish first. Each part packs its own operands, so that no
// thread ever waits for another; that cost favours few, square parts.
void divide_output(Schedule& schedule) {
  const Product& product = schedule.product;
  const KernelSet& kernels = *schedule.kernels;
  schedule.part_rows = product.m;
  schedule.part_columns = product.n;
  schedule.row_parts = schedule.column_parts = 1;
  schedule.part_batch = schedule.batch;
  schedule.batch_parts = 1;
  if (schedule.threads == 1) return;

  // Several tasks a thread let the others make up for one that is slow, where they cost nothing.
  constexpr int64_t kTasksPerThread = 8;
  const int64_t threads = schedule.threads;
  schedule.part_batch = ceil_div(schedule.batch, threads * kTasksPerThread);
  schedule.batch_parts = ceil_div(schedule.batch, schedule.part_batch);
  const int64_t other_parts = schedule.batch_parts * schedule.depth_parts;
  if (other_parts >= threads * kTasksPerThread / 2) return;

  const auto packing_cost = static_cast<double>(2 * kernels.lanes);  // Of one float, in multiply-adds.
  double least_cost = std::numeric_limits<double>::infinity();
  for (int64_t row_parts = 1; row_parts <= threads; ++row_parts) {
    const int64_t rows = std::min(product.m, round_up(ceil_div(product.m, row_parts), kernels.lanes));
    for (const int64_t column_parts : {std::max<int64_t>(threads / row_parts / other_parts, 1), threads / row_parts}) {
      const int64_t columns = std::min(product.n, round_up(ceil_div(product.n, column_parts), kernels.tile_columns));
      const int64_t rounds = ceil_div(ceil_div(product.m, rows) * ceil_div(product.n, columns) * other_parts, threads);
      const double cost = static_cast<double>(rounds) * (static_cast<double>(rows) * static_cast<double>(columns) +
                                                         packing_cost * static_cast<double>(rows + columns));
      if (cost >= least_cost) continue;
      least_cost = cost;
      schedule.part_rows = rows;
      schedule.part_columns = columns;
    }
  }
  schedule.row_parts = ceil_div(product.m, schedule.part_rows);
  schedule.column_parts = ceil_div(product.n, schedule.part_columns);
  schedule.threads = static_cast<int>(std::min(threads, schedule.tasks()));
}

// The workspace holds each thread's scratch memory, and then the sums of each depth slice.
int64_t slice_floats(const Schedule& schedule) {
  return schedule.depth_parts > 1 ? round_up(schedule.product.m * schedule.product.n, 16) : 0;
}

float* slice_sums(const Schedule& schedule, float* workspace, int64_t slice) {
  return workspace + schedule.threads * schedule.blocking.scratch_floats() + slice * slice_floats(schedule);
}

// Each small matrix of a batch ends before the hardware has learnt to prefetch it. This fetches one of `shares` equal
// shares of the next one.
void prefetch_next(const Product& part, const Schedule& schedule, int64_t share, int64_t shares) {
  constexpr int64_t kMostFloats = 1024;
  constexpr int64_t kCacheLine = 16;
  const auto prefetch = [&](const float* matrix, int64_t stride) {
    if (stride <= 0 || stride > kMostFloats * shares) return;
    const int64_t floats = round_up(ceil_div(stride, shares), kCacheLine);
    for (int64_t offset = 0; offset < floats; offset += kCacheLine) {
      __builtin_prefetch(matrix + stride + share * floats + offset);
      asm volatile("");  // Or GCC takes the function for one with no effect, and drops its calls.
    }
  };
  prefetch(part.a.data, schedule.stride_a);
  prefetch(part.b.data, schedule.stride_b);
  prefetch(part.c.data, schedule.stride_c);
}

// Prefetches that come between the strips overlap with the arithmetic, where a burst of them would hold it up.
void multiply_tiny_of_batch(const Product& part, const Schedule& schedule) {
  constexpr int64_t kShortBurst = 256;
  const int64_t width = part.m * part.k <= kShortBurst ? part.n : schedule.kernels->tile_columns;
  const int64_t strips = ceil_div(part.n, width);
  for (int64_t strip = 0; strip < strips; ++strip) {
    prefetch_next(part, schedule, strip, strips);
    multiply_tiny(*schedule.kernels, part_of(part, 0, part.m, strip * width, std::min(width, part.n - strip * width)));
  }
}

void run_task(const Schedule& schedule, float* workspace, int64_t task, int thread) {
  const IeeeMode ieee_mode;
  const auto next_index = [&task](int64_t count) { return std::exchange(task, task / count) % count; };
  const int64_t row = next_index(schedule.row_parts) * schedule.part_rows;
  const int64_t column = next_index(schedule.column_parts) * schedule.part_columns;
  const int64_t slice = next_index(schedule.depth_parts);
  const int64_t first_matrix = task * schedule.part_batch;

  Product whole = schedule.product;
  if (schedule.depth_parts > 1) {
    const int64_t start = slice * schedule.part_depth;
    whole = into_sums(terms_of(whole, start, std::min(schedule.part_depth, whole.k - start)),
                      slice_sums(schedule, workspace, slice), whole.m);
  }
  const Product first = part_of(whole, row, std::min(schedule.part_rows, whole.m - row), column,
                                std::min(schedule.part_columns, whole.n - column));
  float* scratch = workspace + thread * schedule.blocking.scratch_floats();
  const bool are_tiny = schedule.method == Method::kBlocked && is_tiny(schedule.product);
  for (int64_t matrix = first_matrix; matrix < std::min(first_matrix + schedule.part_batch, schedule.batch); ++matrix) {
    Product part = first;
    part.a.data += matrix * schedule.stride_a;
    part.b.data += matrix * schedule.stride_b;
    part.c.data += matrix * schedule.stride_c;
    if (are_tiny) {
      multiply_tiny_of_batch(part, schedule);
    } else {
      prefetch_next(part, schedule, 0, 1);
      multiply_part(*schedule.kernels, schedule.method, schedule.blocking, part, scratch);
    }
  }
}

void add_slices(const Schedule& schedule, float* workspace) {
  const IeeeMode ieee_mode;
  const Product& product = schedule.product;
  const int64_t count = product.m * product.n;
  float* total = slice_sums(schedule, workspace, 0);
  for (int64_t slice = 1; slice < schedule.depth_parts; ++slice) {
    const float* sums = slice_sums(schedule, workspace, slice);
    for (int64_t index = 0; index < count; ++index) total[index] += sums[index];
  }
  add_sums(total, product.m, product);
}

}  // namespace

Product product_of(const plugin::Problem& problem, const plugin::Operands& operands) {
  return {problem.m,
          problem.n,
          problem.k,
          problem.transpose_a != 0 ? Lines{operands.a, problem.lda, 1} : Lines{operands.a, 1, problem.lda},
          problem.transpose_b != 0 ? Lines{operands.b, 1, problem.ldb} : Lines{operands.b, problem.ldb, 1},
          {operands.c, 1, problem.ldc},
          operands.alpha,
          operands.beta};
}

uint64_t Schedule::workspace_bytes() const {
  return static_cast<uint64_t>(threads * blocking.scratch_floats() + depth_parts * slice_floats(*this)) * sizeof(float);
}

Schedule make_schedule(const KernelSet& kernels, const plugin::Problem& problem, const plugin::Device& device,
                       const plugin::Operands& operands) {
  Schedule schedule{};
  schedule.kernels = &kernels;
  schedule.product = product_of(problem, operands);
  schedule.batch = problem.batch;
  schedule.stride_a = problem.stride_a;
  schedule.stride_b = problem.stride_b;
  schedule.stride_c = problem.stride_c;
  choose_method(schedule);
  slice_depth(schedule);

  const double most_threads = std::clamp<double>(device.cpu_threads, 1, kMostThreads);
  schedule.threads = static_cast<int>(std::clamp(seconds_alone(schedule) / kLeastSecondsPerThread, 1.0, most_threads));
  for (;; schedule.threads /= 2) {
    divide_output(schedule);
    Product part = schedule.product;
    part.m = schedule.part_rows;
    part.n = schedule.part_columns;
    part.k = schedule.part_depth;
    schedule.blocking = choose_blocking(kernels, schedule.method, part);
    if (schedule.threads == 1 || schedule.workspace_bytes() <= device.workspace_cap) return schedule;
  }
}

double estimate_seconds(const Schedule& schedule) { return kCallSeconds + seconds_alone(schedule) / schedule.threads; }

void run(const Schedule& schedule, float* workspace) {
  run_tasks(schedule.tasks(), schedule.threads,
            [&](int64_t task, int thread) { run_task(schedule, workspace, task, thread); });
  if (schedule.depth_parts > 1) add_slices(schedule, workspace);
}

}  // namespace gemmdock::cpu
