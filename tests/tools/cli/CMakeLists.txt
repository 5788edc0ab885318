gemmdock_add_plugin(broken SOURCES mocks/broken.cpp OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
add_library(shadow_blas MODULE mocks/shadow_blas.c)
set_target_properties(shadow_blas PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
if(GEMMDOCK_HAS_CUDA)
  gemmdock_add_plugin(other_stream SOURCES mocks/other_stream.cpp KERNELS mocks/other_stream.cu CUBINS 80
                      INCLUDE_DIRECTORIES ${PROJECT_SOURCE_DIR}/core/include OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
  target_link_libraries(other_stream PRIVATE cuda_headers ${CMAKE_DL_LIBS})
endif()

gemmdock_add_pytest(exec FILES test_exec.py)
gemmdock_add_pytest(program_run FILES test_run.py)
gemmdock_add_pytest(program_files FILES test_files.py)
gemmdock_add_pytest(program_workbench FILES test_workbench.py)
gemmdock_add_pytest(program_gpu FILES test_gpu.py MARK gpu)
