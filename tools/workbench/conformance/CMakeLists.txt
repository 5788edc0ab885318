add_library(gemmdock_check STATIC cases.cpp suite.cpp)
target_link_libraries(gemmdock_check PUBLIC gemmdock_measure)
target_compile_options(gemmdock_check PRIVATE -O0)
