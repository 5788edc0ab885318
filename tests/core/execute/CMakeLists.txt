gemmdock_add_test(tiling_test SOURCES tiling_test.cpp LIBRARIES gemmdock_execute)
if(NOT GEMMDOCK_HAS_CUDA)
  return()
endif()

gemmdock_add_test(staging_test SOURCES staging_test.cpp LIBRARIES gemmdock gemmdock_cuda exact_product fake_cuda
                  DEPENDS fake_gpu cpu_simd)
gemmdock_add_test(faults_test SOURCES faults_test.cpp graph_cache_test.cpp lowered_test.cpp workspace_test.cpp
                  ../../support/allocations.cpp
                  LIBRARIES gemmdock_execute exact_product fake_cuda DEPENDS host_mocks)
