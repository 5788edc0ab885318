add_library(gemmdock_conformance STATIC cases.cpp routine_cases.cpp suite.cpp)
target_link_libraries(gemmdock_conformance PUBLIC gemmdock_bench)
target_compile_options(gemmdock_conformance PRIVATE -O0)
