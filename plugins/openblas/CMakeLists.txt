gemmdock_add_builtin_plugin(openblas)
target_link_libraries(openblas PRIVATE ${CMAKE_DL_LIBS})
