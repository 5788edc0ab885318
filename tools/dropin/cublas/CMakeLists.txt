if(NOT GEMMDOCK_HAS_CUDA)
  return()
endif()

add_library(gemmdock_cublas SHARED backend.cpp dlsym.cpp exports.cpp lt_request.cpp recomputed_counters.cpp
            request.cpp sample.cpp serve.cpp vendor.cpp verify.cpp)
target_link_libraries(gemmdock_cublas PRIVATE gemmdock::headers gemmdock_calllog gemmdock_opener ${CMAKE_DL_LIBS})
gemmdock_make_self_contained(gemmdock_cublas exports.map)
# A program that never multiplies does not even get libgcc_s.
target_link_options(gemmdock_cublas PRIVATE -static-libgcc LINKER:-z,nodelete,-Bsymbolic-functions)
add_dependencies(gemmdock_cublas gemmdock)
