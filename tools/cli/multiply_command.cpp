#include <algorithm>
#include <chrono>
#include <numeric>

#include "core/support/files.hpp"
#include "tools/cli/session.hpp"
#include "tools/cli/terminal.hpp"
#include "tools/workbench/io/npy.hpp"

namespace gemmdock::cli {
namespace {

using io::NpyArray;
using verify::Matrix;
using Shape = std::vector<int64_t>;

struct WrongResult : std::runtime_error {
  using std::runtime_error::runtime_error;
};

struct Input {
  std::string file;
  NpyArray array;
  Matrix matrix{};
  Shape batch_shape{};

  std::string description() const { return fmt::format("{} is {}", file, io::shape_text(array.shape)); }
};

// As in NumPy, a vector is a row on the left and a column on the right.
Input as_input(const std::string& file, const NpyArray& array, bool is_left, bool transpose) {
  Input input{file, array};
  Shape shape = input.array.shape;
  if (shape.empty()) core::fail(GEMMDOCK_INVALID_ARGUMENT, "{} holds a single number, not a matrix", file);
  if (shape.size() == 1) shape.insert(is_left ? shape.begin() : shape.end(), 1);
  input.batch_shape.assign(shape.begin(), shape.end() - 2);
  const int64_t batch =
      std::accumulate(input.batch_shape.begin(), input.batch_shape.end(), int64_t{1}, std::multiplies());
  const int64_t rows = shape.end()[-2];
  const int64_t columns = shape.back();
  const bool by_columns = input.array.fortran_order;
  input.matrix = {const_cast<float*>(input.array.data.get()),
                  rows,
                  columns,
                  batch,
                  by_columns ? 1 : columns,
                  by_columns ? rows : 1,
                  batch == 1 ? 0 : rows * columns,
                  array.parts};
  if (transpose && input.array.shape.size() > 1) input.matrix = input.matrix.transposed();
  return input;
}

Shape result_shape(const Input& a, const Input& b) {
  const auto refuse = [&](const std::string& cause) {
    core::fail(GEMMDOCK_INVALID_ARGUMENT, "cannot multiply: {} and {}; {}", a.description(), b.description(), cause);
  };
  if (a.matrix.columns != b.matrix.rows) {
    refuse(fmt::format("the first has {} columns, but the second has {} rows", a.matrix.columns, b.matrix.rows));
  }
  const size_t rank = std::max(a.batch_shape.size(), b.batch_shape.size());
  const auto widened = [&](Shape sizes) {
    sizes.insert(sizes.begin(), rank - sizes.size(), 1);
    return sizes;
  };
  Shape shape = widened(a.matrix.batch == 1 ? b.batch_shape : a.batch_shape);
  if (b.matrix.batch != 1 && shape != widened(b.batch_shape))
    refuse("the batches must be alike, or one must be a single matrix");
  if (a.array.shape.size() > 1) shape.push_back(a.matrix.rows);
  if (b.array.shape.size() > 1) shape.push_back(b.matrix.columns);
  return shape;
}

// Some matrices of a batch, or some rows of one.
struct Chunk {
  int64_t first_matrix, matrices, first_row, rows;
};

Matrix part_of(Matrix matrix, const Chunk& chunk, bool takes_rows) {
  matrix.data = &matrix.at(chunk.first_matrix, takes_rows ? chunk.first_row : 0, 0);
  matrix.batch = chunk.matrices;
  if (takes_rows) matrix.rows = chunk.rows;
  return matrix;
}

// Chunks bound the memory that C takes, and are still large enough to run at full speed.
std::vector<Chunk> cut(int64_t batch, int64_t m, int64_t n) {
  constexpr int64_t kFloatsPerChunk = 1 << 28, kLeastRows = 4096;
  std::vector<Chunk> chunks;
  if (m == 0 || n == 0) return chunks;
  const int64_t rows = std::min(m, std::max(kLeastRows, kFloatsPerChunk / n));
  const int64_t matrices = std::max<int64_t>(1, kFloatsPerChunk / (m * n));
  for (int64_t matrix = 0; matrix < batch; matrix += matrices) {
    for (int64_t row = 0; row < m; row += rows) {
      chunks.push_back({matrix, std::min(matrices, batch - matrix), row, std::min(rows, m - row)});
    }
  }
  return chunks;
}

gemmdock_call row_major_call(const verify::Product& product, void* c) {
  gemmdock_call call = verify::call_of({.m = product.c.rows,
                                        .n = product.c.columns,
                                        .k = product.a.columns,
                                        .batch = product.c.batch,
                                        .row_major = true,
                                        .alpha = product.alpha,
                                        .beta = product.beta,
                                        .type = product.c.parts == 2 ? GEMMDOCK_COMPLEX64 : GEMMDOCK_FLOAT32});
  const auto pass = [](const Matrix& matrix, gemmdock_transpose& transpose, int64_t& leading, int64_t& stride) {
    const bool by_rows = matrix.column_stride == 1 && matrix.row_stride >= matrix.columns;
    transpose = by_rows ? GEMMDOCK_NO_TRANSPOSE : GEMMDOCK_TRANSPOSE;
    leading = std::max<int64_t>(1, by_rows ? matrix.row_stride : std::max(matrix.column_stride, matrix.rows));
    stride = matrix.batch_stride;
    return matrix.data;
  };
  call.a = pass(product.a, call.transpose_a, call.lda, call.stride_a);
  call.b = pass(product.b, call.transpose_b, call.ldb, call.stride_b);
  call.c = static_cast<float*>(c);
  call.memory = GEMMDOCK_MEMORY_HOST;
  return call;
}

float scalar_flag(const char* flag, const std::string& text, float absent) {
  constexpr double kLargest = std::numeric_limits<float>::max();
  return text.empty() ? absent : static_cast<float>(number_flag(flag, text, -kLargest, kLargest));
}

class MultiplyCommand {
 public:
  int run(CLI::App& app, const Words& words) {
    app.add_option("A", file_a_, "A .npy file: a matrix, a batch of matrices or a vector")
        ->type_name("FILE")
        ->required();
    app.add_option("B", file_b_, "Likewise")->type_name("FILE")->required();
    app.add_option("-o,--output", output_, "Where to write alpha A B + beta C, as .npy")->type_name("FILE")->required();
    app.add_flag("--transa", transpose_a_, "Transpose A");
    app.add_flag("--transb", transpose_b_, "Transpose B");
    app.add_flag("--conja", conjugate_a_, "Conjugate a complex A");
    app.add_flag("--conjb", conjugate_b_, "Conjugate a complex B");
    app.add_option("--alpha", alpha_, "Default 1")->type_name("X");
    app.add_option("--alpha-imag", alpha_imag_, "Its imaginary part")->type_name("X");
    app.add_option("--add", file_c_, "The C to add; it may be the output file")->type_name("FILE");
    app.add_option("--beta", beta_, "Default 1 with --add")->type_name("X");
    app.add_option("--beta-imag", beta_imag_, "Its imaginary part")->type_name("X");
    app.add_flag("--convert", convert_,
                 "Round elements of another type to float32, or to complex64 if any are complex");
    app.add_flag("--no-validate", unchecked_, "Do not check the result against OpenBLAS");
    flags_.add_options(app, Flags::kDevice | Flags::kPlugins);
    app.footer(
        "Examples:\n"
        "  gemmdock multiply a.npy b.npy -o c.npy\n"
        "  gemmdock multiply x.npy x.npy --transa --convert --accuracy strict -o gram.npy");
    parse(app, words);

    const Job job = flags_.job();
    const std::vector<io::Choice> choices = flags_.serving_choices(job);
    if (choices.size() > 1) {
      core::fail(GEMMDOCK_INVALID_ARGUMENT, "--plugin names {} plugins, but multiply uses one", choices.size());
    }
    check_writable(output_);
    const Shape shape = read_operands();
    Session session(job);
    const bench::Contender contender = session.resolve_one(choices.front());
    session.require_backend({contender});
    for (const std::string& note : session.new_notes()) say(note);

    const Matrix& c = product_.c;
    const std::vector<Chunk> chunks = cut(c.batch, c.rows, c.columns);
    try {
      core::write_file_atomically(output_, [&](const core::WriteBytes& write) {
        write(io::npy_preamble(shape, c.parts == 2));
        for (size_t i = 0; i < chunks.size(); ++i) {
          show_progress(i, chunks.size());
          write_chunk(session, contender, chunks[i], write);
        }
      });
    } catch (const WrongResult& wrong) {
      say(wrong.what());
      return kWrongResult;
    }

    const Json json{{"output", output_},
                    {"shape", shape},
                    {"variant", variant_ != nullptr ? variant_->name : Json()},
                    {"seconds", seconds_},
                    {"error", unchecked_ ? Json() : error_}};
    print(flags_.json() ? io::to_text(json)
                        : fmt::format("Wrote {} {} in {}{}{}\n", printable(output_), io::shape_text(shape),
                                      format_seconds(seconds_), variant_ != nullptr ? " with " + variant_->name : "",
                                      unchecked_ ? "" : fmt::format("; error {:.1e} against OpenBLAS", error_)));
    return kSuccess;
  }

