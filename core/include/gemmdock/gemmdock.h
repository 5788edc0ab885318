/* The C API of libgemmdock.so.
 *
 * Every function may be called from any thread. None exits or aborts. A call that fails returns a status and leaves
 * its cause in gemmdock_last_error(). Nothing is printed but the log that GEMMDOCK_LOG asks for, or one line if that
 * cannot be written.
 *
 * A struct that starts with `size` only grows at the end. Zero it, set `size` to its sizeof, and fill what you need:
 * zero always means the default. */
#ifndef GEMMDOCK_GEMMDOCK_H
#define GEMMDOCK_GEMMDOCK_H

/* NOLINTBEGIN(modernize-*): this header is C. */
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#define GEMMDOCK_API __attribute__((visibility("default")))

typedef int32_t gemmdock_status;
enum {
  GEMMDOCK_SUCCESS = 0,
  GEMMDOCK_INVALID_ARGUMENT = 1,
  GEMMDOCK_INVALID_CONFIG = 2, /* A config file or an environment variable. */
  GEMMDOCK_NOT_SUPPORTED = 3,  /* The chosen variant declines the problem, or all do. */
  GEMMDOCK_NO_DEVICE = 4,
  GEMMDOCK_OUT_OF_MEMORY = 5,
  GEMMDOCK_PLUGIN_ERROR = 6, /* A plugin could not be loaded or compiled, or recorded an illegal plan. */
  GEMMDOCK_DEVICE_ERROR = 7,
  GEMMDOCK_SYSTEM_ERROR = 8,
  /* Work failed after some of it was submitted, so C is undefined. After every other status, C is untouched. */
  GEMMDOCK_EXECUTION_FAILED = 9
};

typedef int32_t gemmdock_layout;
enum { GEMMDOCK_COLUMN_MAJOR = 0, GEMMDOCK_ROW_MAJOR = 1 };

typedef int32_t gemmdock_transpose;
enum { GEMMDOCK_NO_TRANSPOSE = 0, GEMMDOCK_TRANSPOSE = 1, GEMMDOCK_CONJUGATE_TRANSPOSE = 2 };

/* The routines of level 3 BLAS. Those that update a triangle of the n x n matrix C take an n x k op(A) and op(B), with
 * transpose_a as the op of both, and ignore m. Those that have a side take a square A, of which they read one triangle,
 * and an m x n B and C, and ignore k. */
typedef int32_t gemmdock_routine;
enum {
  GEMMDOCK_GEMM = 0,
  GEMMDOCK_SYRK = 1,  /* C = alpha op(A) op(A)^T + beta C */
  GEMMDOCK_SYRKX = 2, /* C = alpha op(A) op(B)^T + beta C */
  GEMMDOCK_SYR2K = 3, /* C = alpha (op(A) op(B)^T + op(B) op(A)^T) + beta C */
  GEMMDOCK_HERK = 4,  /* C = alpha op(A) op(A)^H + beta C, with real alpha and beta, and a real diagonal */
  GEMMDOCK_SYMM = 5,  /* C = alpha A B + beta C, or with B A; A is symmetric */
  GEMMDOCK_TRMM = 6,  /* C = alpha op(A) B, or with B op(A); A is triangular, and b may be c */
  GEMMDOCK_TRSM = 7   /* C = alpha op(A)^-1 C, or with C op(A)^-1; A is triangular, and b is ignored */
};

/* A complex number is two floats, the real part first, aligned to 8 bytes on a GPU. GEMM and TRSM take both types, HERK
 * is complex, and the rest are real. */
typedef int32_t gemmdock_type;
enum { GEMMDOCK_FLOAT32 = 0, GEMMDOCK_COMPLEX64 = 1 };

/* The triangle of C that is computed, or that of A that is read. It includes the diagonal. */
typedef int32_t gemmdock_uplo;
enum { GEMMDOCK_LOWER = 1, GEMMDOCK_UPPER = 2 };

typedef int32_t gemmdock_side;
enum { GEMMDOCK_LEFT = 0, GEMMDOCK_RIGHT = 1 };

typedef int32_t gemmdock_diag;
enum { GEMMDOCK_NON_UNIT = 0, GEMMDOCK_UNIT = 1 /* The diagonal of A is taken as ones, and not read. */ };

