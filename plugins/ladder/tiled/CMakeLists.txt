gemmdock_add_builtin_plugin(tiled KERNELS ${PROJECT_SOURCE_DIR}/kernels/ladder/3_tiled.cu)
