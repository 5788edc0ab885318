gemmdock_add_builtin_plugin(fp32_tiled KERNELS ${PROJECT_SOURCE_DIR}/kernels/simt/tiled.cu PTX 80 90)
