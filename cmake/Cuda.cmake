# The GPU back end. It binds CUDA at run time, so nothing of NVIDIA's is needed to build it.

file(GLOB_RECURSE cuda_sources CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/src/cuda/*.cpp)

# The kernels travel as source, for NVRTC.
file(GLOB_RECURSE kernel_files CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR}/src
     ${PROJECT_SOURCE_DIR}/src/cuda/kernels/* ${PROJECT_SOURCE_DIR}/src/math/*)
list(TRANSFORM kernel_files PREPEND ${PROJECT_SOURCE_DIR}/src/ OUTPUT_VARIABLE kernel_paths)
set(embedded ${PROJECT_BINARY_DIR}/generated/kernel_sources.cpp)
add_custom_command(
  OUTPUT ${embedded}
  COMMAND ${CMAKE_COMMAND} -DROOT=${PROJECT_SOURCE_DIR}/src "-DFILES=${kernel_files}"
          -DOUTPUT=${embedded} -P ${CMAKE_CURRENT_LIST_DIR}/EmbedKernels.cmake
  DEPENDS ${kernel_paths} ${CMAKE_CURRENT_LIST_DIR}/EmbedKernels.cmake
  VERBATIM)

# The host only plans launches, so it needs little optimisation.
tenon_engine_part(tenon_engine_cuda SOURCES ${cuda_sources} ${embedded}
                  OPTIONS $<$<CONFIG:Release>:-O1>)
tenon_batch(tenon_engine_cuda)
target_link_libraries(tenon_engine PUBLIC ${CMAKE_DL_LIBS})
file(GLOB_RECURSE runtime_sources CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/src/runtime/*.cpp)
set_property(SOURCE ${runtime_sources} APPEND PROPERTY COMPILE_DEFINITIONS TN_USE_CUDA)
