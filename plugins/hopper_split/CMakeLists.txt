gemmdock_add_builtin_plugin(hopper_split KERNELS ${PROJECT_SOURCE_DIR}/kernels/fp16x3/hopper_split.cu PTX 90a CUBINS 90a)
