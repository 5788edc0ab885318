if(NOT GEMMDOCK_HAS_CUDA)
  return()
endif()

add_library(split_kernels OBJECT emulated_kernels.cpp ../shim/emulator.cpp ../shim/trial.cpp)
# These folders come first, so that their headers stand in for the real ones.
target_include_directories(split_kernels BEFORE PRIVATE ${CMAKE_CURRENT_SOURCE_DIR} ${PROJECT_SOURCE_DIR}/tests/shim)
target_link_libraries(split_kernels PRIVATE gemmdock_support)
target_compile_options(split_kernels PRIVATE -O2 -fsanitize=alignment -fsanitize-undefined-trap-on-error
                       -fno-strict-aliasing -Wno-unknown-pragmas)

gemmdock_add_test(split_test SOURCES split_kernels_test.cpp split_plans_test.cpp split_schedule_test.cpp ../shim/run_plan.cpp
                  LIBRARIES split_kernels gemmdock_check gemmdock_execute gemmdock_verify
                  DEPENDS hopper_split hopper_fused ampere_split fp32_tiled)
