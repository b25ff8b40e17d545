find_package(Catch2 QUIET)
if(NOT Catch2_FOUND AND CMAKE_CROSSCOMPILING)
  find_path(TENON_CATCH_INCLUDE_DIR catch2/catch.hpp)
endif()
if(TENON_CATCH_INCLUDE_DIR)
  add_library(Catch2::Catch2 INTERFACE IMPORTED GLOBAL)
  target_include_directories(Catch2::Catch2 INTERFACE ${TENON_CATCH_INCLUDE_DIR})
  set(Catch2_VERSION_MAJOR 2)
elseif(NOT Catch2_FOUND)
  include(FetchContent)
  # The last 2.x release is one header, which builds far sooner than the 3.x library.
  FetchContent_Declare(Catch2 GIT_REPOSITORY https://github.com/catchorg/Catch2.git
                       GIT_TAG v2.13.10 GIT_SHALLOW ON)
  FetchContent_MakeAvailable(Catch2)
  set(Catch2_VERSION_MAJOR 2)
endif()

if(Catch2_VERSION_MAJOR GREATER_EQUAL 3)
  set(catch_header catch2/catch_test_macros.hpp)
else()
  set(catch_header catch2/catch.hpp)
endif()

# Catch2's main, which takes long enough to compile that the test programs share it.
add_library(tenon_test_main OBJECT support/main.cpp support/random.cpp)
target_include_directories(tenon_test_main PUBLIC .)
# The second definition matches support/catch.h, which comes too late for a precompiled header.
target_compile_definitions(tenon_test_main PUBLIC TENON_CATCH_MAJOR=${Catch2_VERSION_MAJOR}
                           CATCH_CONFIG_DISABLE_MATCHERS=)
target_link_libraries(tenon_test_main PUBLIC Catch2::Catch2 tenon_warnings)

add_executable(tenon_probe api/probe.c)
target_link_libraries(tenon_probe PRIVATE tenon tenon_warnings)

file(GLOB_RECURSE test_sources CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR}
     api/*.cpp ops/*.cpp support/*.cpp)
list(FILTER test_sources EXCLUDE REGEX "^support/(main|random)\\.cpp$")
# Under a sanitizer or an emulator, the sizes of this test would take minutes.
if(TENON_SANITIZE OR CMAKE_CROSSCOMPILING)
  list(REMOVE_ITEM test_sources api/limits_test.cpp)
endif()

# Optimising assertions and rows takes longer than running them, so only the files that loop over
# elements are optimised. They hold no engine code, so sanitizers would only slow them.
set(loops "reference/|^support/(dtypes|engine|tensor)\\.|/(expected_gradients|second_derivatives|pointwise_row)\\.")
set(loop_sources ${test_sources})
list(FILTER loop_sources INCLUDE REGEX ${loops})
list(FILTER test_sources EXCLUDE REGEX ${loops})
if(NOT MSVC)
  # Nothing may fuse, as the references are plain float64.
  target_compile_options(tenon_test_main PUBLIC -O0 -ffp-contract=off)
  if(TENON_SANITIZE)
    target_compile_options(tenon_test_main INTERFACE -Og)
  endif()
  set_property(SOURCE ${loop_sources} support/random.cpp PROPERTY COMPILE_OPTIONS
               -O1 -fno-sanitize=all)
  set_property(SOURCE support/main.cpp PROPERTY COMPILE_OPTIONS -fno-sanitize=all)
  set_property(SOURCE ${loop_sources} PROPERTY SKIP_PRECOMPILE_HEADERS ON)
endif()

add_executable(tenon_tests ${test_sources} ${loop_sources})
target_link_libraries(tenon_tests PRIVATE tenon_test_main tenon Threads::Threads)
tenon_precompile(tenon_tests ${catch_header})
tenon_batch(tenon_tests)
set_property(SOURCE api/description_test.cpp PROPERTY COMPILE_DEFINITIONS
             TENON_PROJECT_VERSION="${PROJECT_VERSION}")
set_property(SOURCE api/environment_test.cpp PROPERTY COMPILE_DEFINITIONS
             TENON_PROBE="$<TARGET_FILE:tenon_probe>")
add_dependencies(tenon_tests tenon_probe)
if(MINGW)
  target_sources(tenon_tests PRIVATE windows/exact_sqrt.c)
endif()

file(GLOB_RECURSE internal_sources CONFIGURE_DEPENDS internals/*.cpp)
add_executable(tenon_internal_tests ${internal_sources})
target_link_libraries(tenon_internal_tests PRIVATE tenon_test_main tenon_engine)
tenon_batch(tenon_internal_tests)

# What ThreadSanitizer needs of tenon_tests.
set(thread_sources ${test_sources} ${loop_sources})
list(FILTER thread_sources INCLUDE REGEX "^(support/|api/(threads|training)_test\\.cpp$)")
add_executable(tenon_thread_tests EXCLUDE_FROM_ALL ${thread_sources})
target_link_libraries(tenon_thread_tests PRIVATE tenon_test_main tenon Threads::Threads)
tenon_batch(tenon_thread_tests)

# ./run check leaves out the tests that have the label "slow".
add_test(NAME ops.pointwise COMMAND tenon_tests [pointwise])
add_test(NAME ops.networks COMMAND tenon_tests [networks])
add_test(NAME ops.direct_convolution COMMAND tenon_tests [networks] -c convolution)
set_tests_properties(ops.direct_convolution PROPERTIES ENVIRONMENT TENON_WINOGRAD=0 LABELS slow)
# The composites that stand in for optional kernels. They run only ops that are tested elsewhere, so
# a sanitizer or another system would have nothing new to see.
if(NOT TENON_SANITIZE AND NOT CMAKE_CROSSCOMPILING)
  add_test(NAME ops.composites COMMAND tenon_tests [networks])
  set_tests_properties(ops.composites PROPERTIES LABELS slow ENVIRONMENT
                       "TENON_TEST_OPTIONAL_KERNELS=0;TENON_TEST_TARGETS=best;TENON_TEST_LAYOUT_STEP=8")
endif()
add_test(NAME ops.others COMMAND tenon_tests [table]~[pointwise]~[networks])
add_test(NAME ops.out_of_memory COMMAND tenon_tests [rationed])
set_tests_properties(ops.out_of_memory PROPERTIES ENVIRONMENT TENON_TEST_RATIONED=1 LABELS slow)
add_test(NAME api.sweep COMMAND tenon_tests [sweep])
set_tests_properties(api.sweep PROPERTIES LABELS slow)
add_test(NAME api COMMAND tenon_tests ~[table]~[limits]~[sweep]~[rationed])
add_test(NAME internals COMMAND tenon_internal_tests)
if(api/limits_test.cpp IN_LIST test_sources)
  add_test(NAME api.limits COMMAND tenon_tests [limits])
  set_tests_properties(api.limits PROPERTIES LABELS slow)
endif()

set(python_path PYTHONPATH=${CMAKE_CURRENT_SOURCE_DIR}/support)
file(GLOB test_lists CONFIGURE_DEPENDS */CMakeLists.txt)
foreach(list ${test_lists})
  get_filename_component(folder ${list} DIRECTORY)
  add_subdirectory(${folder})
endforeach()
# This comes last, as it asks whether there is a simulated GPU.
add_subdirectory(api/diagnostics)
