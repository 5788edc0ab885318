/* The plugin ABI: plain C, with no dependency beyond the C library.
 *
 * A plugin is a shared library that exports gemmdock_plugin_entry. It describes its work through a recorder; the host
 * owns the context, modules, streams and workspace, and makes every driver call.
 *
 * Compatibility: a struct that starts with `size` only grows at the end, and zero in a new field means the old
 * behaviour. Whoever fills a struct sets `size` to its sizeof. A new meaning reaches only the variants that list it in
 * `features`. */
#ifndef GEMMDOCK_PLUGIN_H
#define GEMMDOCK_PLUGIN_H

/* NOLINTBEGIN(modernize-*): this header is C. */
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#define GEMMDOCK_ABI_VERSION 1
#define GEMMDOCK_MESSAGE_BYTES 256
#define GEMMDOCK_PLUGIN_EXPORT __attribute__((visibility("default")))

enum { GEMMDOCK_BACKEND_CPU = 1, GEMMDOCK_BACKEND_CUDA = 2 };

/* Accuracy classes, one bit each. A variant lists every class whose promise it keeps. */
enum { GEMMDOCK_CLASS_STRICT = 1, GEMMDOCK_CLASS_FP32 = 2, GEMMDOCK_CLASS_TF32 = 4 };

/* What a problem may need beyond plain SGEMM. The host offers it only to variants that list all that it needs. */
enum {
  /* Alpha and beta are in device memory. The kernel tests for zero itself: alpha = 0 must not let A or B reach C, and
   * beta = 0 must not read C. */
  GEMMDOCK_FEATURE_DEVICE_SCALARS = 1,
  /* C = activation(alpha op(A) op(B) + beta C + bias): see the operands. */
  GEMMDOCK_FEATURE_BIAS_ACTIVATION = 2,
  /* The matrices of the batch are given by arrays of pointers. The problem's strides are 0 and its alignments 4. */
  GEMMDOCK_FEATURE_POINTER_ARRAYS = 4,
  /* With GEMMDOCK_FEATURE_BIAS_ACTIVATION: the activation is GEMMDOCK_APPLY_RELU_NAN_TO_ZERO. */
  GEMMDOCK_FEATURE_RELU_NAN_TO_ZERO = 8,
  /* The plan is launches alone, and each touches nothing, not even its workspace, unless the operands' condition holds.
   * This lets graphs share workspace. It comes only in a capture, where no launch starts early. */
  GEMMDOCK_FEATURE_CONDITION = 16,
  /* Never set in a problem. A variant that lists it is also offered whole calls of the other routines and types, which
   * it may decline. Any other variant sees only the real products that the host makes of them. */
  GEMMDOCK_FEATURE_ROUTINES = 32
};

enum {
  GEMMDOCK_APPLY_NONE = 0,
  GEMMDOCK_APPLY_RELU = 1,            /* Keeps a NaN. */
  GEMMDOCK_APPLY_GELU = 2,            /* The tanh form. */
  GEMMDOCK_APPLY_RELU_NAN_TO_ZERO = 3 /* fmaxf(x, 0) */
};

enum {
  GEMMDOCK_VARIANT_REPEATABLE = 1, /* The same call on the same device gives the same bits. */
  GEMMDOCK_VARIANT_BASELINE = 2    /* A vendor library: chosen only by name, or when nothing else accepts. */
};

enum { GEMMDOCK_TYPE_FLOAT32 = 0, GEMMDOCK_TYPE_COMPLEX64 = 1 };

/* gemmdock.h defines them. */
enum {
  GEMMDOCK_ROUTINE_GEMM = 0,
  GEMMDOCK_ROUTINE_SYRK = 1,
  GEMMDOCK_ROUTINE_SYRKX = 2,
  GEMMDOCK_ROUTINE_SYR2K = 3,
  GEMMDOCK_ROUTINE_HERK = 4,
  GEMMDOCK_ROUTINE_SYMM = 5,
  GEMMDOCK_ROUTINE_TRMM = 6,
  GEMMDOCK_ROUTINE_TRSM = 7
};