/* The values are the plugin ABI's class bits. */
typedef int32_t gemmdock_accuracy;
enum {
  GEMMDOCK_ACCURACY_DEFAULT = 0,
  GEMMDOCK_ACCURACY_STRICT = 1, /* Only IEEE FP32 multiply-adds. */
  GEMMDOCK_ACCURACY_FP32 = 2,   /* Any arithmetic with FP32's error bound. */
  GEMMDOCK_ACCURACY_TF32 = 4    /* Reduced precision is allowed. */
};

/* Where A, B and C are. Naming it saves asking the driver, and with that the check that you are right. */
typedef int32_t gemmdock_memory;
enum { GEMMDOCK_MEMORY_DETECT = 0, GEMMDOCK_MEMORY_HOST = 1, GEMMDOCK_MEMORY_DEVICE = 2 /* Or managed. */ };

typedef int32_t gemmdock_bias_axis;
enum { GEMMDOCK_BIAS_PER_ROW = 0 /* m values */, GEMMDOCK_BIAS_PER_COLUMN = 1 /* n values */ };

typedef int32_t gemmdock_activation;
enum {
  GEMMDOCK_ACTIVATION_NONE = 0,
  GEMMDOCK_ACTIVATION_RELU = 1,            /* Keeps a NaN. */
  GEMMDOCK_ACTIVATION_GELU = 2,            /* The tanh form. */
  GEMMDOCK_ACTIVATION_RELU_NAN_TO_ZERO = 3 /* fmaxf(x, 0), as cuBLASLt's ReLU. */
};

/* Holds settings, plugins, compiled kernels and workspace. Null stands for the default handle, which is made on first
 * use from the environment and lives as long as the process. */
typedef struct gemmdock_handle_state* gemmdock_handle;

/* Each field overrides the environment, which overrides the config file. */
typedef struct gemmdock_options {
  uint32_t size;
  gemmdock_accuracy accuracy;
  const char* config;         /* The path of a YAML file. */
  const char* device;         /* "auto", "cpu", "cuda" or "cuda:N". */
  const char* default_device; /* Replaces "auto". */
  const char* plugin;         /* "auto", "plugin", "plugin/variant", or the path of a .so. */
  const char* plugin_path;    /* Folders to search first, separated by ':'. */
  uint64_t workspace_cap;     /* Bytes; 1 allows none. */
  uint32_t cpu_threads;
  uint32_t reserved;
} gemmdock_options;

/* Filled when a call succeeds. */
typedef struct gemmdock_report {
  uint32_t size;
  uint32_t accuracy_classes; /* The GEMMDOCK_ACCURACY_* bits of the promises that the variant keeps. */
  const char* variant;       /* "plugin/variant", which lives as long as the handle; "" when no product was needed. */
  uint64_t workspace_bytes;
  double estimated_seconds;
  int32_t device; /* The GPU's index, or -1 for the CPU. */
  uint32_t is_baseline;
  /* 1 if a GPU failed on host matrices and the CPU finished C. gemmdock_notes() gives the cause. */
  uint32_t finished_on_cpu;
  uint32_t reserved;
} gemmdock_report;

enum {
  /* Choose a variant and fill the report, but run nothing. */
  GEMMDOCK_CALL_DRY_RUN = 1,
  /* Return GEMMDOCK_NOT_SUPPORTED unless a variant of gemmdock's own is expected to beat the vendor's library. */
  GEMMDOCK_CALL_ONLY_IF_FASTER = 2,
  /* Let the CPU finish host matrices after a GPU fails, even if a GPU plugin was named. With none named it always does.
   */
  GEMMDOCK_CALL_FINISH_ON_CPU = 4,
  /* Leave the call out of the log that GEMMDOCK_LOG asks for. */
  GEMMDOCK_CALL_UNLOGGED = 8,
  /* Return GEMMDOCK_NOT_SUPPORTED rather than fall back on a vendor's library that nobody named. */
  GEMMDOCK_CALL_NO_FALLBACK = 16
};

/* C = activation(alpha op(A) op(B) + beta C + bias) for each matrix of a batch, or another routine. Leading
 * dimensions and strides count elements. Only GEMM takes a batch, and only real GEMM a bias or an activation. */
