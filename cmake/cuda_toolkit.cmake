# The Toolkit's headers and libraries, for checks, tests and benchmarks. The product itself opens them at run time.
execute_process(COMMAND ${GEMMDOCK_NVCC} --version OUTPUT_VARIABLE banner COMMAND_ERROR_IS_FATAL ANY)
string(REGEX MATCH "release (([0-9]+)[.][0-9]+)" _ "${banner}")
set(GEMMDOCK_TOOLKIT_VERSION ${CMAKE_MATCH_1})
set(GEMMDOCK_TOOLKIT_MAJOR ${CMAKE_MATCH_2})
if(GEMMDOCK_TOOLKIT_VERSION VERSION_LESS 12.4)
  message(FATAL_ERROR "${GEMMDOCK_NVCC} is from CUDA Toolkit ${GEMMDOCK_TOOLKIT_VERSION}, and the GPU plugins need 12.4 "
                      "or later. Set GEMMDOCK_NVCC to a newer one, or GEMMDOCK_WITH_CUDA to OFF, or install the wheel.")
endif()

file(REAL_PATH ${GEMMDOCK_NVCC} nvcc)
cmake_path(GET nvcc PARENT_PATH toolkit_bin)
set(toolkit_target ${toolkit_bin}/../targets/${CMAKE_SYSTEM_PROCESSOR}-linux) # Conda's Toolkit has no other place.
set(toolkit_libraries ${toolkit_bin}/../lib64 ${toolkit_target}/lib ${toolkit_bin}/../lib)
if(GEMMDOCK_BUILD_TESTS)
  set(required REQUIRED)
endif()
find_path(GEMMDOCK_CUDA_INCLUDE_DIRECTORY cuda_runtime_api.h HINTS ${toolkit_bin}/../include ${toolkit_target}/include
          ${required})
find_library(GEMMDOCK_CUDART cudart_static HINTS ${toolkit_libraries} ${required})
if(EXISTS ${GEMMDOCK_CUDA_INCLUDE_DIRECTORY}/cublasLt.h) # Or any cuBLAS found would be another Toolkit's.
  find_library(GEMMDOCK_CUBLAS cublas HINTS ${toolkit_libraries})
  find_library(GEMMDOCK_CUBLAS_LT cublasLt HINTS ${toolkit_libraries})
endif()

add_library(cuda_headers INTERFACE)
target_include_directories(cuda_headers SYSTEM INTERFACE ${GEMMDOCK_CUDA_INCLUDE_DIRECTORY})
add_library(cuda_runtime INTERFACE)
target_link_libraries(cuda_runtime INTERFACE cuda_headers ${GEMMDOCK_CUDART} Threads::Threads ${CMAKE_DL_LIBS} rt)
