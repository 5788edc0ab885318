# The Python package: for a wheel, and for the tests where nanobind is installed. It is laid out in python/gemmdock.
if(NOT SKBUILD AND NOT GEMMDOCK_BUILD_TESTS)
  return()
endif()

find_package(Python 3.10 QUIET COMPONENTS Interpreter Development.Module ${SKBUILD_SABI_COMPONENT})
if(Python_FOUND)
  execute_process(COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir OUTPUT_VARIABLE nanobind_ROOT
                  OUTPUT_STRIP_TRAILING_WHITESPACE ERROR_QUIET)
  find_package(nanobind CONFIG QUIET)
endif()
if(NOT nanobind_FOUND)
  if(SKBUILD)
    message(FATAL_ERROR "The wheel needs Python's headers (python3-dev) and nanobind")
  endif()
  message(STATUS "No Python headers or no nanobind: leaving out the Python package")
  return()
endif()

# The bindings are a thin layer, on which heavier optimisation would only cost build time.
add_compile_options(-O1)
set(package ${PROJECT_BINARY_DIR}/python/gemmdock)
set(native_sources native.cpp strided_product.cpp)

function(make_native_module target)
  target_include_directories(${target} PRIVATE ${PROJECT_SOURCE_DIR})
  target_link_libraries(${target} PRIVATE gemmdock gemmdock::headers)
  set_target_properties(${target} PROPERTIES OUTPUT_NAME _native LIBRARY_OUTPUT_DIRECTORY ${package}
                        INSTALL_RPATH $ORIGIN/lib BUILD_WITH_INSTALL_RPATH ON)
  gemmdock_make_self_contained(${target} exports.map)
  install(TARGETS ${target} LIBRARY DESTINATION . COMPONENT python EXCLUDE_FROM_ALL)
endfunction()

# The stable ABI only where the wheel asks for it, by wheel.py-api.
nanobind_add_module(gemmdock_python STABLE_ABI NB_SUPPRESS_WARNINGS NOMINSIZE ${native_sources})
make_native_module(gemmdock_python)
foreach(runtime nanobind-static nanobind-static-abi3)
  if(TARGET ${runtime})
    target_compile_options(${runtime} PRIVATE -w)
  endif()
endforeach()

# In a wheel the package's folder is the install prefix. Links give the build tree the same shape.
file(MAKE_DIRECTORY ${package})
file(GLOB sources CONFIGURE_DEPENDS gemmdock/*.py)
foreach(source IN LISTS sources)
  cmake_path(GET source FILENAME name)
  configure_file(${source} ${package}/${name} COPYONLY)
endforeach()
foreach(folder bin include lib)
  file(CREATE_LINK ../../${folder} ${package}/${folder} SYMBOLIC)
endforeach()

# nanobind's stable ABI starts at Python 3.12. So that one wheel serves all, it also holds a module for each interpreter
# in this list, and an import picks by the file's suffix.
foreach(python IN LISTS GEMMDOCK_OLDER_PYTHONS)
  execute_process(COMMAND ${python} -c "from sysconfig import *; print(get_path('include'), get_config_var('SOABI'), sep=';')"
                  OUTPUT_VARIABLE answer OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
  list(POP_FRONT answer headers abi)
  set(module gemmdock_python_${abi})
  set(nanobind ${nanobind_DIR}/..)
  add_library(${module} MODULE ${native_sources} ${nanobind}/src/nb_combined.cpp)
  target_include_directories(${module} SYSTEM PRIVATE ${headers} ${nanobind}/include ${nanobind}/ext/robin_map/include)
  target_compile_options(${module} PRIVATE -w -fno-strict-aliasing)
  target_compile_definitions(${module} PRIVATE NB_COMPACT_ASSERTIONS)
  set_target_properties(${module} PROPERTIES PREFIX "" SUFFIX .${abi}.so)
  make_native_module(${module})
endforeach()
