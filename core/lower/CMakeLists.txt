add_library(gemmdock_lower STATIC cpu_steps.cpp host_steps.cpp lower.cpp multiply.cpp routine_selection.cpp steps.cpp)
gemmdock_compile_together(gemmdock_lower)
target_link_libraries(gemmdock_lower PUBLIC gemmdock_select)
