# What other projects see: find_package(gemmdock), pkg-config, the installed tree, and CPack's .deb and tarball.
#
# The layout is fixed (bin, include, lib, share), since the programs find each other and the plugins by relative path.
include(CMakePackageConfigHelpers)

set(summary "Fast FP32 matrix multiplication from validated plugins")

# Puts files at the same place in the build tree and the installed tree, so that one config file serves both.
function(gemmdock_ship destination)
  file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/${destination})
  foreach(file IN LISTS ARGN)
    configure_file(${file} ${PROJECT_BINARY_DIR}/${destination} COPYONLY)
  endforeach()
  install(FILES ${ARGN} DESTINATION ${destination})
endfunction()

set(CMAKE_INSTALL_DEFAULT_COMPONENT_NAME runtime)

set(generated ${PROJECT_BINARY_DIR}/CMakeFiles/package)
write_basic_package_version_file(${generated}/gemmdock-config-version.cmake COMPATIBILITY SameMajorVersion)
configure_file(${CMAKE_CURRENT_LIST_DIR}/gemmdock.pc.in ${generated}/gemmdock.pc @ONLY)
file(GLOB public_headers CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/core/include/gemmdock/*)
file(GLOB package_scripts CONFIGURE_DEPENDS ${CMAKE_CURRENT_LIST_DIR}/gemmdock[-_]*.cmake)

gemmdock_ship(include/gemmdock ${public_headers})
gemmdock_ship(lib/cmake/gemmdock ${package_scripts} ${generated}/gemmdock-config-version.cmake)
gemmdock_ship(lib/pkgconfig ${generated}/gemmdock.pc)

install(DIRECTORY ${PROJECT_SOURCE_DIR}/configs DESTINATION share/gemmdock)
install(DIRECTORY ${PROJECT_SOURCE_DIR}/docs ${PROJECT_SOURCE_DIR}/examples DESTINATION share/doc/gemmdock)
install(FILES ${PROJECT_SOURCE_DIR}/LICENSE ${PROJECT_SOURCE_DIR}/README.md DESTINATION share/doc/gemmdock OPTIONAL)

# Installs every program, shared library and plugin of a folder and those below it, where it lies in the build tree.
function(gemmdock_install_targets folder)
  get_directory_property(targets DIRECTORY ${folder} BUILDSYSTEM_TARGETS)
  foreach(target IN LISTS targets)
    get_target_property(type ${target} TYPE)
    get_target_property(output_folder ${target} LIBRARY_OUTPUT_DIRECTORY)
    if(type STREQUAL EXECUTABLE OR type STREQUAL SHARED_LIBRARY)
      # Otherwise CMake pads the built file's search path with empty entries, which stand for the working folder.
      set_target_properties(${target} PROPERTIES INSTALL_RPATH $ORIGIN/../lib BUILD_WITH_INSTALL_RPATH ON
                                                 INSTALL_RPATH_USE_LINK_PATH ON)
      install(TARGETS ${target} RUNTIME DESTINATION bin LIBRARY DESTINATION lib)
    elseif(type STREQUAL MODULE_LIBRARY AND output_folder STREQUAL GEMMDOCK_PLUGIN_OUTPUT_DIRECTORY)
      install(TARGETS ${target} LIBRARY DESTINATION lib/gemmdock/plugins)
    endif()
  endforeach()
  get_directory_property(subfolders DIRECTORY ${folder} SUBDIRECTORIES)
  list(REMOVE_ITEM subfolders ${PROJECT_SOURCE_DIR}/tests ${PROJECT_SOURCE_DIR}/tools/benchmarks
       ${PROJECT_SOURCE_DIR}/tools/calibrate)
  foreach(subfolder IN LISTS subfolders)
    gemmdock_install_targets(${subfolder})
  endforeach()
endfunction()
gemmdock_install_targets(${PROJECT_SOURCE_DIR})

if(PROJECT_IS_TOP_LEVEL)
  set(CPACK_GENERATOR TGZ DEB)
  set(CPACK_PACKAGE_DIRECTORY ${PROJECT_BINARY_DIR}/packages)
  set(CPACK_PACKAGE_FILE_NAME gemmdock-${PROJECT_VERSION}-linux-${CMAKE_SYSTEM_PROCESSOR})
  set(CPACK_PACKAGE_DESCRIPTION_SUMMARY ${summary})
  set(CPACK_PACKAGE_CONTACT "The gemmdock project" CACHE STRING "The maintainer that the .deb names")
  set(CPACK_STRIP_FILES ON)
  set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
  set(CPACK_DEBIAN_PACKAGE_DESCRIPTION "A library, a program, and drop-ins for cuBLAS and the BLAS.")
  set(CPACK_DEBIAN_PACKAGE_SECTION math)
  set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
  # It is opened at run time, where dpkg-shlibdeps cannot see it.
  set(CPACK_DEBIAN_PACKAGE_DEPENDS libopenblas0)
  include(CPack)
endif()
