if(NOT GEMMDOCK_HAS_CUDA)
  return()
endif()

add_library(gemmdock_cublas SHARED backend.cpp dlsym.cpp exports.cpp lt_request.cpp request.cpp sample.cpp serve.cpp
            vendor.cpp verify.cpp)
target_link_libraries(gemmdock_cublas PRIVATE gemmdock::headers gemmdock_calllog gemmdock_opener ${CMAKE_DL_LIBS})
# With its own C++ runtime, a preloaded library cannot push an older one ahead of the program's.
target_link_options(gemmdock_cublas PRIVATE -static-libstdc++ -static-libgcc LINKER:--gc-sections,--as-needed,-z,nodelete
                    LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
set_target_properties(gemmdock_cublas PROPERTIES LINK_DEPENDS ${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
add_dependencies(gemmdock_cublas gemmdock)
