gemmdock_add_builtin_plugin(hopper_fused KERNELS ${PROJECT_SOURCE_DIR}/kernels/tf32x3/hopper_fused.cu PTX 90a CUBINS 90a)
