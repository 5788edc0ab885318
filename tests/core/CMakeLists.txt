gemmdock_add_test(api_test SOURCES api_test.cpp LIBRARIES gemmdock exact_product DEPENDS host_mocks openblas)
gemmdock_add_test(host_test SOURCES cores_test.cpp registry_test.cpp selection_test.cpp settings_test.cpp
                  LIBRARIES gemmdock_execute DEPENDS host_mocks host_menu)

add_subdirectory(execute)
