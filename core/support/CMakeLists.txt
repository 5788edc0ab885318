find_package(fmt REQUIRED GLOBAL)
find_package(Threads REQUIRED GLOBAL)

add_library(gemmdock_support STATIC cores.cpp error.cpp files.cpp fork_guard.cpp format.cpp parallel.cpp text.cpp)
target_include_directories(gemmdock_support PUBLIC ${PROJECT_SOURCE_DIR})
target_link_libraries(gemmdock_support PUBLIC gemmdock::headers Threads::Threads ${CMAKE_DL_LIBS})
# fmt's headers alone. Its code is compiled once, in format.cpp: in every file it would double the time of a build.
target_include_directories(gemmdock_support SYSTEM PUBLIC $<TARGET_PROPERTY:fmt::fmt,INTERFACE_INCLUDE_DIRECTORIES>)
if(fmt_VERSION VERSION_GREATER_EQUAL 12) # Its <fmt/core.h> no longer has fmt::format unless asked.
  target_compile_definitions(gemmdock_support PUBLIC FMT_DEPRECATED_HEAVY_CORE)
endif()
