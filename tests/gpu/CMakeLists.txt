if(NOT GEMMDOCK_HAS_CUDA)
  return()
endif()

file(REAL_PATH ${GEMMDOCK_NVCC} nvcc)
cmake_path(GET nvcc PARENT_PATH toolkit_bin)
find_path(GEMMDOCK_CUDA_INCLUDE_DIRECTORY cuda_runtime_api.h HINTS ${toolkit_bin}/../include REQUIRED)
find_library(GEMMDOCK_CUDART cudart_static HINTS ${toolkit_bin}/../lib64 ${toolkit_bin}/../lib REQUIRED)
find_library(GEMMDOCK_CUBLAS cublas HINTS ${toolkit_bin}/../lib64 ${toolkit_bin}/../lib)

add_library(cuda_headers INTERFACE)
target_include_directories(cuda_headers SYSTEM INTERFACE ${GEMMDOCK_CUDA_INCLUDE_DIRECTORY})
add_library(cuda_runtime INTERFACE)
target_link_libraries(cuda_runtime INTERFACE cuda_headers ${GEMMDOCK_CUDART} Threads::Threads ${CMAKE_DL_LIBS} rt)

gemmdock_add_test(host_gpu_test SOURCES results_test.cpp soak_test.cpp streams_test.cpp LIBRARIES gemmdock exact_product cuda_runtime
                  DEPENDS host_mocks cublas GPU)

if(GEMMDOCK_CUBLAS)
  add_executable(call_overhead call_overhead.cpp)
  set_target_properties(call_overhead PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/bin)
  target_link_libraries(call_overhead PRIVATE gemmdock cuda_runtime ${GEMMDOCK_CUBLAS})
endif()
