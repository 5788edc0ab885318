# find_package(gemmdock), from the build tree.
include(CMakePackageConfigHelpers)

# A plugin author's project needs these scripts beside the package's config file.
set(package_folder lib/cmake/gemmdock)
set(plugin_scripts gemmdock_add_plugin.cmake gemmdock_assemble.cmake gemmdock_embed.cmake)
foreach(script IN LISTS plugin_scripts ITEMS gemmdock-config.cmake)
  configure_file(${CMAKE_CURRENT_LIST_DIR}/${script} ${PROJECT_BINARY_DIR}/${package_folder}/${script} COPYONLY)
endforeach()
write_basic_package_version_file(${PROJECT_BINARY_DIR}/${package_folder}/gemmdock-config-version.cmake
                                 COMPATIBILITY SameMajorVersion)

# With its own copy of the headers the build tree mirrors the installed tree, and one config file serves both.
file(GLOB public_headers CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/core/include/gemmdock/*)
file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/include/gemmdock)
foreach(header IN LISTS public_headers)
  configure_file(${header} ${PROJECT_BINARY_DIR}/include/gemmdock COPYONLY)
endforeach()
