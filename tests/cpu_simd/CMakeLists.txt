gemmdock_add_test(cpu_simd_test SOURCES cpu_simd_test.cpp LIBRARIES gemmdock DEPENDS cpu_simd)
