#include "core/verify/reference.hpp"

#include <dlfcn.h>
#include <sys/mman.h>
#include <sys/resource.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <mutex>
#include <stdexcept>

#include "core/support/cores.hpp"
#include "core/support/error.hpp"
#include "core/support/text.hpp"
#include "core/verify/parallel.hpp"

namespace gemmdock::verify {
namespace {

constexpr const char* kOpenBlas = GEMMDOCK_OPENBLAS_FILE;

bool is_memory_limited() {
  return std::ranges::any_of(std::array{RLIMIT_AS, RLIMIT_DATA}, [](auto resource) {
    rlimit limit{};
    return getrlimit(resource, &limit) == 0 && limit.rlim_cur != RLIM_INFINITY;
  });
}

// OpenBLAS maps a buffer for each thread that it starts and each that calls it, and retries for ever if it cannot.
void require_room_for_openblas() {
  constexpr uint64_t kBufferBytes = uint64_t{129} << 20U, kStackBytes = uint64_t{8} << 20U,
                     kCodeBytes = uint64_t{48} << 20U;
  constexpr int64_t kMostThreads = 64;
  int64_t threads = std::min<int64_t>(core::usable_cores(), kMostThreads);
  for (const char* variable : {"OPENBLAS_NUM_THREADS", "GOTO_NUM_THREADS", "OMP_NUM_THREADS"}) {
    if (const int64_t limit = core::parse_integer(core::environment(variable).value_or("")).value_or(0); limit > 0) {
      threads = std::min(threads, limit);
      break;
    }
  }
  const bool has_started = dlopen(kOpenBlas, RTLD_NOW | RTLD_NOLOAD) != nullptr;
  const uint64_t bytes = kBufferBytes + (has_started ? 0 : kCodeBytes + (threads - 1) * (kBufferBytes + kStackBytes));
  void* room = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (room == MAP_FAILED) {
    core::fail(GEMMDOCK_OUT_OF_MEMORY,
               "validation needs {} of memory for OpenBLAS, which is past the limit of this process; raise `ulimit -v` "
               "and `ulimit -d`, or lower OPENBLAS_NUM_THREADS",
               core::format_bytes(bytes));
  }
  munmap(room, bytes);
}

// Every function comes from OpenBLAS's own handle: a preloaded BLAS, ours included, must not judge itself.
class OpenBlas {
 public:
  static constexpr int kColumnMajor = 102, kPlain = 111, kTransposed = 112;

  static const OpenBlas& get() {
    static const OpenBlas library;
    return library;
  }

  void (*dgemm)(int, int, int, int, int, int, double, const double*, int, const double*, int, double, double*,
                int) = {};
  int (*get_threads)() = nullptr;
  void (*set_threads)(int) = nullptr;
  const char* (*configuration)() = nullptr;

  // Under a limit on memory, callers take turns with the one buffer that is known to fit.
  [[nodiscard]] std::unique_lock<std::mutex> take_turn() const {
    return is_limited_ ? std::unique_lock(turn_) : std::unique_lock<std::mutex>();
  }

 private:
  OpenBlas() {
    if (is_limited_) require_room_for_openblas();
    handle_ = dlopen(kOpenBlas, RTLD_NOW | RTLD_LOCAL);
    if (handle_ == nullptr) throw std::runtime_error(std::string("validation needs OpenBLAS: ") + dlerror());
    bind(dgemm, "cblas_dgemm");
    bind(get_threads, "openblas_get_num_threads");
    bind(set_threads, "openblas_set_num_threads");
    bind(configuration, "openblas_get_config");
    if (is_limited_) map_buffer();
  }

  // Now, while the room is there. A smaller product would do without.
  void map_buffer() const {
    constexpr int kSide = 128;
    const std::vector<double> zeros(size_t{kSide} * kSide);
    std::vector<double> product(zeros.size());
    dgemm(kColumnMajor, kPlain, kPlain, kSide, kSide, kSide, 1, zeros.data(), kSide, zeros.data(), kSide, 0,
          product.data(), kSide);
  }

  template <class Function>
  void bind(Function*& function, const char* name) {
    function = reinterpret_cast<Function*>(dlsym(handle_, (std::string(GEMMDOCK_OPENBLAS_PREFIX) + name).c_str()));
    if (function == nullptr) throw std::runtime_error(std::string(kOpenBlas) + " has no " + name);
  }

  void* handle_ = nullptr;
  bool is_limited_ = is_memory_limited();
  mutable std::mutex turn_;
};

// Our threads each call OpenBLAS on a block, so it must start none of its own meanwhile.
class SerialOpenBlas {
 public:
  SerialOpenBlas() : threads_(OpenBlas::get().get_threads()) { OpenBlas::get().set_threads(1); }
  // NOLINTNEXTLINE(bugprone-exception-escape): the constructor has loaded the library.
  ~SerialOpenBlas() { OpenBlas::get().set_threads(threads_); }
  SerialOpenBlas(const SerialOpenBlas&) = delete;
  SerialOpenBlas& operator=(const SerialOpenBlas&) = delete;

