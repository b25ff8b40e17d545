# These read ELF files and drive the compiler with GCC's options.
if(NOT CMAKE_SYSTEM_NAME STREQUAL "Linux" OR CMAKE_CROSSCOMPILING)
  message(STATUS "Not testing the ABI: that needs a native Linux build")
  return()
endif()

find_package(Python3 3.10 COMPONENTS Interpreter)
if(NOT Python3_FOUND)
  message(WARNING "Not testing the ABI: that needs Python 3.10 or later")
  return()
endif()
set(python Python3::Interpreter -B)
set(here "${CMAKE_CURRENT_SOURCE_DIR}")

add_test(NAME abi.list COMMAND ${python} "${here}/abi.py" check
  --program $<TARGET_FILE:tenon_cli> --compiler "${CMAKE_C_COMPILER}")
add_test(NAME abi.growth COMMAND ${python} "${here}/test_growth.py")
add_test(NAME abi.header COMMAND ${python} "${here}/test_header.py")
add_test(NAME abi.program COMMAND ${python} "${here}/test_program.py"
  $<TARGET_FILE:tenon_cli> "${CMAKE_C_COMPILER}")

set(library $<TARGET_FILE:tenon> --readelf "${CMAKE_READELF}")
if(TENON_SANITIZE)
  list(APPEND library --sanitized)
endif()
foreach(check exports dependencies glibc)
  add_test(NAME abi.${check} COMMAND ${python} "${here}/check_library.py" ${check} ${library})
  set_tests_properties(abi.${check} PROPERTIES SKIP_RETURN_CODE 77)
endforeach()

set(strictly -pedantic-errors -Wall -Wextra -Wconversion -Wshadow -Wundef -Werror -fsyntax-only
  -I "${PROJECT_SOURCE_DIR}/include" "${here}/uses_header.c")
add_test(NAME abi.c99 COMMAND "${CMAKE_C_COMPILER}" -std=c99 -Wstrict-prototypes ${strictly})
foreach(standard c++11 c++20)
  add_test(NAME abi.${standard} COMMAND "${CMAKE_CXX_COMPILER}" -x c++ -std=${standard} ${strictly})
endforeach()

set(strictly_with_calls ${strictly})
list(TRANSFORM strictly_with_calls REPLACE "uses_header" "uses_calls")
add_test(NAME abi.calls.c11 COMMAND "${CMAKE_C_COMPILER}" -std=c11 ${strictly_with_calls})
add_test(NAME abi.calls.c++11 COMMAND "${CMAKE_CXX_COMPILER}" -x c++ -std=c++11 ${strictly_with_calls})

# Never built: this puts the files among the compile commands, where clang-tidy finds them.
add_library(tenon_uses_header OBJECT EXCLUDE_FROM_ALL uses_header.c uses_calls.c)
set_target_properties(tenon_uses_header PROPERTIES C_STANDARD 11)
target_link_libraries(tenon_uses_header PRIVATE tenon::tenon)
