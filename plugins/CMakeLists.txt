# One of our own plugins: plugins/NAME/NAME.cpp, which may include from plugins/common/ and kernels/.
function(gemmdock_add_builtin_plugin name)
  if("KERNELS" IN_LIST ARGN AND NOT GEMMDOCK_HAS_CUDA)
    return()
  endif()
  gemmdock_add_plugin(${name} SOURCES ${name}.cpp ${ARGN} INCLUDE_DIRECTORIES ${PROJECT_SOURCE_DIR} FORBID_SPILLS)
endfunction()

gemmdock_add_subfolders(${CMAKE_CURRENT_SOURCE_DIR})
