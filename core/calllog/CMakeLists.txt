add_library(gemmdock_calllog STATIC call_log.cpp)
target_include_directories(gemmdock_calllog PUBLIC ${PROJECT_SOURCE_DIR})
target_link_libraries(gemmdock_calllog PUBLIC gemmdock::headers)
