# Build type, output folders, warnings, sanitizers and how the shared library is linked.

if(PROJECT_IS_TOP_LEVEL)
  if(NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
    set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
  endif()
  set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
  set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
elseif(NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES AND NOT MSVC)
  # A project that names no build type would get kernels that are too slow to use.
  add_compile_options($<$<COMPILE_LANGUAGE:CXX>:-O3>)
  add_compile_definitions(NDEBUG)
endif()
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_EXTENSIONS OFF)
if(WIN32)
  include(${CMAKE_CURRENT_LIST_DIR}/Windows.cmake)
endif()

if(APPLE AND CMAKE_CROSSCOMPILING)
  # CMake asks the host which macOS it is, and with no answer assumes one that has no run paths.
  set(CMAKE_SHARED_LIBRARY_RUNTIME_C_FLAG -Wl,-rpath,)
  set(CMAKE_SHARED_LIBRARY_RUNTIME_CXX_FLAG -Wl,-rpath,)
  set(CMAKE_EXECUTABLE_RUNTIME_CXX_FLAG -Wl,-rpath,)
endif()

add_library(tenon_warnings INTERFACE)
if(MSVC)
  target_compile_options(tenon_warnings INTERFACE /W3 $<$<BOOL:${TENON_WERROR}>:/WX>)
else()
  target_compile_options(tenon_warnings INTERFACE -Wall -Wextra -Wpedantic
                         -Wno-missing-field-initializers $<$<BOOL:${TENON_WERROR}>:-Werror>)
  # GCC cannot tell that only the first size() slots of an InlineVector are ever read.
  target_compile_options(tenon_warnings INTERFACE
                         $<$<COMPILE_LANG_AND_ID:CXX,GNU>:-Wno-maybe-uninitialized>)
  # The formulas join conditions with | and &, as a vector's masks have no || or &&. They ask
  # unsigned numbers too whether they are negative. And a few cannot take a loop's pragma.
  set(clang_options -Wno-bitwise-instead-of-logical -Wno-tautological-overlap-compare -Wno-pass-failed)
  target_compile_options(tenon_warnings INTERFACE
                         "$<$<COMPILE_LANG_AND_ID:CXX,Clang,AppleClang>:${clang_options}>")
endif()

if(TENON_SANITIZE)
  add_compile_options(-fsanitize=${TENON_SANITIZE} -fno-sanitize-recover=all
                      -fno-omit-frame-pointer)
  add_link_options(-fsanitize=${TENON_SANITIZE})
  # Every target has the same source, and instrumenting it is slow, so AVX2 stands for the others.
  add_compile_definitions("HWY_BROKEN_TARGETS=(HWY_AVX3|HWY_SSE4)")
endif()

# Leaves a shared library that exports only tn_* and needs only the operating system.
function(tenon_make_self_contained target)
  if(MINGW)
    # From the list of exports, MSVC's lib.exe makes an import library of its own kind.
    set_target_properties(${target} PROPERTIES PREFIX "")
    target_link_options(${target} PRIVATE LINKER:--gc-sections
                        LINKER:--output-def,${PROJECT_BINARY_DIR}/${target}.def)
  endif()
  if(APPLE)
    target_link_options(${target} PRIVATE LINKER:-dead_strip
                        LINKER:-exported_symbols_list,${PROJECT_SOURCE_DIR}/cmake/exports.txt)
  endif()
  if(NOT CMAKE_SYSTEM_NAME STREQUAL "Linux")
    return()
  endif()
  set(exports ${PROJECT_SOURCE_DIR}/cmake/exports.map)
  set_property(TARGET ${target} APPEND PROPERTY LINK_DEPENDS ${exports})
  # nodelete: the pool's threads run this code for as long as the process lives.
  target_link_options(${target} PRIVATE LINKER:--version-script=${exports} LINKER:--gc-sections
                      LINKER:--as-needed LINKER:-z,nodelete LINKER:-z,noexecstack)
  # The sanitizers' runtimes intercept calls into the shared C++ runtime.
  if(NOT TENON_SANITIZE)
    target_link_options(${target} PRIVATE -static-libstdc++ -static-libgcc LINKER:--no-undefined)
  endif()
endfunction()

# Has Windows pass a program's arguments as UTF-8, which is what Tenon takes paths in.
function(tenon_take_utf8_arguments target)
  if(MSVC)
    target_sources(${target} PRIVATE ${PROJECT_SOURCE_DIR}/cmake/utf8.manifest)
    # The DLL has the same name as the tenon program.
    set_target_properties(${target} PROPERTIES PDB_NAME ${target})
  elseif(MINGW)
    target_sources(${target} PRIVATE ${PROJECT_SOURCE_DIR}/cmake/utf8.rc)
  endif()
endfunction()
