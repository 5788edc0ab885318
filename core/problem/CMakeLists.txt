add_library(gemmdock_problem STATIC checks.cpp problem.cpp)
target_link_libraries(gemmdock_problem PUBLIC gemmdock_support)
