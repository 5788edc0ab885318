gemmdock_add_builtin_plugin(warp_tiled KERNELS ${PROJECT_SOURCE_DIR}/kernels/ladder/7_warp_tiled.cu)
