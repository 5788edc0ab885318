if(NOT GEMMDOCK_HAS_CUDA)
  return()
endif()

gemmdock_add_test(host_gpu_test SOURCES results_test.cpp soak_test.cpp streams_test.cpp
                  LIBRARIES gemmdock exact_product cuda_runtime DEPENDS host_mocks cublas GPU)
gemmdock_add_test(staging_gpu_test SOURCES staging_gpu_test.cpp LIBRARIES gemmdock gemmdock_cuda exact_product
                  DEPENDS small GPU)
gemmdock_add_pytest(cublas_frameworks FILES test_frameworks.py MARK gpu)

if(GEMMDOCK_CUBLAS AND GEMMDOCK_CUBLAS_LT)
  # Linking the drop-in first has the effect of preloading it.
  gemmdock_add_test(entry_points_test SOURCES entry_points_test.cpp DEPENDS small GPU
                    LIBRARIES gemmdock_cublas gemmdock exact_product cuda_runtime ${GEMMDOCK_CUBLAS} ${GEMMDOCK_CUBLAS_LT})

  set(neighbours ${PROJECT_BINARY_DIR}/tests/bin/neighbours)
  cmake_path(GET GEMMDOCK_CUBLAS PARENT_PATH cublas_folder)
  add_custom_command(
    OUTPUT ${neighbours} DEPENDS programs/neighbours.cu VERBATIM
    COMMAND ${GEMMDOCK_NVCC} -std=c++17 -gencode=arch=compute_80,code=sm_80 -gencode=arch=compute_90,code=compute_90
            -o ${neighbours} ${CMAKE_CURRENT_SOURCE_DIR}/programs/neighbours.cu -lcublas -Xlinker -rpath=${cublas_folder})
  add_custom_target(neighbours_program ALL DEPENDS ${neighbours})
endif()
