gemmdock_add_builtin_plugin(register_blocked KERNELS ${PROJECT_SOURCE_DIR}/kernels/ladder/4_register_blocked.cu)
