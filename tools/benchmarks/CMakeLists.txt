# Built with the tests, and not installed.
if(NOT GEMMDOCK_BUILD_TESTS OR NOT GEMMDOCK_HAS_CUDA)
  return()
endif()

function(add_benchmark name)
  add_executable(${name} ${name}.cpp)
  set_target_properties(${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/benchmarks)
  target_link_libraries(${name} PRIVATE ${ARGN})
endfunction()

add_benchmark(forwarding_cost -Wl,--no-as-needed gemmdock_cublas mock_cublas_13 fake_cuda)
if(GEMMDOCK_CUBLAS)
  add_benchmark(call_overhead gemmdock cuda_runtime ${GEMMDOCK_CUBLAS})
  add_benchmark(host_matrices_benchmark gemmdock gemmdock_support cuda_runtime ${GEMMDOCK_CUBLAS})
  add_benchmark(many_shapes cuda_runtime ${GEMMDOCK_CUBLAS})
endif()
