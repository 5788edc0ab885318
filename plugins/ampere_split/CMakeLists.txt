gemmdock_add_builtin_plugin(ampere_split KERNELS ${PROJECT_SOURCE_DIR}/kernels/fp16x3/ampere_split.cu)
