add_library(gemmdock_problems STATIC families.cpp generate.cpp triangles.cpp workload.cpp workload_keys.cpp)
gemmdock_compile_together(gemmdock_problems)
target_link_libraries(gemmdock_problems PUBLIC gemmdock_verify)
# With no contraction, every machine makes the same data.
target_compile_options(gemmdock_problems PRIVATE -fno-math-errno -fopenmp-simd -ffp-contract=off)
