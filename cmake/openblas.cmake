# gemmdock_openblas: how code opens OpenBLAS at run time. It passes GEMMDOCK_OPENBLAS_FILE to dlopen, and puts
# GEMMDOCK_OPENBLAS_PREFIX before each name that it looks up.
if(GEMMDOCK_PORTABLE)
  # SciPy's build under names of our own, so that it never mixes with a program's BLAS or with our drop-in.
  set(GEMMDOCK_OPENBLAS_FILE libgemmdock_openblas.so)
  set(symbol_prefix gemmdock_openblas_)
else()
  set(GEMMDOCK_OPENBLAS_FILE libopenblas.so.0)
  set(symbol_prefix "")
endif()

add_library(gemmdock_openblas INTERFACE)
target_link_libraries(gemmdock_openblas INTERFACE ${CMAKE_DL_LIBS})
target_compile_definitions(gemmdock_openblas INTERFACE GEMMDOCK_OPENBLAS_FILE="${GEMMDOCK_OPENBLAS_FILE}"
                           GEMMDOCK_OPENBLAS_PREFIX="${symbol_prefix}")
