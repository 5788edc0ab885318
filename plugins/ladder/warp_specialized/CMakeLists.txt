gemmdock_add_builtin_plugin(warp_specialized KERNELS ${PROJECT_SOURCE_DIR}/kernels/ladder/11_warp_specialized.cu
                            PTX 90a CUBINS 90a)
