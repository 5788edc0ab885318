add_library(gemmdock_blas SHARED exports.cpp program_symbols.cpp serve.cpp)
add_library(gemmdock::blas ALIAS gemmdock_blas)
target_link_libraries(gemmdock_blas PRIVATE gemmdock::headers gemmdock_calllog gemmdock_opener)
# With its own C++ runtime, a preloaded library cannot push an older one ahead of the program's.
target_link_options(gemmdock_blas PRIVATE -static-libstdc++ -static-libgcc LINKER:--gc-sections,--as-needed,-z,nodelete
                    LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
set_target_properties(gemmdock_blas PROPERTIES LINK_DEPENDS ${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
add_dependencies(gemmdock_blas gemmdock)
