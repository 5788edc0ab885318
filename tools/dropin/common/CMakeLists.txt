add_library(gemmdock_opener STATIC library_opener.cpp)
target_include_directories(gemmdock_opener PUBLIC ${PROJECT_SOURCE_DIR})
target_link_libraries(gemmdock_opener PUBLIC ${CMAKE_DL_LIBS})
