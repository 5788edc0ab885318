gemmdock_add_plugin(fake_gpu SOURCES fake_driver.cpp INCLUDE_DIRECTORIES ${PROJECT_SOURCE_DIR}
                    OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/fake_driver)
target_compile_options(fake_gpu PRIVATE -O1)
target_link_options(fake_gpu PRIVATE LINKER:-soname,libcuda.so.1)
