gemmdock_add_pytest(install FILES test_install.py)
gemmdock_add_pytest(install_on_gpu FILES test_install.py MARK gpu)
gemmdock_add_pytest(install_from_git FILES test_install.py MARK slow)
gemmdock_add_pytest(portable_packages FILES test_portable.py MARK slow)
set_tests_properties(portable_packages PROPERTIES TIMEOUT 3600)
# An install writes its manifest into the build folder.
set_property(TEST install install_on_gpu APPEND PROPERTY RESOURCE_LOCK install_manifest)
