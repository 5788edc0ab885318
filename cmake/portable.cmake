# What the packages of `./dev package` hold beyond an ordinary build. scripts/package/build.sh gives the inputs:
#   GEMMDOCK_BUNDLED_OPENBLAS   the library that cmake/openblas.cmake describes
#   GEMMDOCK_LICENSES           a folder with the licences of all that is compiled in or bundled
install(FILES ${GEMMDOCK_BUNDLED_OPENBLAS} DESTINATION lib)
set_target_properties(openblas PROPERTIES INSTALL_RPATH $ORIGIN/../.. BUILD_WITH_INSTALL_RPATH ON)

install(DIRECTORY ${GEMMDOCK_LICENSES}/ DESTINATION share/doc/gemmdock/licenses)

# The two files that otherwise use the system's C++ runtime. Theirs stays hidden from the plugins that they meet.
foreach(target gemmdock_cli yaml_reader)
  target_link_options(${target} PRIVATE -static-libstdc++ LINKER:--gc-sections,--as-needed,--exclude-libs=ALL)
endforeach()

# In the wheel alone, cuBLAS, NVRTC and CUPTI are also found where NVIDIA's wheels put them, as PyTorch installs those.
find_program(GEMMDOCK_PATCHELF patchelf REQUIRED)
function(gemmdock_search_nvidia_wheels file site_packages)
  list(TRANSFORM ARGN PREPEND "\\$ORIGIN/${site_packages}/nvidia/")
  list(JOIN ARGN : folders)
  install(CODE "execute_process(COMMAND \"${GEMMDOCK_PATCHELF}\" --add-rpath \"${folders}\" \"\${CMAKE_INSTALL_PREFIX}/${file}\"
                                COMMAND_ERROR_IS_FATAL ANY)" COMPONENT python EXCLUDE_FROM_ALL)
endfunction()
gemmdock_search_nvidia_wheels(lib/gemmdock/plugins/cublas.so ../../../.. cu13/lib cublas/lib)
gemmdock_search_nvidia_wheels(bin/gemmdock ../.. cu13/lib cuda_nvrtc/lib cuda_cupti/lib)
