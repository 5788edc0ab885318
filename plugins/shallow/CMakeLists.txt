gemmdock_add_builtin_plugin(shallow KERNELS ${PROJECT_SOURCE_DIR}/kernels/fp32/shallow.cu PTX 80 90)
