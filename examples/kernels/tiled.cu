// A bare kernel: `gemmdock check tiled.cu`, `gemmdock tune tiled.cu`, `gemmdock compare cublas tiled.cu/TILE32`.
// gemmdock: block=TILE,TILE tile=TILE,TILE -DTILE=8,16,32
#ifndef TILE
#define TILE 16
#endif

__global__ void sgemm(const float* A, const float* B, float* C, int M, int N, int K, int lda, int ldb, int ldc,
                      float alpha, float beta) {
  __shared__ float a[TILE][TILE];
  __shared__ float b[TILE][TILE];
  const int x = threadIdx.x;
  const int y = threadIdx.y;
  const int row = blockIdx.y * TILE + y;
  const int column = blockIdx.x * TILE + x;

  float sum = 0;
  for (int first = 0; first < K; first += TILE) {
    a[y][x] = row < M && first + x < K ? A[row * lda + first + x] : 0;
    b[y][x] = first + y < K && column < N ? B[(first + y) * ldb + column] : 0;
    __syncthreads();
    for (int p = 0; p < TILE; ++p) sum += a[y][p] * b[p][x];
    __syncthreads();
  }

  if (row >= M || column >= N) return;
  float& c = C[row * ldc + column];
  c = beta == 0 ? alpha * sum : alpha * sum + beta * c;  // With beta = 0, C may hold NaN.
}
