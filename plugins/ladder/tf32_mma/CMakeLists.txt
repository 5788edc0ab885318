gemmdock_add_builtin_plugin(tf32_mma KERNELS ${PROJECT_SOURCE_DIR}/kernels/ladder/8_tf32_mma.cu)