 private:
  Shape read_operands() {
    const verify::Scalar alpha(scalar_flag("--alpha", alpha_, 1), scalar_flag("--alpha-imag", alpha_imag_, 0));
    const verify::Scalar beta(scalar_flag("--beta", beta_, file_c_.empty() ? 0 : 1),
                              scalar_flag("--beta-imag", beta_imag_, 0));
    if (beta != 0.0F && file_c_.empty())
      core::fail(GEMMDOCK_INVALID_ARGUMENT, "--beta needs a C to scale; add --add FILE");
    const NpyArray a = io::read_npy(file_a_, convert_), b = io::read_npy(file_b_, convert_);
    if (!file_c_.empty()) c_ = io::read_npy(file_c_, convert_);
    const int64_t parts = alpha.imag() != 0 || beta.imag() != 0 ? 2 : std::max({a.parts, b.parts, c_.parts});
    const auto typed = [&](const std::string& file, const NpyArray& array, bool conjugate) {
      if (array.parts < parts && !convert_)
        core::fail(GEMMDOCK_INVALID_ARGUMENT, "{} is real, but the product is complex; add --convert to widen it",
                   file);
      return array.parts < parts || (parts == 2 && conjugate) ? to_complex(array, conjugate) : array;
    };
    a_ = as_input(file_a_, typed(file_a_, a, conjugate_a_), true, transpose_a_);
    b_ = as_input(file_b_, typed(file_b_, b, conjugate_b_), false, transpose_b_);
    Shape shape = result_shape(a_, b_);

    const int64_t batch = a_.matrix.batch == 1 ? b_.matrix.batch : a_.matrix.batch;
    const int64_t m = a_.matrix.rows;
    const int64_t n = b_.matrix.columns;
    verify::settle({.m = m, .n = n, .batch = std::max<int64_t>(batch, 1)});
    product_ = {a_.matrix, b_.matrix, {nullptr, m, n, batch, n, 1, m * n, parts}, alpha, beta};
    if (file_c_.empty()) return shape;
    c_ = typed(file_c_, c_, false);
    if (c_.shape != shape) {
      core::fail(GEMMDOCK_INVALID_ARGUMENT, "{} is {}, but the product is {}", file_c_, io::shape_text(c_.shape),
                 io::shape_text(shape));
    }
    product_.c.data = const_cast<float*>(c_.data.get());
    // The file's two dimensions are those of a matrix, or else a batch and a vector.
    if (c_.fortran_order) {
      const bool is_matrix = a_.batch_shape.empty() && b_.batch_shape.empty();
      std::tie(product_.c.row_stride, product_.c.column_stride, product_.c.batch_stride) =
          is_matrix ? std::tuple(1L, m, 0L) : std::tuple(batch, batch, 1L);
    }
    return shape;
  }

