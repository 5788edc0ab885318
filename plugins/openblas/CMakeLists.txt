gemmdock_add_builtin_plugin(openblas)
target_link_libraries(openblas PRIVATE gemmdock_openblas)

# threadpoolctl takes any loaded file whose name starts with "openblas" for OpenBLAS, and fails on this one. So
# openblas.so is a link to a file of another name. A wheel cannot hold links, and has that file in its place.
set_target_properties(openblas PROPERTIES OUTPUT_NAME baseline_openblas)
if(NOT SKBUILD)
  set_target_properties(openblas PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib/gemmdock)
  file(MAKE_DIRECTORY ${GEMMDOCK_PLUGIN_OUTPUT_DIRECTORY})
  file(CREATE_LINK ../baseline_openblas.so ${GEMMDOCK_PLUGIN_OUTPUT_DIRECTORY}/openblas.so SYMBOLIC)
  install(TARGETS openblas LIBRARY DESTINATION lib/gemmdock COMPONENT runtime)
  install(FILES ${GEMMDOCK_PLUGIN_OUTPUT_DIRECTORY}/openblas.so DESTINATION lib/gemmdock/plugins COMPONENT runtime)
endif()
