// A kernel with its own launcher needs no settings: `gemmdock compare cublas launcher.cu --shape 4096 --profile`.
#include <cuda_runtime.h>

__global__ void sgemm(const float* A, const float* B, float* C, int M, int N, int K) {
  const int row = blockIdx.y * blockDim.y + threadIdx.y;
  const int column = blockIdx.x * blockDim.x + threadIdx.x;
  if (row >= M || column >= N) return;
  float sum = 0;
  for (int p = 0; p < K; ++p) sum += A[row * K + p] * B[p * N + column];
  C[row * N + column] = sum;
}

extern "C" void solve(const float* A, const float* B, float* C, int M, int N, int K) {
  const dim3 block(32, 8);
  const dim3 grid((N + block.x - 1) / block.x, (M + block.y - 1) / block.y);
  sgemm<<<grid, block>>>(A, B, C, M, N, K);
  cudaDeviceSynchronize();
}
