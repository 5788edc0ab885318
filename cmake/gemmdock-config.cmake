# find_package(gemmdock) gives:
#   gemmdock::gemmdock     libgemmdock.so and its headers
#   gemmdock::blas         libgemmdock_blas.so, which exports sgemm_ and cblas_sgemm
#   gemmdock::headers      the headers alone, which are all that a plugin needs
#   gemmdock::cli          the gemmdock program
#   gemmdock_add_plugin()  builds a plugin
#   gemmdock_PLUGIN_DIR    the folder from which this copy loads plugins
#
# Every path is relative to this file, so it serves a build tree, an installed tree and a wheel, wherever they are moved.
if(CMAKE_VERSION VERSION_LESS 3.25)
  set(gemmdock_FOUND FALSE)
  set(gemmdock_NOT_FOUND_MESSAGE "gemmdock needs CMake 3.25 or later")
  return()
endif()
cmake_policy(VERSION 3.25)

block(PROPAGATE gemmdock_PLUGIN_DIR)
  file(REAL_PATH "${CMAKE_CURRENT_LIST_DIR}" here)
  cmake_path(SET prefix NORMALIZE "${here}/../../..")
  set(gemmdock_PLUGIN_DIR "${prefix}lib/gemmdock/plugins")

  if(NOT TARGET gemmdock::headers)
    add_library(gemmdock::headers INTERFACE IMPORTED)
    target_include_directories(gemmdock::headers INTERFACE "${prefix}include")

    add_library(gemmdock::gemmdock SHARED IMPORTED)
    set_target_properties(gemmdock::gemmdock PROPERTIES IMPORTED_LOCATION "${prefix}lib/libgemmdock.so")
    target_link_libraries(gemmdock::gemmdock INTERFACE gemmdock::headers)

    add_library(gemmdock::blas SHARED IMPORTED)
    set_target_properties(gemmdock::blas PROPERTIES IMPORTED_LOCATION "${prefix}lib/libgemmdock_blas.so")

    add_executable(gemmdock::cli IMPORTED)
    set_target_properties(gemmdock::cli PROPERTIES IMPORTED_LOCATION "${prefix}bin/gemmdock")
  endif()
endblock()

include("${CMAKE_CURRENT_LIST_DIR}/gemmdock_add_plugin.cmake")
