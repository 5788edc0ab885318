add_library(gemmdock SHARED api.cpp)
add_library(gemmdock::gemmdock ALIAS gemmdock)
target_link_libraries(gemmdock PUBLIC gemmdock::headers PRIVATE gemmdock_calllog gemmdock_execute)
target_compile_definitions(gemmdock PRIVATE GEMMDOCK_VERSION="${PROJECT_VERSION}")
# Never unloaded: the driver may call back when a graph ends, and threads have destructors here.
target_link_options(gemmdock PRIVATE LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map LINKER:-z,nodelete)
set_target_properties(gemmdock PROPERTIES SOVERSION 1 LINK_DEPENDS ${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
