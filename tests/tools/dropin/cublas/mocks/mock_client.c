/* A library that links one version of cuBLAS, as a Python extension does. */
#include <dlfcn.h>
#include <stddef.h>

int cublasSgemm_v2(void*, int, int, int, int, int, const float*, const float*, int, const float*, int, const float*,
                   float*, int);

/* Returns the status; `c` becomes a times b if the call is served. */
int client_multiply(void* handle, int size, const float* a, const float* b, float* c) {
  const float one = 1;
  const float zero = 0;
  return cublasSgemm_v2(handle, 0, 0, size, size, size, &one, a, size, b, size, &zero, c, size);
}

/* The same through dlsym, on matrices of one element. A null scope is RTLD_DEFAULT. */
int client_multiply_by_look_up(void* scope, void* handle) {
  float values[] = {1, 1, 0};
  __typeof__(&cublasSgemm_v2) multiply = dlsym(scope, "cublasSgemm_v2");
  return multiply(handle, 0, 0, 1, 1, 1, values, values, 1, values + 1, 1, values, values + 2, 1);
}

/* Both searches start from the caller, so a stand-in for dlsym that called on would not see this library's own. */
int client_sees_its_dependencies(void) {
  return dlsym(RTLD_NEXT, "mock_status") != NULL && dlsym(RTLD_DEFAULT, "mock_status") != NULL;
}
