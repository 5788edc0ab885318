add_library(gemmdock_blas SHARED exports.cpp program_symbols.cpp serve.cpp)
add_library(gemmdock::blas ALIAS gemmdock_blas)
target_link_libraries(gemmdock_blas PRIVATE gemmdock::headers gemmdock_calllog gemmdock_opener gemmdock_support)
gemmdock_make_self_contained(gemmdock_blas exports.map)
# A program that never multiplies does not even get libgcc_s.
target_link_options(gemmdock_blas PRIVATE -static-libgcc LINKER:-z,nodelete)
add_dependencies(gemmdock_blas gemmdock)
