# Holds our declarations of NVIDIA's libraries to the Toolkit's headers. Compiled, with or without the other tests, and
# never linked. Each file checks nothing where its header is missing or too old.
if(GEMMDOCK_HAS_CUDA AND GEMMDOCK_CUDA_INCLUDE_DIRECTORY)
  add_library(toolkit_checks OBJECT cublas.cpp cupti.cpp driver.cpp nvrtc.cpp)
  target_link_libraries(toolkit_checks PRIVATE cuda_headers gemmdock_support)
  target_compile_options(toolkit_checks PRIVATE -O0)
endif()
