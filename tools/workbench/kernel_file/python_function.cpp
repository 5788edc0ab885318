// Calls a Python function in the user's interpreter, which runs python_server.py. The matrices pass through shared
// memory; the server times the function itself, on its own copies.
#include <poll.h>
#include <sys/mman.h>
#include <sys/socket.h>

#include <cstring>

#include "core/cuda/context.hpp"
#include "core/cuda/memory.hpp"
#include "core/support/descriptor.hpp"
#include "core/support/error.hpp"
#include "core/support/hash.hpp"
#include "tools/workbench/bench/process.hpp"
#include "tools/workbench/bench/toolkit.hpp"
#include "tools/workbench/io/json.hpp"
#include "tools/workbench/kernel_file/kernel.hpp"
#include "tools/workbench/kernel_file/product.hpp"

namespace gemmdock::kernel_file {
namespace {

using io::Json;

constexpr const char* kServer =
#include "python_server.inc"
    ;

class Interpreter {
 public:
  Interpreter(std::vector<std::string> command, std::string file, bool on_gpu, double timeout_seconds)
      : command_(std::move(command)), file_(std::move(file)), on_gpu_(on_gpu), timeout_seconds_(timeout_seconds) {
    start();
  }

  void multiply(const Matrices& matrices, const Sizes& sizes, void* stream) {
    const auto [m, n, k, lda, ldb, ldc] = sizes;
    const std::array bytes{sizeof(float) * m * k, sizeof(float) * k * n, sizeof(float) * m * n};
    const std::array<size_t, 3> starts{0, bytes[0], bytes[0] + bytes[1]};
    reserve(starts[2] + bytes[2]);
    for (const size_t i : {0, 1}) copy(mapping_.get() + starts[i], matrices[i], bytes[i], stream);
    const Json reply = ask({{"request", "multiply"}, {"m", m}, {"n", n}, {"k", k}, {"gpu", gpu()}});
    for (size_t i = io::is_true(reply, "changed_inputs") ? 0 : 2; i < matrices.size(); ++i)
      copy(matrices[i], mapping_.get() + starts[i], bytes[i], stream);
  }

  // On the matrices that were multiplied last.
  bench::Interval sample(const bench::Sample& sample) {
    const Json reply = ask({{"request", sample.is_profiled ? "profile" : "time"},
                            {"calls", sample.calls * sample.batch},
                            {"copies", sample.copies * (sample.copies > 1 ? sample.batch : 1)}});
    return {io::number_at(reply, "seconds"), io::number_at(reply, "straggling_seconds")};
  }

 private:
  Json gpu() const { return on_gpu_ ? Json(cuda::ContextScope().gpu()) : Json(); }

  void start() {
    std::array<int, 2> ends{};
    if (!memory_.is_open() || socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends.data()) != 0)
      core::fail(GEMMDOCK_SYSTEM_ERROR, "cannot connect to Python: {}", core::errno_text());
    socket_.emplace(ends[0]);
    {
      const core::Descriptor theirs(ends[1]);
      std::vector<std::string> command = command_;
      command.insert(command.end(), {std::to_string(theirs.get()), std::to_string(memory_.get())});
      // What the file prints must not spoil the results.
      process_.emplace(command, STDERR_FILENO, std::vector{theirs.get(), memory_.get()});
    }
    receive();  // PyTorch is imported, which takes as long as it takes. The file's own import comes next.
    pollfd waiting{socket_->get(), POLLIN, 0};
    if (TEMP_FAILURE_RETRY(poll(&waiting, 1, static_cast<int>(1000 * timeout_seconds_))) == 0) {
      process_.reset();
      core::fail(GEMMDOCK_PLUGIN_ERROR,
                 "{}: importing it timed out after {:.3g} s; put what it runs under `if __name__ == \"__main__\":`, "
                 "or raise --timeout",
                 file_, timeout_seconds_);
    }
    receive();
  }

  Json ask(const Json& request) {
    if (!process_) start();
    const std::string text = io::to_text(request, -1);
    send(socket_->get(), text.data(), text.size(), MSG_NOSIGNAL);
    return receive();
  }

