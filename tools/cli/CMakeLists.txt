find_path(GEMMDOCK_CLI11_INCLUDE_DIRECTORY CLI/App.hpp REQUIRED)

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_executable(gemmdock_cli ${sources})
gemmdock_compile_together(gemmdock_cli)
set_target_properties(gemmdock_cli PROPERTIES OUTPUT_NAME gemmdock)
target_include_directories(gemmdock_cli SYSTEM PRIVATE ${GEMMDOCK_CLI11_INCLUDE_DIRECTORY})
target_compile_definitions(gemmdock_cli PRIVATE GEMMDOCK_VERSION="${PROJECT_VERSION}")
# Nothing here is hot, and optimising it would triple the time to compile.
target_compile_options(gemmdock_cli PRIVATE -O0)
target_precompile_headers(gemmdock_cli PRIVATE <CLI/App.hpp> <CLI/Config.hpp> <CLI/Formatter.hpp> <nlohmann/json.hpp>)
target_link_libraries(gemmdock_cli PRIVATE gemmdock_kernel_file gemmdock_conformance)

# The templates become the entries of a map, so that the program needs no file beside it.
file(GLOB templates CONFIGURE_DEPENDS templates/*.in)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${templates})
set(entries "")
foreach(template IN LISTS templates)
  cmake_path(GET template STEM LAST_ONLY name)
  file(READ ${template} text)
  string(APPEND entries "{\"${name}\", R\"template(${text})template\"},\n")
endforeach()
file(CONFIGURE OUTPUT templates.inc CONTENT "@entries@" @ONLY)
target_include_directories(gemmdock_cli PRIVATE ${CMAKE_CURRENT_BINARY_DIR})

install(FILES completion.bash DESTINATION share/bash-completion/completions RENAME gemmdock)
