# A project of its own: cmake -S examples -B build-examples -DCMAKE_PREFIX_PATH=<gemmdock's build or install folder>
cmake_minimum_required(VERSION 3.25)
project(gemmdock_examples LANGUAGES C CXX)

find_package(gemmdock REQUIRED)

add_executable(multiply_c c/multiply.c)
target_link_libraries(multiply_c PRIVATE gemmdock::gemmdock)

find_package(CUDAToolkit QUIET)
if(CUDAToolkit_FOUND)
  add_executable(multiply_cuda cuda/multiply.cpp)
  target_compile_features(multiply_cuda PRIVATE cxx_std_20)
  target_link_libraries(multiply_cuda PRIVATE gemmdock::gemmdock CUDA::cudart_static)
endif()