typedef struct gemmdock_call {
  uint32_t size;
  gemmdock_layout layout;
  gemmdock_transpose transpose_a, transpose_b;
  int64_t m, n, k;
  const float* a;
  const float* b;
  float* c;
  int64_t lda, ldb, ldc;
  float alpha, beta;
  const float* device_alpha; /* Both or neither: device memory that replaces alpha and beta, read in stream order. */
  const float* device_beta;
  int64_t batch; /* 0 is an empty batch if stride_c or the arrays are set, and otherwise one matrix. */
  int64_t stride_a, stride_b, stride_c;
  void* stream; /* A CUstream or cudaStream_t. */
  gemmdock_memory memory;
  gemmdock_accuracy accuracy; /* These two override the handle's. */
  const char* plugin;
  /* A counter in device memory, to which the call adds the elements that a range guard recomputed. */
  uint64_t* recomputed_elements;
  gemmdock_report* report;
  uint32_t flags; /* GEMMDOCK_CALL_* */
  gemmdock_activation activation;
  const float* bias;
  int64_t stride_bias;
  gemmdock_bias_axis bias_axis;
  uint32_t reserved;
  /* All or none: `batch` pointers each, in the same memory as the matrices, which replace a, b, c and the strides. */
  const float* const* a_array;
  const float* const* b_array;
  float* const* c_array;
  uint32_t max_cpu_threads; /* Lowers the handle's number of threads for this call. */
  uint32_t reserved_2;
  gemmdock_routine routine;
  gemmdock_type type;
  gemmdock_uplo uplo; /* A routine ignores those of these three that it does not have. */
  gemmdock_side side;
  gemmdock_diag diag;
  /* Of complex scalars on the host; those on the device are two floats each. TRMM and TRSM ignore every form of beta.
   */
  float alpha_imag, beta_imag;
  uint32_t reserved_3;
} gemmdock_call;

/* The strings live as long as the handle. */
typedef struct gemmdock_variant_info {
  uint32_t size;
  uint32_t accuracy_classes;
  const char* name; /* "plugin/variant" */
  const char* plugin;
  const char* version;
  const char* path;
  const char* backend; /* "cpu" or "cuda" */
  const char* parameters;
  uint32_t is_baseline;
  uint32_t is_repeatable;
} gemmdock_variant_info;

/* C = alpha op(A) op(B) + beta C, where op(A) is m x k and op(B) is k x n. With device memory the work is queued on
 * `stream` and the call returns at once. With host memory it returns when C is complete. */
GEMMDOCK_API gemmdock_status gemmdock_sgemm(gemmdock_handle handle, gemmdock_layout layout,
                                            gemmdock_transpose transpose_a, gemmdock_transpose transpose_b, int64_t m,
                                            int64_t n, int64_t k, float alpha, const float* a, int64_t lda,
                                            const float* b, int64_t ldb, float beta, float* c, int64_t ldc,
                                            void* stream);

GEMMDOCK_API gemmdock_status gemmdock_sgemm_ex(gemmdock_handle handle, const gemmdock_call* call);

/* The same for any routine and type. The report names the variant of the largest product. */
GEMMDOCK_API gemmdock_status gemmdock_level3_ex(gemmdock_handle handle, const gemmdock_call* call);

/* The other routines, with CBLAS's arguments between a handle and a stream. A complex scalar is in host memory. */
GEMMDOCK_API gemmdock_status gemmdock_cgemm(gemmdock_handle handle, gemmdock_layout layout,
                                            gemmdock_transpose transpose_a, gemmdock_transpose transpose_b, int64_t m,
                                            int64_t n, int64_t k, const void* alpha, const void* a, int64_t lda,
                                            const void* b, int64_t ldb, const void* beta, void* c, int64_t ldc,
                                            void* stream);
GEMMDOCK_API gemmdock_status gemmdock_ssyrk(gemmdock_handle handle, gemmdock_layout layout, gemmdock_uplo uplo,
                                            gemmdock_transpose transpose, int64_t n, int64_t k, float alpha,
                                            const float* a, int64_t lda, float beta, float* c, int64_t ldc,
                                            void* stream);
