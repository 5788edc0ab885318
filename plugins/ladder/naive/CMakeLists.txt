gemmdock_add_builtin_plugin(naive KERNELS ${PROJECT_SOURCE_DIR}/kernels/ladder/1_naive.cu)
