// A tiled kernel whose warps read B's tile down a column, so that all 32 threads meet in one bank.
// gemmdock: block=32,32 multiple=32,32,32
__global__ void sgemm(const float* A, const float* B, float* C, int M, int N, int K) {
  __shared__ float a[32][32];
  __shared__ float b[32][32];
  const int x = threadIdx.x;
  const int y = threadIdx.y;
  const int row = blockIdx.y * 32 + y;
  const int column = blockIdx.x * 32 + x;
  float sum = 0;
  for (int first = 0; first < K; first += 32) {
    a[y][x] = A[row * K + first + x];
    b[x][y] = B[(first + y) * N + column];
    __syncthreads();
    for (int p = 0; p < 32; ++p) sum += a[y][p] * b[x][p];
    __syncthreads();
  }
  if (row < M) C[row * N + column] = sum;
}
