gemmdock_add_builtin_plugin(tma_wgmma KERNELS ${PROJECT_SOURCE_DIR}/kernels/ladder/10_tma_wgmma.cu
                            PTX 90a CUBINS 90a)
