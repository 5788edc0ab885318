# The Toolkit's headers and libraries, for tests and benchmarks. The product itself opens them at run time.
file(REAL_PATH ${GEMMDOCK_NVCC} nvcc)
cmake_path(GET nvcc PARENT_PATH toolkit_bin)
set(toolkit_libraries ${toolkit_bin}/../lib64 ${toolkit_bin}/../lib)
find_path(GEMMDOCK_CUDA_INCLUDE_DIRECTORY cuda_runtime_api.h HINTS ${toolkit_bin}/../include REQUIRED)
find_library(GEMMDOCK_CUDART cudart_static HINTS ${toolkit_libraries} REQUIRED)
find_library(GEMMDOCK_CUBLAS cublas HINTS ${toolkit_libraries})
find_library(GEMMDOCK_CUBLAS_LT cublasLt HINTS ${toolkit_libraries})

add_library(cuda_headers INTERFACE)
target_include_directories(cuda_headers SYSTEM INTERFACE ${GEMMDOCK_CUDA_INCLUDE_DIRECTORY})
add_library(cuda_runtime INTERFACE)
target_link_libraries(cuda_runtime INTERFACE cuda_headers ${GEMMDOCK_CUDART} Threads::Threads ${CMAKE_DL_LIBS} rt)