 private:
  int threads_;
};

constexpr int64_t kBlockLines = 192, kBlockDepth = 128;

Range block_of(int64_t index, int64_t block, int64_t total) {
  return {index * block, std::min(block, total - index * block)};
}

// A block of rows in double precision, in the order that the source has.
struct Packed {
  std::array<double, kBlockLines * kBlockDepth> values;
  int64_t size;
  int leading;
  bool depth_major;
};

GEMMDOCK_VECTORISED void pack(const Matrix& matrix, const Lines& rows, Range lines, Range depth, Packed& packed) {
  packed.depth_major = matrix.column_stride == 1;
  packed.leading = static_cast<int>(packed.depth_major ? depth.size : lines.size);
  packed.size = lines.size * depth.size;
  double* out = packed.values.data();
  if (packed.depth_major) {
    for (int64_t i = 0; i < lines.size; ++i, out += depth.size) {
      const float* source = &matrix.at(0, rows[lines.first + i], depth.first);
      for (int64_t p = 0; p < depth.size; ++p) out[p] = source[p];
    }
    return;
  }
  for (int64_t p = 0; p < depth.size; ++p, out += lines.size) {
    const float* source = &matrix.at(0, 0, depth.first + p);
    if (rows.list.empty()) {
      for (int64_t i = 0; i < lines.size; ++i) out[i] = source[lines.first + i];
    } else {
      for (int64_t i = 0; i < lines.size; ++i) out[i] = source[rows.list[lines.first + i]];
    }
  }
}

GEMMDOCK_VECTORISED void take_magnitudes(Packed& packed) {
  for (int64_t i = 0; i < packed.size; ++i) packed.values[i] = std::fabs(packed.values[i]);
}

struct BlockScratch {
  Packed a, b;
  std::array<double, kBlockLines * kBlockLines> product, magnitude;
};

// Leaves the block's product and magnitude in the scratch, with rows.size as the leading dimension.
void multiply_block(const Matrix& a, const Matrix& b_transposed, const Panel& panel, Range rows, Range columns,
                    Range depth, BlockScratch& scratch) {
  const OpenBlas& blas = OpenBlas::get();
  const int m = static_cast<int>(rows.size);
  const int n = static_cast<int>(columns.size);
  std::fill_n(scratch.product.begin(), m * n, 0.0);
  std::fill_n(scratch.magnitude.begin(), m * n, 0.0);
  for (int64_t done = 0; done < depth.size; done += kBlockDepth) {
    const Range step{depth.first + done, std::min(kBlockDepth, depth.size - done)};
    const auto accumulate = [&](double* sums) {
      const auto turn = blas.take_turn();
      blas.dgemm(OpenBlas::kColumnMajor, scratch.a.depth_major ? OpenBlas::kTransposed : OpenBlas::kPlain,
                 scratch.b.depth_major ? OpenBlas::kPlain : OpenBlas::kTransposed, m, n, static_cast<int>(step.size), 1,
                 scratch.a.values.data(), scratch.a.leading, scratch.b.values.data(), scratch.b.leading, 1, sums, m);
    };
    pack(a, panel.rows, rows, step, scratch.a);
    pack(b_transposed, panel.columns, columns, step, scratch.b);
    accumulate(scratch.product.data());
    take_magnitudes(scratch.a);
    take_magnitudes(scratch.b);
    accumulate(scratch.magnitude.data());
  }
}

GEMMDOCK_VECTORISED void project_block(const Matrix& matrix, Range rows, Range columns, const double* weights,
                                       double* __restrict sum, double* __restrict magnitude) {
  if (matrix.column_stride == 1) {
    for (int64_t i = 0; i < rows.size; ++i) {
      const float* source = &matrix.at(0, rows.first + i, columns.first);
      double row_sum = 0;
      double row_magnitude = 0;
#pragma omp simd reduction(+ : row_sum, row_magnitude)
      for (int64_t j = 0; j < columns.size; ++j) {
        row_sum += source[j] * weights[j];
        row_magnitude += std::fabs(static_cast<double>(source[j]));
      }
      sum[i] = row_sum;
      magnitude[i] = row_magnitude;
    }
    return;
  }
  std::fill_n(sum, rows.size, 0.0);
  std::fill_n(magnitude, rows.size, 0.0);
  for (int64_t j = 0; j < columns.size; ++j) {
    const float* source = &matrix.at(0, rows.first, columns.first + j);
    for (int64_t i = 0; i < rows.size; ++i) {
      sum[i] += source[i] * weights[j];
      magnitude[i] += std::fabs(static_cast<double>(source[i]));
    }
  }
}

constexpr int64_t kWorkPerTask = 1 << 17;  // Elements read.

}  // namespace

Panel multiply_panel(const Matrix& a, const Matrix& b, Lines rows, Lines columns) {
  const int64_t m = rows.count;
  const int64_t n = columns.count;
  const int64_t k = a.columns;
  const int64_t size = m * n * a.batch;
  Panel panel{std::move(rows),
              std::move(columns),
              0,
              a.batch,
              std::make_unique_for_overwrite<double[]>(size),
              std::make_unique_for_overwrite<double[]>(size)};
  if (size == 0) return panel;

  // Few blocks would leave cores idle, so a deep product is also cut along k.
  constexpr int64_t kEnoughTasks = 64;
  const int64_t row_blocks = ceil_div(m, kBlockLines);
  const int64_t blocks_per_matrix = row_blocks * ceil_div(n, kBlockLines);
  const int64_t blocks = blocks_per_matrix * a.batch;
  const int64_t slice = std::max(4 * kBlockDepth, ceil_div(k, ceil_div(kEnoughTasks, blocks)));
  const int64_t slices = std::max<int64_t>(1, ceil_div(k, slice));
  if (slices > 1) {
    std::fill_n(panel.product.get(), size, 0.0);
    std::fill_n(panel.magnitude.get(), size, 0.0);
  }

  const SerialOpenBlas serial;
  std::mutex adding;
  const int64_t block_m = std::min(m, kBlockLines);
  const int64_t block_n = std::min(n, kBlockLines);
  const int64_t work = (block_m + block_n) * std::min(k, slice) + block_m * block_n;
  parallel_ranges(blocks * slices, ceil_div(kWorkPerTask, work), [&](int64_t first, int64_t last) {
    thread_local const auto scratch = std::make_unique_for_overwrite<BlockScratch>();
    for (int64_t task = first; task < last; ++task) {
      const int64_t item = task % blocks / blocks_per_matrix;
      const Range block_rows = block_of(task % row_blocks, kBlockLines, m);
      const Range block_columns = block_of(task % blocks_per_matrix / row_blocks, kBlockLines, n);
      multiply_block(a.only(item), b.only(item).transposed(), panel, block_rows, block_columns,
                     block_of(task / blocks, slice, k), *scratch);
      std::unique_lock lock(adding, std::defer_lock);
      if (slices > 1) lock.lock();
      for (int64_t j = 0; j < block_columns.size; ++j) {
        const int64_t to = (item * n + block_columns.first + j) * m + block_rows.first;
        const int64_t from = j * block_rows.size;
        for (int64_t i = 0; i < block_rows.size; ++i) {
          panel.product[to + i] = scratch->product[from + i] + (slices > 1 ? panel.product[to + i] : 0);
          panel.magnitude[to + i] = scratch->magnitude[from + i] + (slices > 1 ? panel.magnitude[to + i] : 0);
        }
      }
    }
  });
  return panel;
}

Projection project(const Matrix& matrix, const std::vector<double>& weights) {
  const int64_t m = matrix.rows;
  const int64_t n = matrix.columns;
  Projection result{std::vector<double>(m * matrix.batch), std::vector<double>(m * matrix.batch)};
  if (matrix.elements() == 0) return result;

  // Blocks are long in the direction that is contiguous.
  constexpr int64_t kMostRows = 1024;
  const int64_t block_m = std::min({m, kMostRows, matrix.column_stride == 1 ? ceil_div(kWorkPerTask, n) : m});
  const int64_t block_n = std::min(n, ceil_div(4 * kWorkPerTask, block_m));
  const int64_t row_blocks = ceil_div(m, block_m);
  const int64_t blocks = row_blocks * ceil_div(n, block_n);
  const int64_t weight_stride = static_cast<int64_t>(weights.size()) == n ? 0 : n;
  std::mutex adding;
  parallel_ranges(blocks * matrix.batch, ceil_div(kWorkPerTask, block_m * block_n), [&](int64_t first, int64_t last) {
    std::array<double, kMostRows> sum;
    std::array<double, kMostRows> magnitude;
    for (int64_t task = first; task < last; ++task) {
      const int64_t item = task / blocks;
      const Range rows = block_of(task % row_blocks, block_m, m);
      const Range columns = block_of(task % blocks / row_blocks, block_n, n);
      project_block(matrix.only(item), rows, columns, &weights[item * weight_stride + columns.first], sum.data(),
                    magnitude.data());
      std::unique_lock lock(adding, std::defer_lock);
      if (block_n < n) lock.lock();
      for (int64_t i = 0; i < rows.size; ++i) {
        result.sum[item * m + rows.first + i] += sum[i];
        result.magnitude[item * m + rows.first + i] += magnitude[i];
      }
    }
  });
  return result;
}

std::string reference_library() { return OpenBlas::get().configuration(); }

}  // namespace gemmdock::verify
