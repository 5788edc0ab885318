gemmdock_add_builtin_plugin(ampere_split KERNELS ${PROJECT_SOURCE_DIR}/kernels/split/ampere_split.cu)
