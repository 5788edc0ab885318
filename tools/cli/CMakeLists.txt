find_path(GEMMDOCK_CLI11_INCLUDE_DIRECTORY CLI/App.hpp REQUIRED)

add_executable(
  gemmdock_cli
  check_command.cpp
  compare_command.cpp
  exec_command.cpp
  explain_command.cpp
  job.cpp
  list_commands.cpp
  main.cpp
  measurement.cpp
  results.cpp
  run_command.cpp
  session.cpp
  terminal.cpp)
set_target_properties(gemmdock_cli PROPERTIES OUTPUT_NAME gemmdock)
target_include_directories(gemmdock_cli SYSTEM PRIVATE ${GEMMDOCK_CLI11_INCLUDE_DIRECTORY})
target_compile_definitions(gemmdock_cli PRIVATE GEMMDOCK_VERSION="${PROJECT_VERSION}")
# Nothing here is hot, and optimising it would triple the time to compile.
target_compile_options(gemmdock_cli PRIVATE -O0)
target_link_libraries(gemmdock_cli PRIVATE gemmdock_bare gemmdock_check)
