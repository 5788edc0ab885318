if(NOT GEMMDOCK_HAS_CUDA)
  return()
endif()

add_library(gemmdock_cublas SHARED backend.cpp dlsym.cpp exports.cpp lt_request.cpp recomputed_counters.cpp
            request.cpp sample.cpp serve.cpp timed_call.cpp vendor.cpp verify.cpp)
target_link_libraries(gemmdock_cublas PRIVATE gemmdock_dropin)
gemmdock_make_self_contained(gemmdock_cublas exports.map)
target_link_options(gemmdock_cublas PRIVATE LINKER:-Bsymbolic-functions)
add_dependencies(gemmdock_cublas gemmdock)
