/* Preloaded in place of OpenBLAS: a validator that called this one would believe a wrong result, or crash. */
#include <stdlib.h>

__attribute__((visibility("default"))) void cblas_dgemm(void) { abort(); }
__attribute__((visibility("default"))) void cblas_sgemm(void) { abort(); }
