gemmdock_add_builtin_plugin(async_copy KERNELS ${PROJECT_SOURCE_DIR}/kernels/ladder/6_async_copy.cu)