  void write_chunk(Session& session, const bench::Contender& contender, const Chunk& chunk,
                   const core::WriteBytes& write) {
    const int64_t n = product_.c.columns;
    const Matrix packed{nullptr, chunk.rows, n, chunk.matrices, n, 1, chunk.rows * n, product_.c.parts};
    const size_t bytes = packed.elements() * packed.parts * sizeof(float);
    std::vector<std::byte> before(product_.beta != 0.0F ? bytes : 0);
    const verify::Product product{part_of(product_.a, chunk, true), part_of(product_.b, chunk, false),
                                  packed.with_data(before.data()), product_.alpha, product_.beta};
    for (int64_t i = 0; !before.empty() && i < packed.elements(); ++i) {
      std::copy_n(&product_.c.at(chunk.first_matrix + i / n / chunk.rows, chunk.first_row + i / n % chunk.rows, i % n),
                  packed.parts, product.c.data + i * packed.parts);
    }
    std::vector<std::byte> result = before;
    result.resize(bytes);

    const auto start = std::chrono::steady_clock::now();
    variant_ = multiply(session.engine(), contender, row_major_call(product, result.data())).variant;
    seconds_ += std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
    if (!unchecked_) validate(product, result.data(), chunk);
    write({reinterpret_cast<const char*>(result.data()), result.size()});
  }

  void validate(const verify::Product& product, const void* result, const Chunk& chunk) {
    constexpr auto kAnyData = verify::FamilyKind::kHard;
    const verify::Verdict verdict =
        verify::Validator(product, verify::coverage_for(kAnyData, product), 0)
            .judge(result, verify::tolerance_for(kAnyData, bench::class_of(variant_), product));
    error_ = std::max(error_, verdict.normwise_error);
    if (verdict.right()) return;
    const verify::WrongElement& first = verdict.first;
    throw WrongResult(fmt::format("{} gave a wrong result, so nothing was written: {}C({}, {}) is {}, not {:.9g}",
                                  variant_ != nullptr ? variant_->name : "the host", first.is_imaginary ? "Im " : "",
                                  chunk.first_row + first.row, first.column, first.value, first.expected));
  }

  Flags flags_;
  std::string file_a_, file_b_, file_c_, output_, alpha_, alpha_imag_, beta_, beta_imag_;
  bool transpose_a_ = false, transpose_b_ = false, conjugate_a_ = false, conjugate_b_ = false;
  bool convert_ = false, unchecked_ = false;

  Input a_, b_;
  NpyArray c_;
  verify::Product product_;
  const core::Variant* variant_ = nullptr;
  double seconds_ = 0, error_ = 0;
};

}  // namespace

int multiply_command(CLI::App& app, const Words& words) { return MultiplyCommand().run(app, words); }

}  // namespace gemmdock::cli
