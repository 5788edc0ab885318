find_package(nlohmann_json REQUIRED)

add_library(gemmdock_select STATIC candidates.cpp selector.cpp tuning.cpp)
target_link_libraries(gemmdock_select PUBLIC gemmdock_config gemmdock_problem gemmdock_registry
                      PRIVATE nlohmann_json::nlohmann_json)
