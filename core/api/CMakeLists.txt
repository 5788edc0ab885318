add_library(gemmdock SHARED api.cpp routines.cpp yaml_reader_loader.cpp)
add_dependencies(gemmdock yaml_reader)
add_library(gemmdock::gemmdock ALIAS gemmdock)
target_link_libraries(gemmdock PUBLIC gemmdock::headers PRIVATE gemmdock_calllog gemmdock_execute)
target_compile_definitions(gemmdock PRIVATE GEMMDOCK_VERSION="${PROJECT_VERSION}")
gemmdock_make_self_contained(gemmdock exports.map)
# Never unloaded: the driver may call back when a graph ends, and threads have destructors here.
target_link_options(gemmdock PRIVATE LINKER:-z,nodelete)
set_target_properties(gemmdock PROPERTIES SOVERSION 1)
