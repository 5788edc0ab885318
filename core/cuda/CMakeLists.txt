add_library(gemmdock_cuda STATIC capture.cpp kernel_graph.cpp graph_cache.cpp context.cpp driver.cpp growing_memory.cpp launch.cpp
            memory.cpp module.cpp pool.cpp stream.cpp)
target_link_libraries(gemmdock_cuda PUBLIC gemmdock_support)

set(toolkit_major 12)
if(GEMMDOCK_HAS_CUDA)
  execute_process(COMMAND ${GEMMDOCK_NVCC} --version OUTPUT_VARIABLE banner COMMAND_ERROR_IS_FATAL ANY)
  string(REGEX REPLACE ".*release ([0-9]+).*" "\\1" toolkit_major "${banner}")
endif()
set_source_files_properties(driver.cpp PROPERTIES COMPILE_DEFINITIONS GEMMDOCK_TOOLKIT_MAJOR=${toolkit_major})
