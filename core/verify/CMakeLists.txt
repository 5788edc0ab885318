add_library(gemmdock_verify STATIC comparison.cpp random.cpp real_product.cpp reference.cpp validator.cpp)
gemmdock_compile_together(gemmdock_verify)
target_link_libraries(gemmdock_verify PUBLIC gemmdock_problem)
# With no contraction, every machine makes the same data.
target_compile_options(gemmdock_verify PRIVATE -fno-math-errno -fopenmp-simd -ffp-contract=off)
target_link_libraries(gemmdock_verify PRIVATE gemmdock_openblas)