GEMMDOCK_API gemmdock_status gemmdock_cherk(gemmdock_handle handle, gemmdock_layout layout, gemmdock_uplo uplo,
                                            gemmdock_transpose transpose, int64_t n, int64_t k, float alpha,
                                            const void* a, int64_t lda, float beta, void* c, int64_t ldc, void* stream);
GEMMDOCK_API gemmdock_status gemmdock_ssyrkx(gemmdock_handle handle, gemmdock_layout layout, gemmdock_uplo uplo,
                                             gemmdock_transpose transpose, int64_t n, int64_t k, float alpha,
                                             const float* a, int64_t lda, const float* b, int64_t ldb, float beta,
                                             float* c, int64_t ldc, void* stream);
GEMMDOCK_API gemmdock_status gemmdock_ssyr2k(gemmdock_handle handle, gemmdock_layout layout, gemmdock_uplo uplo,
                                             gemmdock_transpose transpose, int64_t n, int64_t k, float alpha,
                                             const float* a, int64_t lda, const float* b, int64_t ldb, float beta,
                                             float* c, int64_t ldc, void* stream);
GEMMDOCK_API gemmdock_status gemmdock_ssymm(gemmdock_handle handle, gemmdock_layout layout, gemmdock_side side,
                                            gemmdock_uplo uplo, int64_t m, int64_t n, float alpha, const float* a,
                                            int64_t lda, const float* b, int64_t ldb, float beta, float* c, int64_t ldc,
                                            void* stream);
GEMMDOCK_API gemmdock_status gemmdock_strmm(gemmdock_handle handle, gemmdock_layout layout, gemmdock_side side,
                                            gemmdock_uplo uplo, gemmdock_transpose transpose, gemmdock_diag diag,
                                            int64_t m, int64_t n, float alpha, const float* a, int64_t lda, float* b,
                                            int64_t ldb, void* stream);
GEMMDOCK_API gemmdock_status gemmdock_strsm(gemmdock_handle handle, gemmdock_layout layout, gemmdock_side side,
                                            gemmdock_uplo uplo, gemmdock_transpose transpose, gemmdock_diag diag,
                                            int64_t m, int64_t n, float alpha, const float* a, int64_t lda, float* b,
                                            int64_t ldb, void* stream);
GEMMDOCK_API gemmdock_status gemmdock_ctrsm(gemmdock_handle handle, gemmdock_layout layout, gemmdock_side side,
                                            gemmdock_uplo uplo, gemmdock_transpose transpose, gemmdock_diag diag,
                                            int64_t m, int64_t n, const void* alpha, const void* a, int64_t lda,
                                            void* b, int64_t ldb, void* stream);

/* `options` may be null. Reads the config and finds the plugins; starts no device. */
GEMMDOCK_API gemmdock_status gemmdock_create(const gemmdock_options* options, gemmdock_handle* handle);

/* Waits for the GPUs that the handle used, and frees what it holds. No call may be using it. Ignores null. */
GEMMDOCK_API void gemmdock_destroy(gemmdock_handle handle);

/* The variants of the plugins in the plugin folders. */
GEMMDOCK_API gemmdock_status gemmdock_variant_count(gemmdock_handle handle, size_t* count);
GEMMDOCK_API gemmdock_status gemmdock_variant_at(gemmdock_handle handle, size_t index, gemmdock_variant_info* info);

/* What the handle has skipped or ignored (plugin files, a tuning file), and the JIT logs if the config asks for them:
 * one entry a line. The text lives until this thread's next call of this function. */
GEMMDOCK_API gemmdock_status gemmdock_notes(gemmdock_handle handle, const char** text);

/* The number of usable GPUs; 0 with no driver. Starts the driver. */
GEMMDOCK_API int32_t gemmdock_gpu_count(void);

/* The cause of this thread's latest failure. Never null; valid until this thread's next failure. */
GEMMDOCK_API const char* gemmdock_last_error(void);
GEMMDOCK_API const char* gemmdock_status_string(gemmdock_status status);
GEMMDOCK_API const char* gemmdock_version(void);

#ifdef __cplusplus
}
#endif
/* NOLINTEND(modernize-*) */

#endif
