gemmdock_add_test(cpu_simd_test SOURCES cpu_simd_test.cpp LIBRARIES gemmdock DEPENDS cpu_simd)

if(NOT GEMMDOCK_HAS_CUDA)
  return()
endif()

gemmdock_add_test(plans_test SOURCES plans_test.cpp split_plans_test.cpp LIBRARIES gemmdock_execute gemmdock_conformance
                  DEPENDS naive coalesced tiled register_blocked double_buffered async_copy fp32_tiled shallow skinny
                  small hopper_fused hopper_split ampere_split cublas warp_tiled tf32_mma tf32x3_mma tma_wgmma
                  warp_specialized)
