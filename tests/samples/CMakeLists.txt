find_package(Python3 3.10 COMPONENTS Interpreter)
if(NOT TARGET tenon_lenet OR NOT Python3_FOUND OR CMAKE_CROSSCOMPILING)
  message(STATUS "Not testing the samples: that needs a native build of them, zlib and Python 3.10")
  return()
endif()

add_test(NAME samples.hello COMMAND Python3::Interpreter -B
  "${CMAKE_CURRENT_SOURCE_DIR}/test_hello.py" $<TARGET_FILE:tenon_hello>)

file(GLOB c_samples ${PROJECT_SOURCE_DIR}/samples/c/*.c ${PROJECT_SOURCE_DIR}/samples/c/lenet/*.c)
if(NOT MSVC)
  add_test(NAME samples.as_cpp COMMAND ${CMAKE_CXX_COMPILER} -x c++ -std=c++20 -fsyntax-only
    -pedantic-errors -Wall -Wextra -Werror "-DBUNDLED_DIGITS=\"data\""
    -I ${PROJECT_SOURCE_DIR}/include ${c_samples})
endif()

# ./run test puts the Java demo through the same cases.
set(groups Learning Reproducibility DataForms BadData Flags)
if(TENON_SANITIZE)
  # The other groups take a few steps through the same code; a whole run would only add minutes.
  list(REMOVE_ITEM groups Learning)
endif()
foreach(group IN LISTS groups)
  add_test(NAME samples.lenet.${group} COMMAND Python3::Interpreter -B
    "${CMAKE_CURRENT_SOURCE_DIR}/test_lenet.py" ${group}Test -- $<TARGET_FILE:tenon_lenet>)
endforeach()
if(Learning IN_LIST groups)
  set_tests_properties(samples.lenet.Learning PROPERTIES LABELS slow)
endif()
