# The engine on the simulated GPU.

# on_simulator(NAME "VARIABLE=value;..." COMMAND...)
function(on_simulator name variables)
  add_test(NAME gpu.${name} COMMAND ${ARGN})
  set(environment TENON_CUDA_PATH=${sim_libraries}
      TENON_CUDA_PATH_ONLY=1 TENON_CACHE_DIR=${sim}/images TENON_TEST_TARGETS=gpu
      TENON_TEST_LAYOUT_STEP=3 ${variables})
  set_tests_properties(gpu.${name} PROPERTIES ENVIRONMENT "${environment}" LABELS slow
                       FAIL_REGULAR_EXPRESSION "simulated GPU: ;without cuDNN;slower path")
endfunction()

on_simulator(selftest "" tenon_cli selftest gpu)
# The memory cache rounds sizes up, which would hide a small overrun.
set(strict TENON_SIM_WARP_ORDER=reverse TENON_GPU_MEMORY_CACHE=0)
on_simulator(selftest.strict "TENON_CUDNN=0;${strict}" tenon_cli selftest gpu)
set_tests_properties(gpu.selftest gpu.selftest.strict PROPERTIES LABELS "")
if(TENON_SANITIZE)
  # The whole table would take minutes. These rows reach every library and the common families.
  string(JOIN " " rows convolution linear batch_norm_train max_pool softmax sum take adam_update
         update_loss_scale)
  on_simulator(ops.sanitized "TENON_TEST_ROWS=${rows};TENON_TEST_LAYOUT_STEP=8" tenon_tests [table])
  return()
endif()

# Every row of the op table runs strictly, so there is no list for a new kernel to be missing from.
# Kernels that share memory can also go wrong in the other order of warps, which pointwise ones cannot.
set(others [table]~[pointwise]~[networks])
on_simulator(ops.strict.pointwise "${strict}" tenon_tests [pointwise])
on_simulator(ops.strict.networks "${strict};TENON_TEST_LAYOUT_STEP=8" tenon_tests [networks])
on_simulator(ops.strict.others "${strict};TENON_TEST_LAYOUT_STEP=8" tenon_tests ${others})
on_simulator(ops.networks TENON_SIM_FAULT=cudnn_spreads_nan tenon_tests [networks])
on_simulator(ops.others "" tenon_tests ${others})
set_tests_properties(gpu.ops.strict.pointwise gpu.ops.strict.networks gpu.ops.strict.others
                     gpu.ops.networks gpu.ops.others PROPERTIES COST 100)
# Only convolutions and products depend on cuDNN or on tensor cores.
on_simulator(ops.without_cudnn "TENON_CUDNN=0;TENON_TENSOR_CORES=0;${strict}" tenon_tests
             "product ops")
on_simulator(numerics "" tenon_tests [complex],[samplers])
on_simulator(random_calls "TENON_VERIFY=1;${strict}" tenon_random_calls)

find_package(Python3 REQUIRED COMPONENTS Interpreter)
foreach(topic back_end finding explaining tensor_cores vector_kernels transformer_kernels
              mixed_precision update_queue fused_attention)
  add_test(NAME gpu.${topic} COMMAND Python3::Interpreter -B ${CMAKE_CURRENT_SOURCE_DIR}/test_${topic}.py)
  set_tests_properties(gpu.${topic} PROPERTIES ENVIRONMENT
                       "TENON_BUILD=${PROJECT_BINARY_DIR};${python_path}")
endforeach()
set_tests_properties(gpu.vector_kernels gpu.transformer_kernels gpu.mixed_precision
                     gpu.fused_attention PROPERTIES LABELS slow)
