if(NOT GEMMDOCK_HAS_CUDA)
  return()
endif()

add_library(fake_cuda SHARED control.cpp execution.cpp graphs.cpp memory.cpp queues.cpp)
set_target_properties(fake_cuda PROPERTIES OUTPUT_NAME cuda SOVERSION 1 LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
target_include_directories(fake_cuda PUBLIC ${PROJECT_SOURCE_DIR})
target_compile_options(fake_cuda PRIVATE -O0)
target_link_libraries(fake_cuda PRIVATE cuda_headers)
target_link_options(fake_cuda PRIVATE LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
# An RPATH, unlike a RUNPATH, outranks a real driver on LD_LIBRARY_PATH.
target_link_options(fake_cuda INTERFACE LINKER:--disable-new-dtags)

gemmdock_add_plugin(emulated SOURCES emulated.cpp INCLUDE_DIRECTORIES ${PROJECT_SOURCE_DIR}
                    OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/plugins)
add_dependencies(fake_cuda emulated)

# In a folder of its own, since it wins every selection.
gemmdock_add_plugin(fake_gpu SOURCES fake_gpu.cpp OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/fake_gpu)
target_link_libraries(fake_gpu PRIVATE fake_cuda)
