/* Multiplies two row-major matrices in host memory. */
#include <gemmdock/gemmdock.h>
#include <stdio.h>

int main(void) {
  const float a[2][3] = {{1, 2, 3}, {4, 5, 6}};
  const float b[3][2] = {{7, 8}, {9, 10}, {11, 12}};
  float c[2][2];

  /* A null handle takes its settings from the environment. The stream, last, matters only for device memory. */
  const gemmdock_status status = gemmdock_sgemm(NULL, GEMMDOCK_ROW_MAJOR, GEMMDOCK_NO_TRANSPOSE, GEMMDOCK_NO_TRANSPOSE,
                                                2, 2, 3, 1.0F, a[0], 3, b[0], 2, 0.0F, c[0], 2, NULL);
  if (status != GEMMDOCK_SUCCESS) {
    fprintf(stderr, "%s\n", gemmdock_last_error());
    return 1;
  }
  printf("%g %g\n%g %g\n", c[0][0], c[0][1], c[1][0], c[1][1]);
  return 0;
}
