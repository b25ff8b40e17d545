# A user's project on an installed Tenon. The test gives it the sources of samples/c/lenet.
cmake_minimum_required(VERSION 3.22)
project(digits C)

find_package(tenon 0.2 REQUIRED)

file(GLOB sources *.c)
add_executable(digits ${sources})
target_compile_definitions(digits PRIVATE BUNDLED_DIGITS="data")
target_link_libraries(digits PRIVATE tenon::tenon -l:libz.a m)
