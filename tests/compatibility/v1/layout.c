/* The values, offsets and sizes of version 1. Compiled against today's headers, so that changing one fails the build.
 */
#include <gemmdock/gemmdock.h>
#include <gemmdock/plugin.h>

#define VALUE(name, value) _Static_assert((name) == (value), #name " has changed")
#define FIELD(type, field, offset, bytes) \
  _Static_assert(offsetof(type, field) == (offset) && sizeof(((type*)0)->field) == (bytes), #field " has changed")

/* NOLINTBEGIN(bugprone-sizeof-expression): the size of a pointer field is meant. */
VALUE(GEMMDOCK_ABI_VERSION, 1);
VALUE(GEMMDOCK_SUCCESS, 0);
VALUE(GEMMDOCK_INVALID_ARGUMENT, 1);
VALUE(GEMMDOCK_INVALID_CONFIG, 2);
VALUE(GEMMDOCK_NOT_SUPPORTED, 3);
VALUE(GEMMDOCK_NO_DEVICE, 4);
VALUE(GEMMDOCK_OUT_OF_MEMORY, 5);
VALUE(GEMMDOCK_PLUGIN_ERROR, 6);
VALUE(GEMMDOCK_DEVICE_ERROR, 7);
VALUE(GEMMDOCK_SYSTEM_ERROR, 8);
VALUE(GEMMDOCK_EXECUTION_FAILED, 9);
VALUE(GEMMDOCK_COLUMN_MAJOR, 0);
VALUE(GEMMDOCK_ROW_MAJOR, 1);
VALUE(GEMMDOCK_NO_TRANSPOSE, 0);
VALUE(GEMMDOCK_TRANSPOSE, 1);
VALUE(GEMMDOCK_ACCURACY_DEFAULT, 0);
VALUE(GEMMDOCK_ACCURACY_STRICT, 1);
VALUE(GEMMDOCK_ACCURACY_FP32, 2);
VALUE(GEMMDOCK_ACCURACY_TF32, 4);
VALUE(GEMMDOCK_MEMORY_DETECT, 0);
VALUE(GEMMDOCK_MEMORY_HOST, 1);
VALUE(GEMMDOCK_MEMORY_DEVICE, 2);
VALUE(GEMMDOCK_BIAS_PER_ROW, 0);
VALUE(GEMMDOCK_BIAS_PER_COLUMN, 1);
VALUE(GEMMDOCK_ACTIVATION_NONE, 0);
VALUE(GEMMDOCK_ACTIVATION_RELU, 1);
VALUE(GEMMDOCK_ACTIVATION_GELU, 2);
VALUE(GEMMDOCK_CALL_DRY_RUN, 1);
VALUE(GEMMDOCK_CALL_ONLY_IF_FASTER, 2);
VALUE(GEMMDOCK_CALL_FINISH_ON_CPU, 4);
VALUE(GEMMDOCK_CALL_UNLOGGED, 8);

FIELD(gemmdock_options, size, 0, 4);
FIELD(gemmdock_options, accuracy, 4, 4);
FIELD(gemmdock_options, config, 8, 8);
FIELD(gemmdock_options, device, 16, 8);
FIELD(gemmdock_options, default_device, 24, 8);
FIELD(gemmdock_options, plugin, 32, 8);
FIELD(gemmdock_options, plugin_path, 40, 8);
FIELD(gemmdock_options, workspace_cap, 48, 8);
FIELD(gemmdock_options, cpu_threads, 56, 4);

FIELD(gemmdock_report, size, 0, 4);
FIELD(gemmdock_report, accuracy_classes, 4, 4);
FIELD(gemmdock_report, variant, 8, 8);
FIELD(gemmdock_report, workspace_bytes, 16, 8);
FIELD(gemmdock_report, estimated_seconds, 24, 8);
FIELD(gemmdock_report, device, 32, 4);
FIELD(gemmdock_report, is_baseline, 36, 4);
FIELD(gemmdock_report, finished_on_cpu, 40, 4);

FIELD(gemmdock_call, size, 0, 4);
FIELD(gemmdock_call, layout, 4, 4);
FIELD(gemmdock_call, transpose_a, 8, 4);
FIELD(gemmdock_call, transpose_b, 12, 4);
FIELD(gemmdock_call, m, 16, 8);
FIELD(gemmdock_call, n, 24, 8);
FIELD(gemmdock_call, k, 32, 8);
FIELD(gemmdock_call, a, 40, 8);
FIELD(gemmdock_call, b, 48, 8);
FIELD(gemmdock_call, c, 56, 8);
FIELD(gemmdock_call, lda, 64, 8);
FIELD(gemmdock_call, ldb, 72, 8);
FIELD(gemmdock_call, ldc, 80, 8);
FIELD(gemmdock_call, alpha, 88, 4);
FIELD(gemmdock_call, beta, 92, 4);
FIELD(gemmdock_call, device_alpha, 96, 8);
FIELD(gemmdock_call, device_beta, 104, 8);
FIELD(gemmdock_call, batch, 112, 8);
FIELD(gemmdock_call, stride_a, 120, 8);
FIELD(gemmdock_call, stride_b, 128, 8);
FIELD(gemmdock_call, stride_c, 136, 8);
FIELD(gemmdock_call, stream, 144, 8);
FIELD(gemmdock_call, memory, 152, 4);
FIELD(gemmdock_call, accuracy, 156, 4);
FIELD(gemmdock_call, plugin, 160, 8);
FIELD(gemmdock_call, recomputed_elements, 168, 8);
FIELD(gemmdock_call, report, 176, 8);
FIELD(gemmdock_call, flags, 184, 4);
FIELD(gemmdock_call, activation, 188, 4);
FIELD(gemmdock_call, bias, 192, 8);
FIELD(gemmdock_call, stride_bias, 200, 8);
FIELD(gemmdock_call, bias_axis, 208, 4);
FIELD(gemmdock_call, a_array, 216, 8);
FIELD(gemmdock_call, b_array, 224, 8);
FIELD(gemmdock_call, c_array, 232, 8);

FIELD(gemmdock_variant_info, size, 0, 4);
FIELD(gemmdock_variant_info, accuracy_classes, 4, 4);
FIELD(gemmdock_variant_info, name, 8, 8);
FIELD(gemmdock_variant_info, plugin, 16, 8);
FIELD(gemmdock_variant_info, version, 24, 8);
FIELD(gemmdock_variant_info, path, 32, 8);
FIELD(gemmdock_variant_info, backend, 40, 8);
FIELD(gemmdock_variant_info, parameters, 48, 8);
FIELD(gemmdock_variant_info, is_baseline, 56, 4);
FIELD(gemmdock_variant_info, is_repeatable, 60, 4);
VALUE(GEMMDOCK_BACKEND_CPU, 1);
VALUE(GEMMDOCK_BACKEND_CUDA, 2);
VALUE(GEMMDOCK_CLASS_STRICT, 1);
VALUE(GEMMDOCK_CLASS_FP32, 2);
VALUE(GEMMDOCK_CLASS_TF32, 4);
VALUE(GEMMDOCK_FEATURE_DEVICE_SCALARS, 1);
VALUE(GEMMDOCK_FEATURE_BIAS_ACTIVATION, 2);
VALUE(GEMMDOCK_FEATURE_POINTER_ARRAYS, 4);
VALUE(GEMMDOCK_APPLY_NONE, 0);
VALUE(GEMMDOCK_APPLY_RELU, 1);
VALUE(GEMMDOCK_APPLY_GELU, 2);
VALUE(GEMMDOCK_VARIANT_REPEATABLE, 1);
VALUE(GEMMDOCK_VARIANT_BASELINE, 2);
VALUE(GEMMDOCK_LAUNCH_DEPENDENT, 1);
VALUE(GEMMDOCK_ELEMENT_FP32, 1);
VALUE(GEMMDOCK_ELEMENT_FP16, 2);
VALUE(GEMMDOCK_IMAGE_PTX, 1);
VALUE(GEMMDOCK_IMAGE_CUBIN, 2);

FIELD(gemmdock_problem, size, 0, 4);
FIELD(gemmdock_problem, features, 4, 4);
FIELD(gemmdock_problem, m, 8, 8);
FIELD(gemmdock_problem, n, 16, 8);
FIELD(gemmdock_problem, k, 24, 8);
FIELD(gemmdock_problem, lda, 32, 8);
FIELD(gemmdock_problem, ldb, 40, 8);
FIELD(gemmdock_problem, ldc, 48, 8);
FIELD(gemmdock_problem, batch, 56, 8);
FIELD(gemmdock_problem, stride_a, 64, 8);
FIELD(gemmdock_problem, stride_b, 72, 8);
FIELD(gemmdock_problem, stride_c, 80, 8);
FIELD(gemmdock_problem, transpose_a, 88, 4);
FIELD(gemmdock_problem, transpose_b, 92, 4);
FIELD(gemmdock_problem, alignment_a, 96, 4);
FIELD(gemmdock_problem, alignment_b, 100, 4);
FIELD(gemmdock_problem, alignment_c, 104, 4);
FIELD(gemmdock_problem, beta_is_zero, 108, 4);

FIELD(gemmdock_device, size, 0, 4);
FIELD(gemmdock_device, backend, 4, 4);
FIELD(gemmdock_device, compute_capability, 8, 4);
FIELD(gemmdock_device, multiprocessors, 12, 4);
FIELD(gemmdock_device, shared_bytes_per_block, 16, 4);
FIELD(gemmdock_device, shared_bytes_per_multiprocessor, 20, 4);
FIELD(gemmdock_device, threads_per_multiprocessor, 24, 4);
FIELD(gemmdock_device, cpu_threads, 28, 4);
FIELD(gemmdock_device, capturing, 32, 4);
FIELD(gemmdock_device, l2_bytes, 40, 8);
FIELD(gemmdock_device, workspace_cap, 48, 8);
FIELD(gemmdock_device, clock_hz, 56, 8);
FIELD(gemmdock_device, memory_bytes_per_second, 64, 8);
FIELD(gemmdock_device, fp32_flops, 72, 8);
FIELD(gemmdock_device, fp16_tensor_flops, 80, 8);

FIELD(gemmdock_counters, recomputed_elements, 0, 8);

FIELD(gemmdock_operands, size, 0, 4);
FIELD(gemmdock_operands, a, 8, 8);
FIELD(gemmdock_operands, b, 16, 8);
FIELD(gemmdock_operands, c, 24, 8);
FIELD(gemmdock_operands, alpha, 32, 4);
FIELD(gemmdock_operands, beta, 36, 4);
FIELD(gemmdock_operands, device_alpha, 40, 8);
FIELD(gemmdock_operands, device_beta, 48, 8);
FIELD(gemmdock_operands, counters, 56, 8);
FIELD(gemmdock_operands, bias, 64, 8);
FIELD(gemmdock_operands, bias_row_stride, 72, 8);
FIELD(gemmdock_operands, bias_column_stride, 80, 8);
FIELD(gemmdock_operands, bias_batch_stride, 88, 8);
FIELD(gemmdock_operands, activation, 96, 4);
FIELD(gemmdock_operands, a_array, 104, 8);
FIELD(gemmdock_operands, b_array, 112, 8);
FIELD(gemmdock_operands, c_array, 120, 8);

FIELD(gemmdock_estimate, size, 0, 4);
FIELD(gemmdock_estimate, workspace_bytes, 8, 8);
FIELD(gemmdock_estimate, seconds, 16, 8);
FIELD(gemmdock_estimate, reason, 24, 256);

FIELD(gemmdock_argument, data, 0, 8);
FIELD(gemmdock_argument, bytes, 8, 8);

FIELD(gemmdock_launch, size, 0, 4);
FIELD(gemmdock_launch, flags, 4, 4);
FIELD(gemmdock_launch, kernel, 8, 8);
FIELD(gemmdock_launch, grid, 16, 12);
FIELD(gemmdock_launch, block, 28, 12);
FIELD(gemmdock_launch, cluster, 40, 12);
FIELD(gemmdock_launch, shared_bytes, 52, 4);
FIELD(gemmdock_launch, arguments, 56, 8);
FIELD(gemmdock_launch, argument_count, 64, 8);

FIELD(gemmdock_tensor_layout, size, 0, 4);
FIELD(gemmdock_tensor_layout, element, 4, 4);
FIELD(gemmdock_tensor_layout, rank, 8, 4);
FIELD(gemmdock_tensor_layout, swizzle_bytes, 12, 4);
FIELD(gemmdock_tensor_layout, address, 16, 8);
FIELD(gemmdock_tensor_layout, extents, 24, 40);
FIELD(gemmdock_tensor_layout, stride_bytes, 64, 32);
FIELD(gemmdock_tensor_layout, box, 96, 20);

FIELD(gemmdock_tensor_map, opaque, 0, 128);

FIELD(gemmdock_callback_context, size, 0, 4);
FIELD(gemmdock_callback_context, stream, 8, 8);
FIELD(gemmdock_callback_context, state, 16, 8);
FIELD(gemmdock_callback_context, payload, 24, 8);
FIELD(gemmdock_callback_context, error, 32, 256);

FIELD(gemmdock_recorder, size, 0, 4);
FIELD(gemmdock_recorder, host, 8, 8);
FIELD(gemmdock_recorder, launch, 16, 8);
FIELD(gemmdock_recorder, fill, 24, 8);
FIELD(gemmdock_recorder, tensor_map, 32, 8);
FIELD(gemmdock_recorder, callback, 40, 8);

FIELD(gemmdock_image, size, 0, 4);
FIELD(gemmdock_image, kind, 4, 4);
FIELD(gemmdock_image, compute_capability, 8, 4);
FIELD(gemmdock_image, exact_target, 12, 4);
FIELD(gemmdock_image, data, 16, 8);
FIELD(gemmdock_image, bytes, 24, 8);

FIELD(gemmdock_variant, size, 0, 4);
FIELD(gemmdock_variant, accuracy_classes, 4, 4);
FIELD(gemmdock_variant, flags, 8, 4);
FIELD(gemmdock_variant, features, 12, 4);
FIELD(gemmdock_variant, name, 16, 8);
FIELD(gemmdock_variant, parameters, 24, 8);
FIELD(gemmdock_variant, data, 32, 8);

FIELD(gemmdock_plugin, size, 0, 4);
FIELD(gemmdock_plugin, abi_version, 4, 4);
FIELD(gemmdock_plugin, name, 8, 8);
FIELD(gemmdock_plugin, version, 16, 8);
FIELD(gemmdock_plugin, backend, 24, 4);
FIELD(gemmdock_plugin, image_count, 28, 4);
FIELD(gemmdock_plugin, images, 32, 8);
FIELD(gemmdock_plugin, variants, 40, 8);
FIELD(gemmdock_plugin, variant_count, 48, 4);
FIELD(gemmdock_plugin, query, 56, 8);
FIELD(gemmdock_plugin, record, 64, 8);
FIELD(gemmdock_plugin, open, 72, 8);
FIELD(gemmdock_plugin, close, 80, 8);
/* NOLINTEND(bugprone-sizeof-expression) */
