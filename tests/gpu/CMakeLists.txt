# The tests of the GPU back end: see docs/gpu-testing.md.
if(NOT USE_CUDA)
  add_test(NAME gpu.compiled_out COMMAND tenon_cli doctor)
  add_test(NAME gpu.compiled_out.request COMMAND tenon_cli selftest gpu)
  set_tests_properties(gpu.compiled_out gpu.compiled_out.request PROPERTIES
                       PASS_REGULAR_EXPRESSION "compiled without USE_CUDA|no GPU support on (macOS|Linux with musl)")
  return()
endif()

add_subdirectory(nvidia)
if(NOT CMAKE_SYSTEM_NAME STREQUAL "Linux" OR CMAKE_CROSSCOMPILING)
  return()
endif()

# The simulator builds on x86-64 alone, and ThreadSanitizer cannot follow its fibers.
if(CMAKE_SYSTEM_PROCESSOR STREQUAL "x86_64" AND NOT TENON_SANITIZE MATCHES "thread")
  set(sim ${PROJECT_BINARY_DIR}/sim)
  set(sim_libraries ${sim}/driver:${sim}/cuda12:${sim}/cudnn9-cuda12)
  add_subdirectory(sim)
  add_subdirectory(engine)
endif()
add_subdirectory(card)
