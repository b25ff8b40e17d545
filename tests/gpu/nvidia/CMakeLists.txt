# The programs of ./run test-cuda: see docs/gpu-testing.md.
foreach(name compile_kernels check_kernels check_library plan_convolutions)
  add_executable(tenon_${name} EXCLUDE_FROM_ALL ${name}.cpp)
  target_link_libraries(tenon_${name} PRIVATE tenon_engine tenon_warnings)
endforeach()
