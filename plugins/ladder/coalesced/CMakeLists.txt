gemmdock_add_builtin_plugin(coalesced KERNELS ${PROJECT_SOURCE_DIR}/kernels/ladder/2_coalesced.cu)
