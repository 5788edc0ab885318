find_package(fmt REQUIRED GLOBAL)
find_package(Threads REQUIRED GLOBAL)

add_library(gemmdock_support STATIC error.cpp files.cpp parallel.cpp text.cpp)
target_include_directories(gemmdock_support PUBLIC ${PROJECT_SOURCE_DIR})
target_link_libraries(gemmdock_support PUBLIC gemmdock::headers fmt::fmt Threads::Threads ${CMAKE_DL_LIBS})
