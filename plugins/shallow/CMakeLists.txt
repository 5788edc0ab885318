gemmdock_add_builtin_plugin(shallow KERNELS ${PROJECT_SOURCE_DIR}/kernels/simt/shallow.cu PTX 80 90)
