find_package(GTest REQUIRED)
include(GoogleTest)

# Parsing GoogleTest is most of a small test's compile time, so all tests share one precompiled header. A file with other
# options, for which it does not fit, parses the headers as usual.
set(CMAKE_PCH_WARN_INVALID OFF)
set(test_options -O0 -fPIC)
file(CONFIGURE OUTPUT empty.c CONTENT "")
file(CONFIGURE OUTPUT empty.cpp CONTENT "")
add_library(test_headers OBJECT empty.c empty.cpp)
target_precompile_headers(test_headers PRIVATE <stddef.h>)
target_compile_options(test_headers PRIVATE ${test_options})
target_link_libraries(test_headers PRIVATE GTest::gmock)
foreach(header gmock/gmock.h gtest/gtest.h chrono cmath filesystem fstream random span thread)
  target_precompile_headers(test_headers PRIVATE "$<$<COMPILE_LANGUAGE:CXX>:<${header}$<ANGLE-R>>")
endforeach()

# gemmdock_add_test(NAME SOURCES file... [LIBRARIES target...] [DEPENDS target...] [GPU])
# A GPU test has the label "gpu", and skips itself where there is no GPU. They run one at a time, since some fill its memory.
function(gemmdock_add_test name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "GPU" "" "SOURCES;LIBRARIES;DEPENDS")
  add_executable(${name} ${arg_SOURCES})
  gemmdock_compile_together(${name})
  set_target_properties(${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/bin)
  target_include_directories(${name} PRIVATE ${PROJECT_SOURCE_DIR})
  # GoogleTest's macros take several times as long to compile when optimised.
  target_compile_options(${name} PRIVATE ${test_options})
  target_precompile_headers(${name} REUSE_FROM test_headers)
  target_link_libraries(${name} PRIVATE gemmdock::headers GTest::gmock GTest::gtest_main ${arg_LIBRARIES})
  if(arg_DEPENDS)
    add_dependencies(${name} ${arg_DEPENDS})
  endif()
  if(arg_GPU)
    set(properties PROPERTIES LABELS gpu RESOURCE_LOCK gpu)
  endif()
  gtest_discover_tests(${name} NO_PRETTY_VALUES DISCOVERY_MODE PRE_TEST DISCOVERY_TIMEOUT 60 ${properties})
endfunction()

find_package(Python 3.10 QUIET COMPONENTS Interpreter)
execute_process(COMMAND "${Python_EXECUTABLE}" -c "import numpy, pytest" RESULT_VARIABLE pytest_status ERROR_QUIET)

# gemmdock_add_pytest(NAME FILES file... [MARK gpu|slow])
# One CTest test that runs the files' tests with that mark, or those with none. Slow ones run only with `ctest -C slow`.
function(gemmdock_add_pytest name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "MARK" "FILES")
  set(marks "$<IF:$<BOOL:${arg_MARK}>,${arg_MARK},not gpu and not slow>")
  if(arg_MARK STREQUAL slow)
    set(only CONFIGURATIONS slow)
  endif()
  if(pytest_status EQUAL 0)
    set(command ${Python_EXECUTABLE} -m pytest -q -ra -m ${marks} ${arg_FILES})
  else()
    set(command ${CMAKE_COMMAND} -E echo "no Python with pytest and NumPy\n1 skipped in all")
  endif()
  add_test(NAME ${name} COMMAND ${command} ${only} WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR})
  # With no bytecode kept, each start of Python would compile NumPy and pytest again.
  set(keep_bytecode PYTHONDONTWRITEBYTECODE=unset: PYTHONPYCACHEPREFIX=set:${PROJECT_BINARY_DIR}/bytecode)
  # The summary starts with the skipped tests only when none passed or failed.
  set_tests_properties(${name} PROPERTIES SKIP_REGULAR_EXPRESSION "\n[0-9]+ skipped(, [0-9]+ deselected)? in"
                       LABELS "${arg_MARK}" ENVIRONMENT_MODIFICATION "${keep_bytecode}"
                       COST 1 # These are long, so they start first.
                       ENVIRONMENT "GEMMDOCK_BUILD_DIR=${PROJECT_BINARY_DIR};PYTHONPATH=${PROJECT_BINARY_DIR}/python")
  if(arg_MARK STREQUAL gpu)
    set_tests_properties(${name} PROPERTIES RESOURCE_LOCK gpu)
  endif()
endfunction()

gemmdock_add_subfolders(${CMAKE_CURRENT_SOURCE_DIR})
