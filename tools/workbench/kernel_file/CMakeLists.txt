add_library(gemmdock_kernel_file STATIC bare_plugin.cpp compiler.cpp launch_line.cpp ptx.cpp)
target_link_libraries(gemmdock_kernel_file PUBLIC gemmdock_config gemmdock_registry)
target_compile_options(gemmdock_kernel_file PRIVATE -O0)
