# The reference networks in C: timed by ./run gpu-check, and watched on the simulated GPU.
add_library(tenon_networks OBJECT networks.c simulator.c trainer.c)
target_link_libraries(tenon_networks PUBLIC tenon::tenon tenon_warnings m ${CMAKE_DL_LIBS})

add_executable(tenon_time_network time_network.c)
target_link_libraries(tenon_time_network PRIVATE tenon_networks)

if(NOT TARGET tenon_sim OR TENON_SANITIZE)
  return()
endif()

add_executable(tenon_steady_step_test steady_step_test.c)
target_link_libraries(tenon_steady_step_test PRIVATE tenon_networks)
add_dependencies(tenon_steady_step_test tenon_sim)
foreach(cudnn 0 1)
  add_test(NAME gpu.steady_step.cudnn${cudnn} COMMAND tenon_steady_step_test ${cudnn})
  set_property(TEST gpu.steady_step.cudnn${cudnn} PROPERTY ENVIRONMENT TENON_CUDNN=${cudnn}
               TENON_CUDA_PATH=${sim_libraries}
               TENON_CUDA_PATH_ONLY=1 TENON_CACHE_DIR=${CMAKE_CURRENT_BINARY_DIR}/cache)
  set_property(TEST gpu.steady_step.cudnn${cudnn} PROPERTY LABELS slow)
endforeach()

add_executable(tenon_count_launches count_launches.c)
target_link_libraries(tenon_count_launches PRIVATE tenon_networks)
add_dependencies(tenon_count_launches tenon_sim)
add_test(NAME gpu.launches.resnet50 COMMAND tenon_count_launches resnet50-standard 560)
add_test(NAME gpu.launches.resnet50_with_biases COMMAND tenon_count_launches resnet50-imagenet 640)
set_property(TEST gpu.launches.resnet50 gpu.launches.resnet50_with_biases PROPERTY ENVIRONMENT
             TENON_SIM_MEMORY_MB=40000 TENON_CUDA_PATH=${sim_libraries} TENON_CUDA_PATH_ONLY=1
             TENON_CACHE_DIR=${sim}/images)
set_property(TEST gpu.launches.resnet50 gpu.launches.resnet50_with_biases PROPERTY LABELS slow)
