# Headers alone: Boost's CMake package is absent where only they are installed.
find_path(GEMMDOCK_BOOST_INCLUDE_DIRECTORY boost/dll/shared_library.hpp REQUIRED)

add_library(gemmdock_registry STATIC descriptor.cpp elf_check.cpp library.cpp registry.cpp)
gemmdock_compile_together(gemmdock_registry)
target_include_directories(gemmdock_registry SYSTEM PRIVATE ${GEMMDOCK_BOOST_INCLUDE_DIRECTORY})
target_compile_definitions(gemmdock_registry PRIVATE BOOST_DLL_USE_STD_FS)
target_link_libraries(gemmdock_registry PUBLIC gemmdock_support)
