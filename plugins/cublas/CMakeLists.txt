if(GEMMDOCK_HAS_CUDA)
  gemmdock_add_builtin_plugin(cublas)
  target_link_libraries(cublas PRIVATE ${CMAKE_DL_LIBS})
endif()
