find_package(yaml-cpp REQUIRED)

add_library(gemmdock_config STATIC settings.cpp yaml.cpp yaml_parser.cpp)
target_link_libraries(gemmdock_config PUBLIC gemmdock_support)
# Version 0.8 gave the target its namespace.
if(TARGET yaml-cpp::yaml-cpp)
  target_link_libraries(gemmdock_config PRIVATE yaml-cpp::yaml-cpp)
else()
  target_link_libraries(gemmdock_config PRIVATE yaml-cpp)
endif()
