gemmdock_add_builtin_plugin(small KERNELS ${PROJECT_SOURCE_DIR}/kernels/simt/small.cu PTX 80 90)
