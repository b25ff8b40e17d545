find_package(Python3 3.10 COMPONENTS Interpreter)
if(NOT Python3_FOUND OR NOT CMAKE_SYSTEM_NAME STREQUAL "Linux" OR CMAKE_CROSSCOMPILING
   OR TENON_SANITIZE)
  message(STATUS "Not testing the docs: that needs Python 3.10 and a plain, native Linux build")
  return()
endif()

add_test(NAME docs.pages COMMAND Python3::Interpreter -B ${CMAKE_CURRENT_SOURCE_DIR}/test_pages.py)
# ./run test runs the Java programs, once it has built the jars.
add_test(NAME docs.c_program COMMAND Python3::Interpreter -B
         ${CMAKE_CURRENT_SOURCE_DIR}/test_programs.py CTest)
set_tests_properties(docs.c_program PROPERTIES ENVIRONMENT
                     "TENON_LIBRARY=$<TARGET_FILE:tenon>;CC=${CMAKE_C_COMPILER};CXX=${CMAKE_CXX_COMPILER}")
