set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/bin)

add_executable(blas_linked_client linked_client.c)
target_link_libraries(blas_linked_client PRIVATE gemmdock_blas)

add_executable(blas_forking_client forking_client.c)
target_link_libraries(blas_forking_client PRIVATE gemmdock_blas Threads::Threads ${CMAKE_DL_LIBS})

find_library(GEMMDOCK_SCALAPACK scalapack-openmpi)
if(GEMMDOCK_SCALAPACK)
  add_executable(scalapack_client scalapack_client.c)
  target_link_libraries(scalapack_client PRIVATE ${GEMMDOCK_SCALAPACK})
endif()

gemmdock_add_pytest(blas FILES test_blas.py)
gemmdock_add_pytest(blas_as_a_guest FILES test_guest.py)
gemmdock_add_pytest(blas_on_gpu FILES test_blas.py MARK gpu)
