if(NOT GEMMDOCK_HAS_CUDA)
  return()
endif()

add_library(shim_kernels OBJECT kernels.cpp emulator.cpp trial.cpp)
# This folder comes first, so that its kernels/ptx/ stands in for the real one.
target_include_directories(shim_kernels BEFORE PRIVATE ${CMAKE_CURRENT_SOURCE_DIR})
target_link_libraries(shim_kernels PRIVATE gemmdock_support)
# A misaligned vector traps, as it does on a GPU. The kernels read floats through vector types.
set_source_files_properties(kernels.cpp PROPERTIES COMPILE_OPTIONS
  "-O2;-fsanitize=alignment;-fsanitize-undefined-trap-on-error;-fno-strict-aliasing;-Wno-unknown-pragmas")

gemmdock_add_test(shim_test SOURCES emulator_test.cpp kernels_test.cpp run_plan.cpp
                  LIBRARIES shim_kernels gemmdock_execute
                  DEPENDS naive coalesced tiled register_blocked double_buffered async_copy fp32_tiled shallow skinny
                  small)
# Kernels are found by name, as the driver finds them.
set_target_properties(shim_test PROPERTIES ENABLE_EXPORTS ON)
