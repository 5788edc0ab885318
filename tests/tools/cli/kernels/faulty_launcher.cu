// A launcher with a fault of choice, as test_kernel_files.py lists them. It works on a stream of its own.
#include <cuda_runtime.h>

__global__ void sgemm(int fault, int calls, float* A, const float* B, float* C, int M, int N, int K, float beta) {
  const int row = blockIdx.y * blockDim.y + threadIdx.y;
  const int column = blockIdx.x * blockDim.x + threadIdx.x;
  if (row >= M || column >= N) return;
  const auto read = [&](float value) { return fault == 8 ? __int_as_float(__float_as_int(value) & ~0x1fff) : value; };
  float sum = 0;
  for (int p = 0; p < K; ++p) sum += read(A[row * K + p]) * read(B[p * N + column]);
  const bool is_first = row + column == 0;
  if (fault == 1 && is_first) sum = nanf("");
  if (fault == 2 && fabsf(sum) < 1e-8F) sum = 0;
  if (fault == 3 || (fault == 6 && row == M - 1)) return;
  if (fault == 4 && is_first) A[0] += 1;
  if (fault == 5 && is_first) C[M * N] = 0;
  if (fault == 9 && column % 32 == 31) sum *= 2;
  if (fault == 10 && K > 1000 && calls % 2 == 0) sum = nextafterf(sum, 0);
  if (fault == 11 && K == 128) sum = nextafterf(sum, 0);
  if (fault == 12) *reinterpret_cast<volatile float*>(16) = sum;
  float& c = C[row * N + column];
  c = beta == 0 && fault != 7 ? sum : sum + beta * c;
}

template <int FAULT>
void launch(float* A, const float* B, float* C, int M, int N, int K, float beta) {
  static int calls = 0;
  static cudaStream_t stream = nullptr;
  if (stream == nullptr) cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking);
  sgemm<<<dim3((N + 31) / 32, (M + 7) / 8), dim3(32, 8), 0, stream>>>(FAULT, ++calls, A, B, C, M, N, K, beta);
}
