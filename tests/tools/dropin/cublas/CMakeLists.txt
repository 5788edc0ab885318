gemmdock_add_pytest(exec FILES test_exec.py)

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

add_executable(forwarding_cost forwarding_cost.cpp)
set_target_properties(forwarding_cost PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/bin)
target_link_libraries(forwarding_cost PRIVATE -Wl,--no-as-needed gemmdock_cublas mock_cublas_13 fake_cuda)

gemmdock_add_pytest(cublas_drop_in FILES test_drop_in.py)
gemmdock_add_pytest(cublas_frameworks FILES test_frameworks.py MARK gpu)

file(REAL_PATH ${GEMMDOCK_NVCC} nvcc)
cmake_path(GET nvcc PARENT_PATH toolkit_bin)
find_library(GEMMDOCK_CUBLAS cublas HINTS ${toolkit_bin}/../lib64 ${toolkit_bin}/../lib)
find_library(GEMMDOCK_CUBLAS_LT cublasLt HINTS ${toolkit_bin}/../lib64 ${toolkit_bin}/../lib)
if(GEMMDOCK_CUBLAS AND GEMMDOCK_CUBLAS_LT)
  # Linking the drop-in first has the effect of preloading it.
  gemmdock_add_test(entry_points_test SOURCES entry_points_test.cpp DEPENDS small GPU
                    LIBRARIES gemmdock_cublas gemmdock exact_product cuda_runtime ${GEMMDOCK_CUBLAS} ${GEMMDOCK_CUBLAS_LT})

  add_executable(many_shapes many_shapes.cpp)
  set_target_properties(many_shapes PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/bin)
  target_link_libraries(many_shapes PRIVATE cuda_runtime ${GEMMDOCK_CUBLAS})

  set(neighbours ${PROJECT_BINARY_DIR}/tests/bin/neighbours)
  cmake_path(GET GEMMDOCK_CUBLAS PARENT_PATH cublas_folder)
  add_custom_command(
    OUTPUT ${neighbours} DEPENDS programs/neighbours.cu VERBATIM
    COMMAND ${GEMMDOCK_NVCC} -std=c++17 -gencode=arch=compute_80,code=sm_80 -gencode=arch=compute_90,code=compute_90
            -o ${neighbours} ${CMAKE_CURRENT_SOURCE_DIR}/programs/neighbours.cu -lcublas -Xlinker -rpath=${cublas_folder})
  add_custom_target(neighbours_program ALL DEPENDS ${neighbours})
endif()
