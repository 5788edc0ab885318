// A bare kernel with a fault of choice: 0 none, 1 an illegal address, 2 an endless loop, 3 reading C when beta is 0,
// 4 three percent more time, if all its blocks fit on the GPU at once.
// gemmdock: block=32,8 -DFAULT=0,1,2,3,4
#ifndef FAULT
#define FAULT 0
#endif

// In memory, so that the variants with and without the delay have the same code.
__device__ volatile int time_percent = FAULT == 4 ? 103 : 100;

__global__ void sgemm(const float* A, const float* B, float* C, int M, int N, int K, int lda, int ldb, int ldc,
                      float alpha, float beta) {
  const int row = blockIdx.y * blockDim.y + threadIdx.y;
  const int column = blockIdx.x * blockDim.x + threadIdx.x;
  if (row >= M || column >= N) return;
  const int percent = time_percent;
  const long long start = clock64();
  float sum = 0;
  for (int p = 0; p < K; ++p) sum += A[row * lda + p] * B[p * ldb + column];
  const float product = alpha * sum;
  float& c = C[row * ldc + column];
  c = beta == 0 && FAULT != 3 ? product : product + beta * c;

  if (FAULT == 1) *reinterpret_cast<volatile float*>(16) = product;
  while (FAULT == 2 && *static_cast<const volatile float*>(A) != 12345) {
  }
  const long long cycles = (clock64() - start) * percent / 100;
  while (clock64() - start < cycles) {
  }
}
