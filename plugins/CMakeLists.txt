# One of our own plugins: plugins/NAME/NAME.cpp, which may include from plugins/common/ and kernels/.
function(gemmdock_add_builtin_plugin name)
  if("KERNELS" IN_LIST ARGN AND NOT GEMMDOCK_HAS_CUDA)
    return()
  endif()
  # Another toolkit may spill a few bytes, which should fail our builds and not a user's.
  if(GEMMDOCK_WARNINGS_AS_ERRORS AND GEMMDOCK_TOOLKIT_MAJOR GREATER_EQUAL 13)
    list(APPEND ARGN FORBID_SPILLS)
  endif()
  gemmdock_add_plugin(${name} SOURCES ${name}.cpp ${ARGN} INCLUDE_DIRECTORIES ${PROJECT_SOURCE_DIR})
  gemmdock_make_self_contained(${name} ${PROJECT_SOURCE_DIR}/plugins/exports.map)
endfunction()

gemmdock_add_subfolders(${CMAKE_CURRENT_SOURCE_DIR})
