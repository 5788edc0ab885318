if(NOT GEMMDOCK_HAS_CUDA)
  return()
endif()

set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
set(CMAKE_C_VISIBILITY_PRESET default)
# No tail calls: the drop-in looks at who called it.
set(mock_options -O0 -fno-sanitize=all)

# Named and versioned as the real libraries are.
function(add_mock_cublas target name version)
  add_library(${target} SHARED mocks/mock_cublas.c)
  set_target_properties(${target} PROPERTIES OUTPUT_NAME ${name} SUFFIX .so.${version})
  target_include_directories(${target} PRIVATE ${PROJECT_SOURCE_DIR})
  target_compile_definitions(${target} PRIVATE MOCK_VERSION=${version} ${ARGN})
  target_compile_options(${target} PRIVATE ${mock_options})
  target_link_options(${target} PRIVATE LINKER:--default-symver,-Bsymbolic,--disable-new-dtags)
endfunction()

add_mock_cublas(mock_cublas_lt cublasLt 13 MOCK_LT)
foreach(version 12 13)
  add_mock_cublas(mock_cublas_${version} cublas ${version})
  target_link_libraries(mock_cublas_${version} PRIVATE mock_cublas_lt)
  add_library(mock_client_${version} MODULE mocks/mock_client.c)
  set_target_properties(mock_client_${version} PROPERTIES PREFIX "" OUTPUT_NAME client_${version})
  target_compile_definitions(mock_client_${version} PRIVATE _GNU_SOURCE)
  target_compile_options(mock_client_${version} PRIVATE ${mock_options})
  target_link_libraries(mock_client_${version} PRIVATE mock_cublas_${version} ${CMAKE_DL_LIBS})
endforeach()

gemmdock_add_pytest(cublas_drop_in FILES test_drop_in.py test_routines.py)
