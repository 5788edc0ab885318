find_package(nlohmann_json REQUIRED)

add_library(gemmdock_io STATIC json.cpp npy.cpp run_config.cpp shape_list.cpp)
target_link_libraries(gemmdock_io PUBLIC gemmdock_config gemmdock_problems PRIVATE nlohmann_json::nlohmann_json)
# Nothing here is hot, and a lower level compiles in half the time.
target_compile_options(gemmdock_io PRIVATE $<$<NOT:$<CONFIG:Debug>>:-O1>)
