cmake_minimum_required(VERSION 3.25)
project(gemmdock VERSION 0.1.0 LANGUAGES C CXX)

option(GEMMDOCK_WITH_CUDA "Build the CUDA backend when the CUDA Toolkit is found" ON)
option(GEMMDOCK_BUILD_TESTS "Build the tests" ON)
option(GEMMDOCK_WARNINGS_AS_ERRORS "Fail the build on compiler warnings" OFF)
option(GEMMDOCK_PORTABLE "Need nothing of the system but its C library, as `./dev package` builds it" OFF)

if(NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_C_VISIBILITY_PRESET hidden)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_VISIBILITY_INLINES_HIDDEN ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_COMPILE_WARNING_AS_ERROR ${GEMMDOCK_WARNINGS_AS_ERRORS})
add_compile_options(-Wall -Wextra -Wshadow -ffunction-sections -fdata-sections)

# The build tree mirrors the installed tree, and both can be moved.
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
set(GEMMDOCK_PLUGIN_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib/gemmdock/plugins)
set(CMAKE_BUILD_RPATH_USE_ORIGIN ON)

include(cmake/gemmdock_add_plugin.cmake)
if(GEMMDOCK_WITH_CUDA AND GEMMDOCK_NVCC)
  set(GEMMDOCK_HAS_CUDA ON)
else()
  set(GEMMDOCK_HAS_CUDA OFF)
  message(STATUS "No CUDA Toolkit: building the CPU backend alone")
endif()

add_library(gemmdock_headers INTERFACE)
add_library(gemmdock::headers ALIAS gemmdock_headers)
target_include_directories(gemmdock_headers INTERFACE $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/core/include>)

# For a library that is loaded into other people's programs. A shared C++ runtime would take the place of the newer one
# that the program may load later, so it gets a hidden one of its own. `exports` is its version script.
function(gemmdock_make_self_contained target exports)
  cmake_path(ABSOLUTE_PATH exports)
  target_link_options(${target} PRIVATE -static-libstdc++ LINKER:--gc-sections,--as-needed,--version-script=${exports})
  # Before glibc 2.34, that runtime takes no locks unless it sees libpthread when it is loaded.
  target_link_options(${target} PRIVATE LINKER:--push-state,--no-as-needed,-lpthread,--pop-state)
  set_target_properties(${target} PROPERTIES LINK_DEPENDS ${exports})
endfunction()

# Headers take most of a file's time to compile, so these targets compile their files together. Private names must differ.
function(gemmdock_compile_together)
  set_target_properties(${ARGV} PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
endfunction()

# Adds each subfolder that has a CMakeLists.txt, so that a new plugin or tool needs no line elsewhere.
function(gemmdock_add_subfolders parent)
  file(GLOB lists CONFIGURE_DEPENDS ${parent}/*/CMakeLists.txt)
  foreach(list IN LISTS lists)
    cmake_path(GET list PARENT_PATH folder)
    add_subdirectory(${folder})
  endforeach()
endfunction()

if(GEMMDOCK_HAS_CUDA)
  include(cmake/cuda_toolkit.cmake)
endif()
include(cmake/openblas.cmake)

gemmdock_add_subfolders(${PROJECT_SOURCE_DIR}/core)
add_subdirectory(plugins)
gemmdock_add_subfolders(${PROJECT_SOURCE_DIR}/tools)
include(cmake/package.cmake)
if(GEMMDOCK_PORTABLE)
  include(cmake/portable.cmake)
endif()

if(GEMMDOCK_BUILD_TESTS)
  enable_testing()
  add_subdirectory(tests)
else()
  add_subdirectory(tests/toolkit)
endif()
