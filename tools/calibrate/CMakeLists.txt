# Built with the tests, and not installed.
if(NOT GEMMDOCK_BUILD_TESTS OR NOT GEMMDOCK_HAS_CUDA)
  return()
endif()

set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/calibrate)
add_custom_target(calibrate)

add_library(calibrate_models SHARED models.cpp)
target_include_directories(calibrate_models PUBLIC ${PROJECT_SOURCE_DIR})
target_link_libraries(calibrate_models PUBLIC gemmdock::headers PRIVATE ${CMAKE_DL_LIBS})

add_library(calibrate_stopwatch MODULE stopwatch.cpp)
target_link_libraries(calibrate_stopwatch PRIVATE calibrate_models gemmdock cuda_headers ${CMAKE_DL_LIBS})
add_dependencies(calibrate calibrate_stopwatch)

# Each GPU plugin again, with the kernels that it has built. The stand-in's folder comes first.
foreach(name naive coalesced tiled register_blocked double_buffered async_copy fp32_tiled shallow skinny small
             hopper_fused hopper_split ampere_split cublas)
  get_target_property(folder ${name} SOURCE_DIR)
  gemmdock_add_plugin(calibrate_${name} SOURCES ${folder}/${name}.cpp
                      INCLUDE_DIRECTORIES ${CMAKE_CURRENT_SOURCE_DIR}/stand_in
                      OUTPUT_DIRECTORY ${CMAKE_LIBRARY_OUTPUT_DIRECTORY}/plugins)
  target_sources(calibrate_${name} PRIVATE "$<FILTER:$<TARGET_OBJECTS:${name}>,INCLUDE,_images[.]c>")
  target_link_libraries(calibrate_${name} PRIVATE calibrate_models ${CMAKE_DL_LIBS})
  set_target_properties(calibrate_${name} PROPERTIES OUTPUT_NAME ${name})
  add_dependencies(calibrate_${name} ${name})
  add_dependencies(calibrate calibrate_${name})
endforeach()
