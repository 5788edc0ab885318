# Holds our declarations of NVIDIA's libraries to the Toolkit's headers. Compiled, with or without the other tests, and
# never linked. Each file checks nothing where its header is missing or too old.
if(GEMMDOCK_HAS_CUDA AND GEMMDOCK_CUDA_INCLUDE_DIRECTORY)
  add_library(toolkit_checks OBJECT driver.cpp)
  # The compiler might find a header that this Toolkit lacks in another, with which it would clash.
  set(checks cublas.cpp cupti.cpp nvrtc.cpp)
  set(headers cublasLt.h cupti_activity.h nvrtc.h)
  foreach(check header IN ZIP_LISTS checks headers)
    if(EXISTS ${GEMMDOCK_CUDA_INCLUDE_DIRECTORY}/${header})
      target_sources(toolkit_checks PRIVATE ${check})
    endif()
  endforeach()
  target_link_libraries(toolkit_checks PRIVATE cuda_headers gemmdock_support)
  target_compile_options(toolkit_checks PRIVATE -O0)
endif()