/* The part of C that a problem computes, or for a routine with a side that of A which it reads. A triangle includes the
 * diagonal. */
enum { GEMMDOCK_STRUCTURE_FULL = 0, GEMMDOCK_STRUCTURE_LOWER = 1, GEMMDOCK_STRUCTURE_UPPER = 2 };

/* C = alpha op(A) op(B) + beta C for each matrix of the batch, column-major; op(A) is m x k and op(B) is k x n.
 * The host has checked the arguments: m, n, k and batch are at least 1, and an alpha on the host is not zero.
 * Leading dimensions and strides count elements. */
typedef struct gemmdock_problem {
  uint32_t size;
  uint32_t features; /* GEMMDOCK_FEATURE_* */
  int64_t m, n, k;
  int64_t lda, ldb, ldc;
  int64_t batch;
  int64_t stride_a, stride_b, stride_c; /* 0 when batch is 1. Those of A and B may be 0 or negative in any batch. */
  uint32_t transpose_a, transpose_b;    /* 0 or 1; of a complex matrix also 2, the conjugate transpose. */
  /* The largest power of two, from 4 to 256, that divides the address of the first matrix. */
  uint32_t alignment_a, alignment_b, alignment_c;
  uint32_t beta_is_zero; /* 1 when the host knows it; C is then written and never read. */
  /* Without GEMMDOCK_FEATURE_ROUTINES all the rest are zero: a full FP32 product. A triangle of C has m = n; with a
   * side, k is the order of A. SYRK and HERK have A as their B, and TRSM has C. Only GEMM has a transpose_b. */
  uint32_t type;                      /* GEMMDOCK_TYPE_* */
  uint32_t structure;                 /* GEMMDOCK_STRUCTURE_* */
  uint32_t routine;                   /* GEMMDOCK_ROUTINE_* */
  uint16_t right_side, unit_diagonal; /* 0 or 1 */
} gemmdock_problem;

/* The device as plain data, and the limits of this call. Fields of the other backend are zero. */
typedef struct gemmdock_device {
  uint32_t size;
  uint32_t backend;            /* GEMMDOCK_BACKEND_* */
  uint32_t compute_capability; /* 10 * major + minor */
  uint32_t multiprocessors;
  uint32_t shared_bytes_per_block; /* With opt-in, which the host does for the kernel. */
  uint32_t shared_bytes_per_multiprocessor;
  uint32_t threads_per_multiprocessor;
  uint32_t cpu_threads; /* How many threads a CPU plugin may use. */
  uint32_t capturing;   /* 1 while the stream is being captured into a graph. */
  uint32_t reserved;
  uint64_t l2_bytes;
  uint64_t workspace_cap; /* A variant must ask for no more bytes than this. */
  double clock_hz;        /* Peak rates from here on. */
  double memory_bytes_per_second;
  double fp32_flops;        /* On the FP32 units. */
  double fp16_tensor_flops; /* Dense, with FP32 sums; 0 without tensor cores. */
} gemmdock_device;

/* Device counters that a variant adds to atomically. */
typedef struct gemmdock_counters {
  uint64_t recomputed_elements; /* Elements of C that a range guard sent to its full-range path. */
} gemmdock_counters;

