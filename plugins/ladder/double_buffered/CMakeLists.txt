gemmdock_add_builtin_plugin(double_buffered KERNELS ${PROJECT_SOURCE_DIR}/kernels/ladder/5_double_buffered.cu)
