# The Python package: for a wheel, and for the tests where nanobind is installed. It is laid out in python/gemmdock.
if(NOT SKBUILD AND NOT GEMMDOCK_BUILD_TESTS)
  return()
endif()

find_package(Python 3.10 QUIET COMPONENTS Interpreter Development.Module)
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
nanobind_add_module(gemmdock_python NB_SUPPRESS_WARNINGS NOMINSIZE native.cpp strided_product.cpp)
target_include_directories(gemmdock_python PRIVATE ${PROJECT_SOURCE_DIR})
target_link_libraries(gemmdock_python PRIVATE gemmdock gemmdock::headers)
set_target_properties(gemmdock_python PROPERTIES OUTPUT_NAME _native LIBRARY_OUTPUT_DIRECTORY ${package}
                      INSTALL_RPATH $ORIGIN/lib BUILD_WITH_INSTALL_RPATH ON)
gemmdock_make_self_contained(gemmdock_python exports.map)
target_compile_options(nanobind-static PRIVATE -w)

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

install(TARGETS gemmdock_python LIBRARY DESTINATION . COMPONENT python EXCLUDE_FROM_ALL)
