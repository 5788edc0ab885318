if(NOT GEMMDOCK_HAS_CUDA)
  return()
endif()

gemmdock_add_test(plans_test SOURCES plans_test.cpp LIBRARIES gemmdock_execute gemmdock_check
                  DEPENDS naive coalesced tiled register_blocked double_buffered async_copy fp32_tiled shallow skinny
                  small hopper_fused hopper_split cublas)
