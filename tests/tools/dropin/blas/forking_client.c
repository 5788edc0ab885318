/* Forks after the given number of microseconds, while other threads multiply for the first time and then on and on. The
 * child multiplies and loads a library. Exits with 0 if every product is right. */
#include <dlfcn.h>
#include <pthread.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

void cblas_sgemm(int layout, int transa, int transb, int m, int n, int k, float alpha, const float* a, int lda,
                 const float* b, int ldb, float beta, float* c, int ldc);

enum { kSide = 160 };
static float ones[kSide * kSide];

static int multiplies_rightly(int side) {
  float* c = calloc(side * side, sizeof(float));
  cblas_sgemm(101, 111, 111, side, side, side, 1, ones, side, ones, side, 1, c, side);
  int is_right = 1;
  for (int i = 0; i < side * side; ++i) is_right &= c[i] == (float)side;
  free(c);
  return is_right;
}

static void* keep_multiplying(void* side) {
  while (multiplies_rightly(*(int*)side)) {
  }
  _exit(2);
}

int main(int count, char** words) {
  static int sides[] = {4, kSide};
  for (int i = 0; i < kSide * kSide; ++i) ones[i] = 1;
  pthread_t thread;
  for (int i = 0; i < 2; ++i) pthread_create(&thread, NULL, keep_multiplying, &sides[i]);
  usleep(count > 1 ? atoi(words[1]) : 0);
  if (fork() == 0) {
    alarm(60);
    _exit(multiplies_rightly(kSide) && dlopen("libresolv.so.2", RTLD_NOW) != NULL ? 0 : 1);
  }
  int status = 1;
  wait(&status);
  _exit(status == 0 ? 0 : 1);
}
