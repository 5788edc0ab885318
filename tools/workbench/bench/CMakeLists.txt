add_library(gemmdock_measure STATIC backend.cpp bench.cpp clocks.cpp contender.cpp layout.cpp resources.cpp
            statistics.cpp timing.cpp
            validation.cpp worker.cpp)
target_link_libraries(gemmdock_measure PUBLIC gemmdock_execute gemmdock_formats)
target_compile_options(gemmdock_measure PRIVATE $<$<NOT:$<CONFIG:Debug>>:-O1>)
