/* psgemm on a row of MPI ranks. It knows nothing of gemmdock. Each rank checks its own columns of C. */
#include <stdio.h>
#include <stdlib.h>

void Cblacs_pinfo(int* rank, int* ranks);
void Cblacs_get(int context, int what, int* value);
void Cblacs_gridinit(int* context, const char* order, int rows, int columns);
void Cblacs_gridexit(int context);
void Cblacs_exit(int keep_mpi);
int numroc_(const int* size, const int* block, const int* rank, const int* first_rank, const int* ranks);
void descinit_(int* descriptor, const int* rows, const int* columns, const int* row_block, const int* column_block,
               const int* first_row_rank, const int* first_column_rank, const int* context, const int* leading,
               int* info);
void psgemm_(const char* transa, const char* transb, const int* m, const int* n, const int* k, const float* alpha,
             const float* a, const int* ia, const int* ja, const int* desca, const float* b, const int* ib,
             const int* jb, const int* descb, const float* beta, float* c, const int* ic, const int* jc,
             const int* descc);

enum { kSize = 200, kBlock = 32 };

static float a_at(int row, int column) { return (float)((row * 3 + column * 5) % 7 - 3); }
static float b_at(int row, int column) { return (float)((row * 2 + column * 7) % 11 - 5); }
static int global_column(int local, int rank, int ranks) {
  return (local / kBlock * ranks + rank) * kBlock + local % kBlock;
}

int main(void) {
  static float a[kSize][kSize], b[kSize][kSize], c[kSize][kSize]; /* [local column][row] */
  const int size = kSize, block = kBlock, zero = 0, one = 1;
  int rank = 0, ranks = 0, context = 0, info = 0, descriptor[9];
  Cblacs_pinfo(&rank, &ranks);
  Cblacs_get(-1, 0, &context);
  Cblacs_gridinit(&context, "Row", 1, ranks);
  descinit_(descriptor, &size, &size, &block, &block, &zero, &zero, &context, &size, &info);

  const int columns = numroc_(&size, &block, &rank, &zero, &ranks);
  for (int column = 0; column < columns; ++column) {
    for (int row = 0; row < kSize; ++row) {
      a[column][row] = a_at(row, global_column(column, rank, ranks));
      b[column][row] = b_at(row, global_column(column, rank, ranks));
      c[column][row] = 1;
    }
  }

  const float alpha = 2, beta = 3;
  psgemm_("N", "N", &size, &size, &size, &alpha, a[0], &one, &one, descriptor, b[0], &one, &one, descriptor, &beta,
          c[0], &one, &one, descriptor);

  int wrong = 0;
  for (int column = 0; column < columns; ++column) {
    for (int row = 0; row < kSize; ++row) {
      float sum = 0;
      for (int depth = 0; depth < kSize; ++depth) sum += a_at(row, depth) * b[column][depth];
      wrong += c[column][row] != alpha * sum + beta;
    }
  }
  printf("rank %d of %d: %d columns, %d wrong\n", rank, ranks, columns, wrong);
  Cblacs_gridexit(context);
  Cblacs_exit(0);
  return info == 0 && wrong == 0 ? EXIT_SUCCESS : EXIT_FAILURE;
}
