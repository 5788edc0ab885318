// A cuBLAS program that leans on CUDA's rules for streams, graphs and memory, and knows nothing of gemmdock. It runs
// the cases that it is given by name, and prints each that fails.
#include <cublas_v2.h>
#include <cuda_runtime.h>
#include <unistd.h>

#include <cstdio>
#include <cstdlib>
#include <deque>
#include <map>
#include <string>
#include <thread>
#include <vector>

// CUDA 13 gave the plain names to the versions that take edge data.
#if CUDART_VERSION < 13000
#define cudaGraphAddNode cudaGraphAddNode_v2
#define cudaGraphGetEdges cudaGraphGetEdges_v2
#define cudaStreamUpdateCaptureDependencies cudaStreamUpdateCaptureDependencies_v2
#endif

namespace {

constexpr int kSide = 2048;
constexpr size_t kMiB = size_t{1} << 20U;
cublasHandle_t cublas;
cudaStream_t main_stream, side_stream;

#define CHECK(call) check(call, #call)
void check(int status, const char* call) {
  if (status == 0) return;
  std::printf("%s returned %d\n", call, status);
  std::exit(1);
}

__global__ void set_all(float* matrix, float value) { matrix[size_t{blockIdx.x} * blockDim.x + threadIdx.x] = value; }

__global__ void count_others(const float* matrix, float value, int* count) {
  if (matrix[size_t{blockIdx.x} * blockDim.x + threadIdx.x] != value) *count = 1;
}

__global__ void signal_then_write_late(volatile int* word) {
#if __CUDA_ARCH__ >= 900
  asm volatile("griddepcontrol.launch_dependents;");
#endif
  for (const long long end = clock64() + 4'000'000; clock64() < end;) {
  }
  *word = 1;
}

__global__ void copy_without_waiting(volatile int* words) { words[1] = words[0]; }

struct Matrix {
  explicit Matrix(float value, int size = kSide) : side(size) {
    CHECK(cudaMalloc(&data, sizeof(float) * side * side));
    set(value);
  }
  ~Matrix() { cudaFree(data); }
  Matrix(const Matrix&) = delete;

  void set(float value) const {
    set_all<<<side * side / 256, 256>>>(data, value);
    CHECK(cudaDeviceSynchronize());
  }

  // Spoils the matrix, so that only another product can pass again.
  [[nodiscard]] bool held(float value) const {
    int* count = nullptr;
    CHECK(cudaDeviceSynchronize());
    CHECK(cudaMallocHost(&count, sizeof(int)));
    *count = 0;
    count_others<<<side * side / 256, 256>>>(data, value, count);
    set(-1);
    const bool is_right = *count == 0;
    cudaFreeHost(count);
    return is_right;
  }

  float* data = nullptr;
  int side;
};

void square(const Matrix& a, const Matrix& c, int side = 0, cublasHandle_t handle = cublas) {
  const float one = 1, zero = 0;
  const int n = side != 0 ? side : a.side;
  CHECK(cublasSgemm(handle, CUBLAS_OP_N, CUBLAS_OP_N, n, n, n, &one, a.data, n, a.data, n, &zero, c.data, n));
}

template <class Work>
cudaGraph_t captured(const Work& work) {
  cudaGraph_t graph = nullptr;
  CHECK(cudaStreamBeginCapture(main_stream, cudaStreamCaptureModeGlobal));
  work();
  CHECK(cudaStreamEndCapture(main_stream, &graph));
  return graph;
}

// The executable alone then holds whatever the graph needs.
cudaGraphExec_t consumed(cudaGraph_t graph) {
  cudaGraphExec_t executable = nullptr;
  CHECK(cudaGraphInstantiate(&executable, graph, 0));
  CHECK(cudaGraphDestroy(graph));
  return executable;
}

size_t free_bytes() {
  size_t free = 0, total = 0;
  CHECK(cudaMemGetInfo(&free, &total));
  return free;
}

// Two products with different results, so that sharing workspace shows.
struct Pair {
  Pair() { square(twos, first); }

