find_package(GTest REQUIRED)
include(GoogleTest)

# gemmdock_add_test(NAME SOURCES file... [LIBRARIES target...] [DEPENDS target...] [GPU])
# A GPU test has the label "gpu", and skips itself where there is no GPU.
function(gemmdock_add_test name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "GPU" "" "SOURCES;LIBRARIES;DEPENDS")
  add_executable(${name} ${arg_SOURCES})
  set_target_properties(${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/bin)
  target_include_directories(${name} PRIVATE ${PROJECT_SOURCE_DIR})
  # GoogleTest's macros take several times as long to compile when optimised.
  target_compile_options(${name} PRIVATE -O0)
  target_link_libraries(${name} PRIVATE gemmdock::headers GTest::gmock GTest::gtest_main ${arg_LIBRARIES})
  if(arg_DEPENDS)
    add_dependencies(${name} ${arg_DEPENDS})
  endif()
  if(arg_GPU)
    set(properties PROPERTIES LABELS gpu)
  endif()
  gtest_discover_tests(${name} DISCOVERY_MODE PRE_TEST DISCOVERY_TIMEOUT 60 ${properties})
endfunction()

gemmdock_add_subfolders(${CMAKE_CURRENT_SOURCE_DIR})
