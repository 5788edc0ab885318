add_library(gemmdock_execute STATIC submission.cpp captured_call.cpp devices.cpp dispatcher.cpp engine.cpp
            graph_workspaces.cpp limits.cpp loaded_plugin.cpp lowered_call.cpp placement.cpp plan.cpp scale.cpp
            scratch.cpp device_state.cpp stream_workspaces.cpp tensor_maps.cpp trace_range.cpp
            staging/host_matrices.cpp staging/pipeline.cpp staging/tiling.cpp staging/window.cpp)
gemmdock_compile_together(gemmdock_execute)
target_link_libraries(gemmdock_execute PUBLIC gemmdock_cuda gemmdock_lower)

if(GEMMDOCK_HAS_CUDA)
  # sm_75 too, where every product goes to the cuBLAS plugin but scaling is still the host's job.
  gemmdock_embed_kernels(scale scale_images KERNELS ${PROJECT_SOURCE_DIR}/kernels/common/host_kernels.cu
                         PTX 75 90 CUBINS 75 80 90 INCLUDE_DIRECTORIES ${PROJECT_SOURCE_DIR})
  target_sources(gemmdock_execute PRIVATE ${scale_images})
  # A program that links this library may embed kernels of its own.
  target_compile_definitions(gemmdock_execute PRIVATE gemmdock_embedded_images=gemmdock_scale_images
                             gemmdock_embedded_image_count=gemmdock_scale_image_count)

  find_path(GEMMDOCK_NVTX_INCLUDE_DIRECTORY nvtx3/nvToolsExt.h HINTS ${GEMMDOCK_CUDA_INCLUDE_DIRECTORY})
  if(GEMMDOCK_NVTX_INCLUDE_DIRECTORY)
    target_include_directories(gemmdock_execute SYSTEM PRIVATE ${GEMMDOCK_NVTX_INCLUDE_DIRECTORY})
    set(has_nvtx ON)
  endif()
endif()
target_compile_definitions(gemmdock_execute PRIVATE GEMMDOCK_HAS_CUDA=$<BOOL:${GEMMDOCK_HAS_CUDA}>
                           GEMMDOCK_HAS_NVTX=$<BOOL:${has_nvtx}>)
