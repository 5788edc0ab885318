gemmdock_add_builtin_plugin(skinny KERNELS ${PROJECT_SOURCE_DIR}/kernels/simt/skinny.cu PTX 80 90)
