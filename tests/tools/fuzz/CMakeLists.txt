# Always compiled, so that it keeps up with the parsers; linked only in a build for libFuzzer. See CONTRIBUTING.md.
add_library(fuzz_targets OBJECT parsers.cpp)
target_compile_options(fuzz_targets PRIVATE -O0)
target_link_libraries(fuzz_targets PUBLIC gemmdock_kernel_file gemmdock_io gemmdock_select)

if(CMAKE_CXX_FLAGS MATCHES "fuzzer-no-link")
  add_executable(fuzz)
  set_target_properties(fuzz PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/bin)
  target_link_libraries(fuzz PRIVATE fuzz_targets)
  target_link_options(fuzz PRIVATE -fsanitize=fuzzer)
endif()
