add_library(gemmdock_kernel_file STATIC bare_plugin.cpp callback_plugin.cpp compiler.cpp host_compiler.cpp
            host_function.cpp launch_line.cpp loader.cpp product.cpp ptx.cpp python_function.cpp signature.cpp source.cpp)
gemmdock_compile_together(gemmdock_kernel_file)
target_link_libraries(gemmdock_kernel_file PUBLIC gemmdock_bench)
target_compile_options(gemmdock_kernel_file PRIVATE -O0)

# The server becomes a string, so that the program needs no file beside it.
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS python_server.py)
file(READ python_server.py server)
file(CONFIGURE OUTPUT python_server.inc CONTENT "R\"python(@server@)python\"\n" @ONLY)
target_include_directories(gemmdock_kernel_file PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
