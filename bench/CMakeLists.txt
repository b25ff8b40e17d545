# The native workers of ./run bench, which needs Linux. Only it builds them.
if(NOT CMAKE_SYSTEM_NAME STREQUAL "Linux")
  return()
endif()

add_executable(bench_add EXCLUDE_FROM_ALL add_worker.c turns.c)
target_link_libraries(bench_add PRIVATE tenon::tenon tenon_warnings)

add_executable(bench_peak EXCLUDE_FROM_ALL peak_worker.c thread_turns.c turns.c)
target_link_libraries(bench_peak PRIVATE Threads::Threads tenon_warnings)
# In any build type, the chains must be fused and stay in registers.
target_compile_options(bench_peak PRIVATE -O3 -ffp-contract=fast)

add_executable(bench_bandwidth EXCLUDE_FROM_ALL bandwidth_worker.c thread_turns.c turns.c)
target_link_libraries(bench_bandwidth PRIVATE Threads::Threads tenon_warnings)
target_compile_definitions(bench_bandwidth PRIVATE _DEFAULT_SOURCE)
target_compile_options(bench_bandwidth PRIVATE -O3)
