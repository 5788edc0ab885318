add_library(gemmdock_bench STATIC backend.cpp bench.cpp clocks.cpp contender.cpp gpu_trace.cpp layout.cpp
            process.cpp profile.cpp resources.cpp statistics.cpp timing.cpp toolkit.cpp validation.cpp worker.cpp)
gemmdock_compile_together(gemmdock_bench)
target_link_libraries(gemmdock_bench PUBLIC gemmdock_execute gemmdock_io)
target_compile_options(gemmdock_bench PRIVATE $<$<NOT:$<CONFIG:Debug>>:-O1>)
