# The engine: all of src/ but the tenon program. It is made of object libraries, because a linker
# drops from a static library the files that nothing calls, such as kernels that register themselves.
# Tests link tenon_engine to reach the symbols that libtenon hides.

# Outside the CPU's kernels, loops run over a few axes or arguments, and unrolling them only costs
# time. Instrumented, they take longer to optimise fully than to run.
set(tenon_light_options "")
if(NOT MSVC)
  set(tenon_light_options $<$<CONFIG:Release>:-O2>)
  if(TENON_SANITIZE)
    set(tenon_light_options -Og)
  endif()
endif()

# tenon_engine_part(TARGET SOURCES file... [OPTIONS option...]) makes one of the object libraries.
function(tenon_engine_part target)
  cmake_parse_arguments(arg "" "" "SOURCES;OPTIONS" ${ARGN})
  add_library(${target} OBJECT ${arg_SOURCES})
  target_include_directories(${target} PUBLIC ${PROJECT_SOURCE_DIR}/src)
  target_compile_features(${target} PUBLIC cxx_std_20)
  target_link_libraries(${target} PRIVATE tenon_warnings tenon_highway tenon_spdlog tenon_json
                        tenon_protozero tenon_zlib PUBLIC Threads::Threads)
  set_target_properties(${target} PROPERTIES POSITION_INDEPENDENT_CODE ON
                        CXX_VISIBILITY_PRESET hidden VISIBILITY_INLINES_HIDDEN ON)
  if(NOT MSVC)
    # Only an explicit fma() may fuse, so a formula rounds the same way wherever it is inlined.
    target_compile_options(${target} PRIVATE -ffp-contract=off -fno-math-errno
                           -ffunction-sections -fdata-sections ${arg_OPTIONS})
  endif()
  tenon_precompile(${target} filesystem)
  if(NOT target STREQUAL "tenon_engine")
    target_sources(tenon_engine INTERFACE $<TARGET_OBJECTS:${target}>)
    add_dependencies(tenon_engine ${target})
  endif()
endfunction()

file(GLOB_RECURSE engine_sources CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR} src/*.cpp)
set(cpu_sources ${engine_sources})
list(FILTER cpu_sources INCLUDE REGEX "^src/cpu/")
list(FILTER cpu_sources EXCLUDE REGEX "^src/cpu/eigen/")
list(FILTER engine_sources EXCLUDE REGEX "^src/(cli|cpu|cuda)/")
tenon_engine_part(tenon_engine SOURCES ${engine_sources} OPTIONS ${tenon_light_options})
tenon_batch(tenon_engine)
# The CPU's kernels are not batched, so that what is inlined into one never depends on another.
tenon_engine_part(tenon_engine_cpu SOURCES ${cpu_sources} OPTIONS ${TENON_KERNEL_OPTIONS})
# Eigen's kernels are unrolled by hand, but 3.4 leaves its plane rotations to the compiler.
tenon_engine_part(tenon_engine_eigen SOURCES src/cpu/eigen/dense.cpp OPTIONS ${tenon_light_options}
                  $<$<CXX_COMPILER_ID:GNU>:-ftree-vectorize>)
target_link_libraries(tenon_engine_eigen PRIVATE tenon_eigen)
set_target_properties(tenon_engine_eigen PROPERTIES DISABLE_PRECOMPILE_HEADERS ON)
if(USE_CUDA)
  include(${CMAKE_CURRENT_LIST_DIR}/Cuda.cmake)
endif()
