gemmdock_add_builtin_plugin(tf32x3_mma KERNELS ${PROJECT_SOURCE_DIR}/kernels/ladder/9_tf32x3_mma.cu)
