# What version 1 promised. Files under v1/ never change: a change that they reject breaks somebody's plugin or program.
add_library(v1_layout OBJECT v1/layout.c)
target_link_libraries(v1_layout PRIVATE gemmdock::headers)

gemmdock_add_plugin(v1_plugin SOURCES v1/plugin.c OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/plugins)
add_executable(v1_client v1/client.c)
set_target_properties(v1_client PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/bin)
target_link_libraries(v1_client PRIVATE gemmdock)
add_dependencies(v1_client v1_plugin v1_layout)
foreach(target v1_plugin v1_client)
  target_include_directories(${target} BEFORE PRIVATE v1/include)
endforeach()
add_test(NAME Version1.PluginAndClient COMMAND v1_client ${CMAKE_CURRENT_BINARY_DIR}/plugins)

foreach(sample calls.csv tuning.json)
  configure_file(v1/${sample} ${sample} COPYONLY)
endforeach()
configure_file(v2/tuning.json v2/tuning.json COPYONLY)
gemmdock_add_test(compatibility_test SOURCES formats_test.cpp later_formats_test.cpp
                  LIBRARIES gemmdock_io gemmdock_select)
