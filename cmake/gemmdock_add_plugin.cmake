# gemmdock_add_plugin(NAME SOURCES file...
#                     [KERNELS file.cu] [PTX target...] [CUBINS target...] [NVCC_OPTIONS option...] [FORBID_SPILLS]
#                     [INCLUDE_DIRECTORIES folder...] [OUTPUT_DIRECTORY folder])
#
# Builds NAME.so, as the target NAME. The KERNELS file is compiled to PTX for each PTX target (default 80), and
# assembled for each CUBINS target (default 80 and 90) from the newest PTX that fits. All of these are embedded as
# gemmdock_embedded_images. The cubins serve drivers that are older than the toolkit, and so reject its PTX.
# With GEMMDOCK_NEWER_NVCC, that compiler's cubins are embedded too, and a driver that can load them gets them.
include_guard(GLOBAL)

find_program(GEMMDOCK_NVCC nvcc HINTS ${CUDAToolkit_ROOT} ENV CUDAToolkit_ROOT ENV CUDA_HOME ENV CUDA_PATH
             PATHS /usr/local/cuda PATH_SUFFIXES bin)

# Compiles the caller's arg_KERNELS with one nvcc, into files that start with `stem`. Sets `ptx_files` and `cubin_files`.
function(gemmdock_compile_kernels nvcc stem)
  cmake_path(GET stem FILENAME name)
  set(ptx_files "")
  set(cubin_files "")
  foreach(target IN LISTS arg_PTX)
    set(ptx ${stem}.${target}.ptx)
    add_custom_command(
      OUTPUT ${ptx}
      COMMAND ${nvcc} -ptx -std=c++20 -O3 -arch=compute_${target} ${arg_INCLUDE_DIRECTORIES}
              ${arg_NVCC_OPTIONS} -MD -MF ${ptx}.d -o ${ptx} ${arg_KERNELS}
      DEPENDS ${arg_KERNELS} DEPFILE ${ptx}.d COMMENT "Compiling ${name} to compute_${target} PTX" VERBATIM)
    list(APPEND ptx_files ${ptx})
  endforeach()

  foreach(target IN LISTS arg_CUBINS)
    unset(ptx)
    foreach(candidate IN LISTS arg_PTX)
      if(candidate STREQUAL target OR (candidate MATCHES "^[0-9]+$" AND candidate VERSION_LESS_EQUAL target))
        set(ptx ${stem}.${candidate}.ptx)
      endif()
    endforeach()
    if(NOT DEFINED ptx)
      message(FATAL_ERROR "${name}: no PTX target (${arg_PTX}) fits the cubin target ${target}")
    endif()
    set(cubin ${stem}.${target}.cubin)
    set(script ${CMAKE_CURRENT_FUNCTION_LIST_DIR}/gemmdock_assemble.cmake)
    add_custom_command(
      OUTPUT ${cubin}
      COMMAND ${CMAKE_COMMAND} -DNVCC=${nvcc} -DTARGET=${target} -DPTX=${ptx} -DCUBIN=${cubin}
              -DFORBID_SPILLS=${arg_FORBID_SPILLS} -P ${script}
      DEPENDS ${ptx} ${script} COMMENT "Assembling ${name} for sm_${target}" VERBATIM)
    list(APPEND cubin_files ${cubin})
  endforeach()
  set(ptx_files ${ptx_files} PARENT_SCOPE)
  set(cubin_files ${cubin_files} PARENT_SCOPE)
endfunction()

# Compiles the kernels, and writes a C file that embeds the images into the variable `source_variable`.
function(gemmdock_embed_kernels name source_variable)
  cmake_parse_arguments(PARSE_ARGV 2 arg "FORBID_SPILLS" "KERNELS;OUTPUT_DIRECTORY"
                        "SOURCES;PTX;CUBINS;NVCC_OPTIONS;INCLUDE_DIRECTORIES")
  if(NOT GEMMDOCK_NVCC)
    message(FATAL_ERROR "${name} needs nvcc: install the CUDA Toolkit, or set CUDAToolkit_ROOT")
  endif()
  if(NOT arg_PTX)
    set(arg_PTX 80)
  endif()
  if(NOT arg_CUBINS)
    set(arg_CUBINS 80 90)
  endif()
  cmake_path(ABSOLUTE_PATH arg_KERNELS NORMALIZE)
  list(TRANSFORM arg_INCLUDE_DIRECTORIES PREPEND -I)
  list(SORT arg_PTX COMPARE NATURAL)
  if(CMAKE_COMPILE_WARNING_AS_ERROR)
    list(APPEND arg_NVCC_OPTIONS -Werror all-warnings)
  endif()
  set(stem ${CMAKE_CURRENT_BINARY_DIR}/${name})

  gemmdock_compile_kernels(${GEMMDOCK_NVCC} ${stem})
  set(images ${ptx_files} ${cubin_files})
  if(GEMMDOCK_NEWER_NVCC)
    gemmdock_compile_kernels(${GEMMDOCK_NEWER_NVCC} ${stem}.newer)
    list(PREPEND images ${cubin_files})
  endif()

  # The generated file is both C and C++, and so suits a project in either.
  if(CMAKE_C_COMPILER_LOADED)
    set(source ${stem}_images.c)
  else()
    set(source ${stem}_images.cpp)
  endif()
  set(script ${CMAKE_CURRENT_FUNCTION_LIST_DIR}/gemmdock_embed.cmake)
  add_custom_command(
    OUTPUT ${source}
    COMMAND ${CMAKE_COMMAND} "-DIMAGES=${images}" -DSOURCE=${source} -P ${script}
    DEPENDS ${images} ${script} COMMENT "Embedding the images of ${name}" VERBATIM)
  set(${source_variable} ${source} PARENT_SCOPE)
endfunction()

function(gemmdock_add_plugin name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "FORBID_SPILLS" "KERNELS;OUTPUT_DIRECTORY"
                        "SOURCES;PTX;CUBINS;NVCC_OPTIONS;INCLUDE_DIRECTORIES")
  if(arg_UNPARSED_ARGUMENTS OR NOT arg_SOURCES)
    message(FATAL_ERROR "gemmdock_add_plugin(${name}) needs SOURCES, and does not know: ${arg_UNPARSED_ARGUMENTS}")
  endif()
  if(arg_KERNELS)
    gemmdock_embed_kernels(${name} images_source ${ARGN})
    list(APPEND arg_SOURCES ${images_source})
  endif()
  add_library(${name} MODULE ${arg_SOURCES})
  target_link_libraries(${name} PRIVATE gemmdock::headers)
  target_include_directories(${name} PRIVATE ${arg_INCLUDE_DIRECTORIES})
  target_link_options(${name} PRIVATE LINKER:--as-needed)
  # Hidden visibility: otherwise two plugins share the statics of inline functions.
  set_target_properties(${name} PROPERTIES PREFIX "" C_VISIBILITY_PRESET hidden CXX_VISIBILITY_PRESET hidden
                        VISIBILITY_INLINES_HIDDEN ON CXX_STANDARD 20)
  if(arg_OUTPUT_DIRECTORY)
    set_target_properties(${name} PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${arg_OUTPUT_DIRECTORY})
  elseif(GEMMDOCK_PLUGIN_OUTPUT_DIRECTORY)
    set_target_properties(${name} PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${GEMMDOCK_PLUGIN_OUTPUT_DIRECTORY})
  endif()
endfunction()
