find_package(nlohmann_json REQUIRED)

add_library(gemmdock_io STATIC json.cpp npy.cpp run_config.cpp shape_columns.cpp shape_list.cpp)
gemmdock_compile_together(gemmdock_io)
target_link_libraries(gemmdock_io PUBLIC gemmdock_config gemmdock_problems nlohmann_json::nlohmann_json)
target_compile_definitions(gemmdock_io PUBLIC JSON_USE_IMPLICIT_CONVERSIONS=0)
target_include_directories(gemmdock_io SYSTEM PRIVATE ${GEMMDOCK_BOOST_INCLUDE_DIRECTORY})
# Nothing here is hot, and a lower level compiles in half the time.
target_compile_options(gemmdock_io PRIVATE $<$<NOT:$<CONFIG:Debug>>:-O1>)