/* On the CUDA backend every pointer is a device address. */
typedef struct gemmdock_operands {
  uint32_t size;
  uint32_t reserved;
  const float* a;
  const float* b;
  float* c;
  float alpha, beta;
  const float* device_alpha; /* With GEMMDOCK_FEATURE_DEVICE_SCALARS these two replace alpha and beta; else null. */
  const float* device_beta;
  gemmdock_counters* counters; /* Null unless the caller asked for statistics. */
  /* With GEMMDOCK_FEATURE_BIAS_ACTIVATION, element (i, j) of matrix b gains, unless `bias` is null,
   * bias[i * bias_row_stride + j * bias_column_stride + b * bias_batch_stride]. Of the first two, one is 1 and one 0.
   */
  const float* bias;
  int64_t bias_row_stride, bias_column_stride, bias_batch_stride;
  uint32_t activation; /* GEMMDOCK_APPLY_* */
  uint32_t reserved_2;
  /* With GEMMDOCK_FEATURE_POINTER_ARRAYS these replace a, b and c, which are null. */
  const float* const* a_array;
  const float* const* b_array;
  float* const* c_array;
  /* With GEMMDOCK_FEATURE_CONDITION, which holds if *condition == condition_value; else null. */
  const uint32_t* condition;
  uint32_t condition_value;
  uint32_t reserved_3;
  float alpha_imag, beta_imag; /* Of complex scalars on the host. On the device they follow the real parts. */
} gemmdock_operands;

/* The answer to a query. The host zeroes it and sets `size`. */
typedef struct gemmdock_estimate {
  uint32_t size;
  uint32_t reserved;
  uint64_t workspace_bytes;
  double seconds;                      /* Expected time; finite and above zero. */
  char reason[GEMMDOCK_MESSAGE_BYTES]; /* Why the variant declines. */
} gemmdock_estimate;

typedef struct gemmdock_argument {
  const void* data;
  size_t bytes;
} gemmdock_argument;

enum {
  /* The kernel may start before the work ahead of it on the stream ends. It runs griddepcontrol.wait before it touches
   * global memory, and before any griddepcontrol.launch_dependents. Ignored in a capture, and unless the loaded image
   * is, or was assembled from, PTX for compute_90 or later. */
  GEMMDOCK_LAUNCH_DEPENDENT = 1
};

typedef struct gemmdock_launch {
  uint32_t size;
  uint32_t flags;     /* GEMMDOCK_LAUNCH_* */
  const char* kernel; /* Its symbol in the plugin's images. The text must live as long as the plugin. */
  uint32_t grid[3], block[3];
  uint32_t cluster[3];   /* All zero for no cluster. */
  uint32_t shared_bytes; /* Dynamic shared memory. */
  const gemmdock_argument* arguments;
  size_t argument_count;
} gemmdock_launch;

enum { GEMMDOCK_ELEMENT_FP32 = 1, GEMMDOCK_ELEMENT_FP16 = 2 };

/* A tiled tensor map for TMA, innermost dimension first. Reads outside the tensor give zero. */
typedef struct gemmdock_tensor_layout {
  uint32_t size;
  uint32_t element;       /* GEMMDOCK_ELEMENT_* */
  uint32_t rank;          /* 1 to 5 */
  uint32_t swizzle_bytes; /* 0, 32, 64 or 128 */
  const void* address;
  uint64_t extents[5];
  uint64_t stride_bytes[4]; /* Of dimensions 1 and up. */
  uint32_t box[5];
  uint32_t reserved;
} gemmdock_tensor_layout;

/* An encoded CUtensorMap, to pass to a kernel by value. */
typedef struct __attribute__((aligned(64))) gemmdock_tensor_map {
  uint64_t opaque[16];
} gemmdock_tensor_map;

/* What a callback receives. Valid until it returns. */
typedef struct gemmdock_callback_context {
  uint32_t size;
  uint32_t reserved;
  void* stream;                       /* The CUstream, whose context is current; null on the CPU. */
  void* state;                        /* What the plugin's open hook stored. */
  const void* payload;                /* A copy of the recorded bytes, aligned to 16. */
  char error[GEMMDOCK_MESSAGE_BYTES]; /* For the cause of a failure. */
} gemmdock_callback_context;

/* Runs on the calling thread at submission, possibly on many threads at once. Returns 0 on success. */
typedef int32_t (*gemmdock_callback)(gemmdock_callback_context* context);

/* Collects a plan, whose steps later run in order. Each function copies what it is given. A step that the host refuses
 * fails the whole plan before anything runs, so a plugin has no errors to check. Valid until `record` returns. */
