add_library(gemmdock_cuda STATIC capture.cpp kernel_graph.cpp graph_cache.cpp context.cpp driver.cpp growing_memory.cpp launch.cpp
            memory.cpp module.cpp pool.cpp stream.cpp)
gemmdock_compile_together(gemmdock_cuda)
target_link_libraries(gemmdock_cuda PUBLIC gemmdock_support)

set_source_files_properties(driver.cpp PROPERTIES COMPILE_DEFINITIONS
                            GEMMDOCK_TOOLKIT_MAJOR=$<IF:$<BOOL:${GEMMDOCK_HAS_CUDA}>,${GEMMDOCK_TOOLKIT_MAJOR},12>)
