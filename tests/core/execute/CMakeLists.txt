gemmdock_add_test(tiling_test SOURCES tiling_test.cpp LIBRARIES gemmdock_execute)
if(NOT GEMMDOCK_HAS_CUDA)
  return()
endif()

gemmdock_add_test(staging_test SOURCES staging_test.cpp LIBRARIES gemmdock gemmdock_cuda exact_product fake_cuda
                  DEPENDS fake_gpu cpu_simd)
gemmdock_add_test(staging_gpu_test SOURCES staging_gpu_test.cpp LIBRARIES gemmdock gemmdock_cuda exact_product
                  DEPENDS small GPU)

if(GEMMDOCK_CUBLAS)
  add_executable(host_matrices_benchmark host_matrices_benchmark.cpp)
  set_target_properties(host_matrices_benchmark PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/bin)
  target_link_libraries(host_matrices_benchmark PRIVATE gemmdock gemmdock_support cuda_runtime ${GEMMDOCK_CUBLAS})
endif()
