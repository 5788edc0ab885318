add_library(gemmdock_dropin STATIC library.cpp summary.cpp)
target_link_libraries(gemmdock_dropin PUBLIC gemmdock_calllog ${CMAKE_DL_LIBS})
# A program that never multiplies does not even get libgcc_s.
target_link_options(gemmdock_dropin INTERFACE -static-libgcc LINKER:-z,nodelete)
