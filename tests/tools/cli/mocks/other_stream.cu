#include <gemmdock/plugin.h>

// Only for problems with no transposes, no batch, and beta = 0.
extern "C" __global__ void sgemm(gemmdock_problem p, gemmdock_operands o) {
  const int64_t index = int64_t{blockIdx.x} * blockDim.x + threadIdx.x;
  if (index >= p.m * p.n) return;
  float sum = 0;
  for (int64_t i = 0; i < p.k; ++i) sum += o.a[i * p.lda + index % p.m] * o.b[index / p.m * p.ldb + i];
  o.c[index / p.m * p.ldc + index % p.m] = o.alpha * sum;
}