  Json receive() {
    std::string text(1 << 16, '\0');
    const ssize_t count = TEMP_FAILURE_RETRY(recv(socket_->get(), text.data(), text.size(), 0));
    Json reply = count > 0 ? io::parse_json(text.substr(0, count), "Python's reply")
                           : Json{{"error", "Python " + bench::describe_end(process_->wait())}, {"ends", true}};
    if (io::is_true(reply, "ends")) process_.reset();
    if (!io::has(reply, "error")) return reply;
    throw core::Error(io::is_true(reply, "lacks") ? GEMMDOCK_SYSTEM_ERROR : GEMMDOCK_PLUGIN_ERROR,
                      io::text_at(reply, "error"));
  }

  void reserve(size_t bytes) {
    if (bytes <= capacity_) return;
    void* address = ftruncate(memory_.get(), static_cast<off_t>(bytes)) != 0
                        ? MAP_FAILED
                        : mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_SHARED, memory_.get(), 0);
    if (address == MAP_FAILED)
      core::fail(GEMMDOCK_OUT_OF_MEMORY, "cannot share {} with Python", core::format_bytes(bytes));
    mapping_ = {static_cast<std::byte*>(address), [bytes](std::byte* data) { munmap(data, bytes); }};
    capacity_ = bytes;
  }

  void copy(void* destination, const void* source, size_t bytes, void* stream) const {
    if (!on_gpu_) return static_cast<void>(std::memcpy(destination, source, bytes));
    cuda::copy_async(destination, source, bytes, static_cast<cuda::StreamHandle>(stream));
    cuda::driver().synchronize_stream(static_cast<cuda::StreamHandle>(stream));
  }

  std::vector<std::string> command_;
  std::string file_;
  bool on_gpu_;
  double timeout_seconds_;
  core::Descriptor memory_{memfd_create("gemmdock", MFD_CLOEXEC)};
  bench::Memory mapping_;
  size_t capacity_ = 0;
  std::optional<core::Descriptor> socket_;
  std::optional<bench::Process> process_;
};

}  // namespace

void build_python_function(const SourceFile& file, const gemmdock_device& device, double timeout_seconds,
                           Kernel& kernel) {
  using enum Argument;
  Launch& launch = kernel.launch;
  if (!launch.arguments.empty() || !launch.macros.empty() || launch.is_column_major) {
    core::fail(GEMMDOCK_PLUGIN_ERROR, "{}: the settings arguments, layout and -D do not apply to Python",
               file.path.string());
  }
  launch.arguments = {kA, kB, kC, kM, kN, kK};
  const std::string name = core::environment("GEMMDOCK_PYTHON").value_or("python3");
  const auto python = bench::find_program(name);
  if (!python) {
    core::fail(GEMMDOCK_SYSTEM_ERROR, "{} needs Python, but {} is missing; set GEMMDOCK_PYTHON to your interpreter",
               file.path.string(), name);
  }
  const bool on_gpu = device.backend == GEMMDOCK_BACKEND_CUDA;
  const std::string entry = launch.entry.empty() ? "matmul" : launch.entry;
  const auto interpreter = std::make_shared<Interpreter>(
      std::vector<std::string>{*python, "-B", "-c", kServer, file.path, entry, on_gpu ? "cuda" : "cpu"}, file.path,
      on_gpu, timeout_seconds);

  kernel.version = fmt::format("{:016x}", core::hash_text(file.text));
  kernel.descriptor = describe_callback(device.backend);
  kernel.sampler = [interpreter](const bench::Sample& sample) { return interpreter->sample(sample); };
  kernel.multiply = [&launch, interpreter](const gemmdock_problem& problem, const gemmdock_operands& operands,
                                           void* stream) {
    for (int64_t item = 0; item < problem.batch; ++item)
      interpreter->multiply(matrices_of(launch, problem, operands, item), sizes_of(launch, problem), stream);
  };
}

}  // namespace gemmdock::kernel_file