typedef struct gemmdock_recorder gemmdock_recorder;
struct gemmdock_recorder {
  uint32_t size;
  uint32_t reserved;
  void* host;
  void (*launch)(gemmdock_recorder* self, const gemmdock_launch* launch);
  void (*fill)(gemmdock_recorder* self, void* address, uint32_t value, uint64_t word_count);
  void (*tensor_map)(gemmdock_recorder* self, const gemmdock_tensor_layout* layout, gemmdock_tensor_map* encoded);
  void (*callback)(gemmdock_recorder* self, gemmdock_callback function, const void* payload, size_t payload_bytes);
};

enum { GEMMDOCK_IMAGE_PTX = 1, GEMMDOCK_IMAGE_CUBIN = 2 };

/* One build of the plugin's device code. Every image of a plugin holds the same kernels. */
typedef struct gemmdock_image {
  uint32_t size;
  uint32_t kind;               /* GEMMDOCK_IMAGE_* */
  uint32_t compute_capability; /* The target, as 10 * major + minor. */
  uint32_t exact_target;       /* 1 for targets such as sm_90a, which run on that capability alone. */
  const void* data;            /* PTX is followed by a zero byte. */
  uint64_t bytes;
} gemmdock_image;

typedef struct gemmdock_variant {
  uint32_t size;
  uint32_t accuracy_classes; /* GEMMDOCK_CLASS_* */
  uint32_t flags;            /* GEMMDOCK_VARIANT_* */
  uint32_t features;         /* GEMMDOCK_FEATURE_* */
  const char* name;          /* Stable, since users store it as "plugin/variant". Letters, digits and '_'. */
  const char* parameters;    /* For display; may be null. */
  const void* data;          /* The plugin's own. */
} gemmdock_variant;

typedef struct gemmdock_plugin {
  uint32_t size;
  uint32_t abi_version;
  const char* name;    /* Letters, digits and '_'. */
  const char* version; /* Tuning records are tied to it, and to the bytes of the plugin's file. */
  uint32_t backend;    /* GEMMDOCK_BACKEND_* */
  uint32_t image_count;
  /* Both arrays are walked in steps of their first element's `size`. */
  const gemmdock_image* images;
  const gemmdock_variant* variants;
  uint32_t variant_count;
  uint32_t reserved;

  /* Pure and thread-safe. Returns 0 and fills the estimate, or returns another value and a reason to decline. */
  int32_t (*query)(const gemmdock_problem* problem, const gemmdock_device* device, const gemmdock_variant* variant,
                   gemmdock_estimate* estimate);

  /* Runs on every call, after a query accepted the same problem. Thread-safe; allocates nothing; touches no operand.
   * The workspace is uninitialised and aligned to 1024 bytes. Returns 0 on success. */
  int32_t (*record)(const gemmdock_problem* problem, const gemmdock_device* device, const gemmdock_variant* variant,
                    const gemmdock_operands* operands, void* workspace, gemmdock_recorder* recorder);

  /* Optional. `open` runs once for each context before the plugin's first call there, with that context current, and
   * returns 0 or writes a cause into `error`. `close` runs when the host lets go of a context that is still alive. */
  int32_t (*open)(const gemmdock_device* device, void** state, char error[GEMMDOCK_MESSAGE_BYTES]);
  void (*close)(void* state);
} gemmdock_plugin;

/* The one exported symbol. Returns a descriptor that lives as long as the library, with no side effects, or null if the
 * plugin cannot serve this host. */
GEMMDOCK_PLUGIN_EXPORT const gemmdock_plugin* gemmdock_plugin_entry(uint32_t host_abi_version);

/* Defined by the CMake function gemmdock_add_plugin() from its KERNELS file, and private to each plugin. */
extern __attribute__((visibility("hidden"))) const gemmdock_image gemmdock_embedded_images[];
extern __attribute__((visibility("hidden"))) const uint32_t gemmdock_embedded_image_count;

#ifdef __cplusplus
}
#endif
/* NOLINTEND(modernize-*) */

#endif
