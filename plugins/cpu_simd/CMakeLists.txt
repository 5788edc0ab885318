gemmdock_add_builtin_plugin(cpu_simd)
target_sources(cpu_simd PRIVATE kernels_portable.cpp methods.cpp schedule.cpp thread_pool.cpp)

# The source says where a multiply and an add are fused, so that every path rounds alike.
target_compile_options(cpu_simd PRIVATE -ffp-contract=off)
# The kernels are unrolled by hand; -O3 would only make them longer.
set_source_files_properties(kernels_portable.cpp PROPERTIES COMPILE_OPTIONS -O2)
if(CMAKE_SYSTEM_PROCESSOR STREQUAL x86_64)
  target_sources(cpu_simd PRIVATE kernels_avx2.cpp kernels_avx512.cpp)
  set_source_files_properties(kernels_avx2.cpp PROPERTIES COMPILE_OPTIONS "-O2;-mavx2;-mfma")
  set_source_files_properties(kernels_avx512.cpp PROPERTIES COMPILE_OPTIONS "-O2;-mavx512f;-mfma")
endif()

find_package(Threads REQUIRED)
target_link_libraries(cpu_simd PRIVATE Threads::Threads)
# Its threads run its code until the process ends.
target_link_options(cpu_simd PRIVATE LINKER:-z,nodelete)
