# The simulated GPU: see docs/simulated-gpu.md.

set(prelude_files kernel/abi.h kernel/prelude.cuh)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${prelude_files})
set(prelude "")
foreach(file ${prelude_files})
  file(READ ${file} text)
  string(REPLACE "#pragma once" "" text "${text}")
  string(APPEND prelude "${text}")
endforeach()
get_filename_component(tool_folder "${CMAKE_LINKER}" DIRECTORY)
# gold starts sooner than the default linker.
find_program(TENON_SIM_GOLD ld.gold HINTS ${tool_folder})
set(linker bfd)
if(TENON_SIM_GOLD)
  set(linker gold)
endif()
configure_file(core/toolchain.h.in toolchain.h @ONLY)

file(GLOB core_sources CONFIGURE_DEPENDS core/*.cpp)
add_library(tenon_sim_core SHARED ${core_sources})
target_include_directories(tenon_sim_core PRIVATE .. ${CMAKE_CURRENT_BINARY_DIR})
target_link_libraries(tenon_sim_core PRIVATE tenon_warnings Threads::Threads ${CMAKE_DL_LIBS})
# Sanitizers stay out: the simulator switches stacks and catches faults on purpose.
target_compile_options(tenon_sim_core PRIVATE -O0 -ffp-contract=off -fno-sanitize=all)
target_link_options(tenon_sim_core PRIVATE -fno-sanitize=all LINKER:-z,nodelete LINKER:-z,now
                    LINKER:--no-undefined LINKER:-Bsymbolic-functions)
tenon_batch(tenon_sim_core)
set_source_files_properties(core/arithmetic.cpp core/scheduler.cpp PROPERTIES COMPILE_OPTIONS -O2)
set_target_properties(tenon_sim_core PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${sim}/core
                      CXX_VISIBILITY_PRESET hidden VISIBILITY_INLINES_HIDDEN ON)

add_custom_target(tenon_sim ALL)

# Builds sim/FOLDER/libNAME.so.SUFFIX, which exports the APIS and links the siblings in NEEDS.
function(sim_library folder name suffix version cuda)
  cmake_parse_arguments(arg "" "" "APIS;NEEDS" ${ARGN})
  set(target tenon_sim_${folder}_${name})
  add_library(${target} SHARED fronts/front.c)
  list(TRANSFORM arg_APIS PREPEND SIM_)
  list(TRANSFORM arg_NEEDS PREPEND tenon_sim_${folder}_)
  target_compile_definitions(${target} PRIVATE ${arg_APIS} SIM_VERSION=${version} SIM_CUDA=${cuda}
                             SIM_NEEDS_PARTS=$<STREQUAL:${name},cudnn>)
  target_compile_options(${target} PRIVATE -fno-sanitize=all)
  target_link_libraries(${target} PRIVATE ${arg_NEEDS} tenon_sim_core tenon_warnings)
  # Only the core is on the run path, so a copy never finds its siblings in the build tree.
  target_link_options(${target} PRIVATE -fno-sanitize=all -nostdlib LINKER:--no-as-needed
                      LINKER:-rpath,${sim}/core)
  set_target_properties(${target} PROPERTIES OUTPUT_NAME ${name} SUFFIX .so.${suffix}
                        LIBRARY_OUTPUT_DIRECTORY ${sim}/${folder} SKIP_BUILD_RPATH ON
                        LINK_DEPENDS_NO_SHARED ON)
  # Otherwise clang-tidy would check the one source again for each library.
  if(NOT folder STREQUAL "driver")
    set_target_properties(${target} PROPERTIES EXPORT_COMPILE_COMMANDS OFF)
  endif()
  add_dependencies(tenon_sim ${target})
endfunction()

function(sim_toolkit major minor cudart_suffix nvrtc_suffix)
  set(folder cuda${major})
  math(EXPR version "${major} * 1000 + ${minor} * 10")
  sim_library(${folder} cudart ${cudart_suffix} ${version} ${version} APIS CUDART)
  sim_library(${folder} nvrtc ${nvrtc_suffix} ${version} ${version} APIS NVRTC)
  sim_library(${folder} nvrtc-builtins ${major}.${minor} ${version} ${version})
  sim_library(${folder} cublasLt ${major} ${version} ${version} APIS CUBLAS_LT)
  sim_library(${folder} cublas ${major} ${version} ${version} APIS CUBLAS NEEDS cublasLt)
endfunction()

function(sim_cudnn8 folder version cuda)
  set(release 8 ${version} ${cuda})
  sim_library(${folder} cudnn ${release} APIS CUDNN CUDNN_VERSIONS)
  sim_library(${folder} cudnn_ops_infer ${release} APIS CUDNN_VERSIONS)
  foreach(part ops_train cnn_infer adv_infer)
    sim_library(${folder} cudnn_${part} ${release} NEEDS cudnn_ops_infer)
  endforeach()
  foreach(part cnn adv)
    sim_library(${folder} cudnn_${part}_train ${release}
                NEEDS cudnn_ops_infer cudnn_ops_train cudnn_${part}_infer)
  endforeach()
endfunction()

function(sim_cudnn9 folder version cuda)
  set(release 9 ${version} ${cuda})
  sim_library(${folder} cudnn ${release} APIS CUDNN CUDNN_9 CUDNN_VERSIONS)
  sim_library(${folder} cudnn_graph ${release} APIS CUDNN_VERSIONS)
  # The real one stays mapped after dlclose.
  target_link_options(tenon_sim_${folder}_cudnn_graph PRIVATE LINKER:-z,nodelete)
  foreach(part ops heuristic engines_precompiled engines_runtime_compiled)
    sim_library(${folder} cudnn_${part} ${release} NEEDS cudnn_graph)
  endforeach()
  foreach(part cnn adv)
    sim_library(${folder} cudnn_${part} ${release} NEEDS cudnn_graph cudnn_ops)
  endforeach()
endfunction()

sim_library(driver cuda 1 0 0 APIS DRIVER CONTROL)
sim_library(stub cuda 1 0 0 APIS DRIVER STUB)
sim_toolkit(11 8 11.0 11.2)
sim_toolkit(12 9 12 12)
sim_toolkit(13 0 13 13)
sim_cudnn8(cudnn8-cuda11 8907 11080)
sim_cudnn8(cudnn8-cuda12 8907 12020)
sim_cudnn9(cudnn9-cuda12 91002 12090)
sim_cudnn9(cudnn9-cuda13 91900 13010)

# The simulator's own tests hold no engine code, so a sanitizer would have nothing to see.
if(TENON_SANITIZE)
  return()
endif()

file(GLOB check_sources CONFIGURE_DEPENDS checks/*.cpp)
add_executable(tenon_sim_tests ${check_sources})
target_include_directories(tenon_sim_tests PRIVATE ..)
target_compile_definitions(tenon_sim_tests PRIVATE TENON_SIM_FOLDER="${sim}")
target_link_libraries(tenon_sim_tests PRIVATE tenon_test_main Threads::Threads ${CMAKE_DL_LIBS})
tenon_batch(tenon_sim_tests)
add_dependencies(tenon_sim_tests tenon_sim)
add_test(NAME sim.forward COMMAND tenon_sim_tests)
add_test(NAME sim.reverse COMMAND tenon_sim_tests)
set_tests_properties(sim.reverse PROPERTIES
                     ENVIRONMENT "TENON_SIM_WARP_ORDER=reverse;TENON_SIM_PROTECTION=pages")
add_test(NAME sim.loading COMMAND tenon_sim_tests [loading])
