add_library(gemmdock_bare STATIC bare_plugin.cpp compiler.cpp launch_line.cpp ptx.cpp)
target_link_libraries(gemmdock_bare PUBLIC gemmdock_config gemmdock_registry)
target_compile_options(gemmdock_bare PRIVATE -O0)
