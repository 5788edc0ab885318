find_package(yaml-cpp REQUIRED)

add_library(gemmdock_yaml_reader STATIC yaml_reader.cpp)
target_include_directories(gemmdock_yaml_reader PRIVATE ${PROJECT_SOURCE_DIR})
# Version 0.8 gave the target its namespace.
target_link_libraries(gemmdock_yaml_reader PRIVATE $<IF:$<TARGET_EXISTS:yaml-cpp::yaml-cpp>,yaml-cpp::yaml-cpp,yaml-cpp>)

# Programs link the reader. libgemmdock.so loads this module instead, and so needs no yaml-cpp until it meets a config.
add_library(gemmdock_config STATIC settings.cpp yaml.cpp yaml_parser.cpp)
target_link_libraries(gemmdock_config PUBLIC gemmdock_support
                      INTERFACE $<$<STREQUAL:$<TARGET_PROPERTY:TYPE>,EXECUTABLE>:gemmdock_yaml_reader>)

# One config may serve several programs. The schema tells their keys from mistyped ones.
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/configs/config.schema.json)
file(READ ${PROJECT_SOURCE_DIR}/configs/config.schema.json schema)
string(JSON count LENGTH "${schema}" properties)
math(EXPR last "${count} - 1")
foreach(index RANGE ${last})
  string(JSON key MEMBER "${schema}" properties ${index})
  string(APPEND schema_keys " ${key}")
endforeach()
set_source_files_properties(settings.cpp PROPERTIES COMPILE_DEFINITIONS GEMMDOCK_SCHEMA_KEYS="${schema_keys}")

add_library(yaml_reader MODULE $<TARGET_OBJECTS:gemmdock_yaml_reader>)
target_link_libraries(yaml_reader PRIVATE gemmdock_yaml_reader)
set_target_properties(yaml_reader PROPERTIES PREFIX "" LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib/gemmdock
                      INSTALL_RPATH_USE_LINK_PATH ON)
# A sanitizer's runtime cannot be loaded twice.
target_compile_options(gemmdock_yaml_reader PRIVATE -fno-sanitize=all)
target_link_options(yaml_reader PRIVATE -fno-sanitize=all)
install(TARGETS yaml_reader LIBRARY DESTINATION lib/gemmdock COMPONENT runtime)
