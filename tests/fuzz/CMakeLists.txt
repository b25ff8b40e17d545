# ./run fuzz builds the targets of this folder with libFuzzer. One of them also runs without it.
if(CMAKE_CROSSCOMPILING)
  return()
endif()

add_executable(tenon_random_calls seeded/random_calls.cpp api.cpp)
target_link_libraries(tenon_random_calls PRIVATE tenon tenon_warnings)
if(NOT MSVC)
  target_compile_options(tenon_random_calls PRIVATE -O0)
endif()
add_test(NAME fuzz.random_calls COMMAND tenon_random_calls)