  template <class Launch>
  [[nodiscard]] bool is_right_after(const Launch& launch) const {
    bool is_right = true;
    for (int round = 0; round < 10; ++round) {
      launch();
      is_right = first.held(4 * kSide) && second.held(25 * kSide) && is_right;
    }
    return is_right;
  }
  [[nodiscard]] bool is_right_from(cudaGraphExec_t graph) const {
    const bool is_right = is_right_after([&] { CHECK(cudaGraphLaunch(graph, main_stream)); });
    CHECK(cudaGraphExecDestroy(graph));
    return is_right;
  }

  Matrix twos{2}, fives{5}, first{0}, second{0};
};

bool branches_of_one_stream() {
  const Pair p;
  return p.is_right_from(consumed(captured([&] {
    square(p.twos, p.first);
    CHECK(cudaStreamUpdateCaptureDependencies(main_stream, nullptr, nullptr, 0, cudaStreamSetCaptureDependencies));
    square(p.fives, p.second);
  })));
}

bool a_graph_and_a_clone_at_once() {
  const Pair p;
  cudaGraph_t original = captured([&] { square(p.twos, p.first); }), clone = nullptr;
  CHECK(cudaGraphClone(&clone, original));
  CHECK(cudaGraphDestroy(original));
  cudaGraphExec_t one = consumed(clone), other = consumed(captured([&] { square(p.fives, p.second); }));
  const bool is_right =
      p.is_right_after([&] { CHECK(cudaGraphLaunch(one, main_stream) + cudaGraphLaunch(other, side_stream)); });
  CHECK(cudaGraphExecDestroy(one) + cudaGraphExecDestroy(other));
  return is_right;
}

bool a_child_beside_a_conditional_body() {
  const Pair p;
  cudaGraph_t parent = nullptr, child = captured([&] { square(p.twos, p.first); });
  cudaGraphNode_t node = nullptr;
  CHECK(cudaGraphCreate(&parent, 0));
  CHECK(cudaGraphAddChildGraphNode(&node, parent, nullptr, 0, child));
  CHECK(cudaGraphDestroy(child));
  cudaGraphNodeParams branch{};
  branch.type = cudaGraphNodeTypeConditional;
  branch.conditional.type = cudaGraphCondTypeIf;
  branch.conditional.size = 1;
  CHECK(cudaGraphConditionalHandleCreate(&branch.conditional.handle, parent, 1, cudaGraphCondAssignDefault));
  CHECK(cudaGraphAddNode(&node, parent, nullptr, nullptr, 0, &branch));
  CHECK(cudaStreamBeginCaptureToGraph(main_stream, branch.conditional.phGraph_out[0], nullptr, nullptr, 0,
                                      cudaStreamCaptureModeGlobal));
  square(p.fives, p.second);
  CHECK(cudaStreamEndCapture(main_stream, nullptr));
  return p.is_right_from(consumed(parent));
}

bool edges_have_no_data() {
  const Pair p;
  cudaGraph_t graph =
      captured([&] { square(p.twos, p.first), square(p.fives, p.second, 64), square(p.fives, p.second); });
  size_t count = 64;
  std::vector<cudaGraphNode_t> from(count), to(count);
  CHECK(cudaGraphGetEdges(graph, from.data(), to.data(), nullptr, &count));
  return p.is_right_from(consumed(graph));
}

// Only the kernel right before a dependent launch may still be running.
bool a_dependent_launch_sees_all_before_the_product() {
  const Pair p;
  int* words = nullptr;
  CHECK(cudaMalloc(&words, 2 * sizeof(int)));
  bool is_right = true;
  for (int round = 0; round < 3; ++round) {
    for (const int side : {1, 8, 32, 100, 256, 512, 1024, kSide}) {
      CHECK(cudaMemsetAsync(words, 0, 2 * sizeof(int), main_stream));
      signal_then_write_late<<<1, 1, 0, main_stream>>>(words);
      square(p.twos, p.first, side);
      cudaLaunchAttribute early{};
      early.id = cudaLaunchAttributeProgrammaticStreamSerialization;
      early.val.programmaticStreamSerializationAllowed = 1;
      const cudaLaunchConfig_t launch{dim3(1), dim3(1), 0, main_stream, &early, 1};
      CHECK(cudaLaunchKernelEx(&launch, copy_without_waiting, static_cast<volatile int*>(words)));
      int seen = 0;
      CHECK(cudaDeviceSynchronize() + cudaMemcpy(&seen, words + 1, sizeof(seen), cudaMemcpyDefault));
      is_right = is_right && seen == 1;
    }
  }
  return is_right;
}

// From a graph captured when there was room for workspace to one captured when there was none, and back.
bool an_executable_is_updated_among_many_graphs() {
  const Matrix twos(2, 4096), fives(5, 4096), c(0, 4096);
  square(twos, c);
  CHECK(cudaDeviceSynchronize());
  const size_t before = free_bytes();
  std::vector<cudaGraph_t> graphs(40);
  for (int index = 0; index < 40; ++index) graphs[index] = captured([&] { square(index % 2 == 0 ? twos : fives, c); });
  cudaGraphExec_t executable = nullptr;
  CHECK(cudaGraphInstantiate(&executable, graphs.front(), 0));
  bool is_right = free_bytes() + 1024 * kMiB > before;
  for (const int index : {39, 0, 21, 38, 1}) {
    cudaGraphExecUpdateResultInfo info{};
    CHECK(cudaGraphExecUpdate(executable, graphs[index], &info) + cudaGraphLaunch(executable, main_stream));
    is_right = c.held((index % 2 == 0 ? 4 : 25) * 4096) && is_right;
  }
  for (cudaGraph_t graph : graphs) CHECK(cudaGraphDestroy(graph));
  CHECK(cudaGraphExecDestroy(executable));
  for (int tick = 0; tick < 1000 && free_bytes() + 32 * kMiB < before; ++tick) usleep(10'000);
  return is_right && free_bytes() + 32 * kMiB >= before;
}

// An operand that is not aligned may take a launch of its own.
bool an_executable_is_updated_to_any_pointers() {
  const Matrix twos(2, 4096), fives(5, 4096);
  bool is_right = true;
  for (const int n : {512, 768, 1024, 1280, 1536, 2048, 2176, 3072}) {
    const Matrix c(0, n);
    cudaGraphExec_t executable = nullptr;
    for (const int offset : {0, 1, 2, 4, 0}) {
      const float one = 1, zero = 0;
      cudaGraph_t graph = captured([&] {
        CHECK(cublasSgemm(cublas, CUBLAS_OP_T, CUBLAS_OP_N, n, n, n, &one, twos.data + offset, n,
                          fives.data + offset / 2, n, &zero, c.data, n));
      });
      cudaGraphExecUpdateResultInfo info{};
      if (executable == nullptr) CHECK(cudaGraphInstantiate(&executable, graph, 0));
      CHECK(cudaGraphExecUpdate(executable, graph, &info) + cudaGraphLaunch(executable, main_stream));
      is_right = c.held(static_cast<float>(10 * n)) && is_right;
      CHECK(cudaGraphDestroy(graph));
    }
    CHECK(cudaGraphExecDestroy(executable));
  }
  return is_right;
}

// Each of the last four has a clone too, and all eight run at once.
bool the_latest_of_many_graphs_run_at_once() {
  std::deque<Matrix> inputs, outputs;
  std::vector<cudaGraphExec_t> graphs;
  std::vector<cudaStream_t> streams(8);
  for (cudaStream_t& stream : streams) CHECK(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
  for (int index = 1; index <= 4; ++index) inputs.emplace_back(index), outputs.emplace_back(0);
  for (int index = 0; index < 32; ++index) {
    cudaGraph_t graph = captured([&] { square(inputs[index % 4], outputs[index % 4]); }), clone = nullptr;
    CHECK(cudaGraphClone(&clone, graph));
    graphs.insert(graphs.end(), {consumed(graph), consumed(clone)});
  }
  bool is_right = true;
  for (int round = 0; round < 20; ++round) {
    for (int launch = 0; launch < 8 * (1 + round % 3); ++launch) {
      const int graph = (launch * 3 + round) % 8;
      CHECK(cudaGraphLaunch(graphs.end()[graph - 8], streams[graph]));
    }
    for (int index = 0; index < 4; ++index)
      is_right = outputs[index].held((index + 1) * (index + 1) * kSide) && is_right;
  }
  for (cudaGraphExec_t graph : graphs) CHECK(cudaGraphExecDestroy(graph));
  return is_right;
}

// cuBLAS alone fails this one: it allocates.
bool other_threads_leave_a_capture_alone() {
  const Pair p;
  cublasHandle_t other = nullptr;
  CHECK(cublasCreate(&other) + cublasSetStream(other, side_stream));
  square(p.fives, p.second, 0, other);
  cudaGraph_t doomed = captured([&] { square(p.twos, p.first); });
  cudaGraphExec_t graph = consumed(captured([&] {
    std::thread([&] {
      for (int call = 0; call < 20; ++call) square(p.fives, p.second, 0, other);
    }).join();
    CHECK(cudaGraphDestroy(doomed));
    usleep(100'000);
    square(p.twos, p.first);
  }));
  CHECK(cudaGraphLaunch(graph, main_stream) + cudaGraphExecDestroy(graph));
  return p.first.held(4 * kSide) && p.second.held(25 * kSide);
}

bool all_memory_can_be_had_after_a_product() {
  const Matrix a(1, 8192), c(0, 8192);
  square(a, c, 256);
  CHECK(cudaDeviceSynchronize());
  const size_t before = free_bytes();
  square(a, c);
  CHECK(cudaStreamSynchronize(main_stream));
  void* all = nullptr;
  CHECK(cudaMalloc(&all, before - 128 * kMiB));
  square(a, c);
  const bool leaves_the_rest = free_bytes() > 64 * kMiB;
  CHECK(cudaFree(all));
  return c.held(8192) && leaves_the_rest;
}

// For the last place in a list.
bool the_device_is_reset_with_a_graph_alive() {
  {
    const Pair p;
    captured([&] { square(p.twos, p.first); });
    CHECK(cudaGraphDestroy(captured([&] { square(p.twos, p.first); })));
  }
  return cudaDeviceReset() == cudaSuccess;
}

}  // namespace

int main(int count, char** words) {
  const std::map<std::string, bool (*)()> cases{{"branches", branches_of_one_stream},
                                                {"clone", a_graph_and_a_clone_at_once},
                                                {"nested", a_child_beside_a_conditional_body},
                                                {"edges", edges_have_no_data},
                                                {"dependent", a_dependent_launch_sees_all_before_the_product},
                                                {"update", an_executable_is_updated_among_many_graphs},
                                                {"pointers", an_executable_is_updated_to_any_pointers},
                                                {"crowd", the_latest_of_many_graphs_run_at_once},
                                                {"threads", other_threads_leave_a_capture_alone},
                                                {"memory", all_memory_can_be_had_after_a_product},
                                                {"reset", the_device_is_reset_with_a_graph_alive}};
  CHECK(cublasCreate(&cublas));
  for (cudaStream_t* stream : {&main_stream, &side_stream})
    CHECK(cudaStreamCreateWithFlags(stream, cudaStreamNonBlocking));
  CHECK(cublasSetStream(cublas, main_stream));
  int failures = 0;
  for (const std::string& name : std::vector<std::string>(words + 1, words + count)) {
    if (!cases.at(name)()) failures += std::printf("%s failed\n", name.c_str()) > 0 ? 1 : 0;
  }
  return failures;
}
