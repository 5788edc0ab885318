add_library(gemmdock_cuda STATIC capture.cpp chain.cpp chains.cpp context.cpp driver.cpp growing_memory.cpp launch.cpp
            memory.cpp module.cpp pool.cpp stream.cpp)
target_link_libraries(gemmdock_cuda PUBLIC gemmdock_support)
