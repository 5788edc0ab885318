if(NOT GEMMDOCK_HAS_CUDA)
  return()
endif()

set(emulator ${PROJECT_SOURCE_DIR}/tests/support/emulator)

# Compiles kernels for the CPU. The emulator's folder comes first, so that its kernels/ptx/ stands in for the real one.
function(add_emulated_kernels name)
  add_library(${name} OBJECT ${ARGN})
  target_include_directories(${name} BEFORE PRIVATE ${emulator})
  target_link_libraries(${name} PRIVATE gemmdock_support)
  # A misaligned vector traps, as it does on a GPU. The kernels read floats through vector types.
  target_compile_options(${name} PRIVATE -O2 -fsanitize=alignment -fsanitize-undefined-trap-on-error
                         -fno-strict-aliasing -Wno-unknown-pragmas)
endfunction()

add_emulated_kernels(emulator ${emulator}/emulator.cpp ${emulator}/trial.cpp)
add_emulated_kernels(simt_kernels simt_kernels.cpp)
add_emulated_kernels(split_kernels emulated_kernels.cpp split_slices_test.cpp)
target_link_libraries(split_kernels PRIVATE GTest::gtest)

gemmdock_add_test(simt_test SOURCES emulator_test.cpp simt_test.cpp ${emulator}/run_plan.cpp
                  LIBRARIES emulator simt_kernels gemmdock_execute
                  DEPENDS naive coalesced tiled register_blocked double_buffered async_copy warp_tiled fp32_tiled shallow
                  skinny small)
# Kernels are found by name, as the driver finds them.
set_target_properties(simt_test PROPERTIES ENABLE_EXPORTS ON)

gemmdock_add_test(split_test SOURCES split_kernels_test.cpp split_range_test.cpp split_structure_test.cpp
                  split_schedule_test.cpp fp16_steps_test.cpp careful_split_test.cpp ladder_test.cpp ${emulator}/run_plan.cpp
                  LIBRARIES emulator split_kernels gemmdock_conformance gemmdock_execute
                  DEPENDS hopper_split hopper_fused ampere_split fp32_tiled tf32_mma tf32x3_mma tma_wgmma
                  warp_specialized)
target_compile_options(split_test PRIVATE -Wno-unknown-pragmas)
