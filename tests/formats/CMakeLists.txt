add_executable(tenon_weights_test weights_test.c)
set_target_properties(tenon_weights_test PROPERTIES C_STANDARD 11)
target_link_libraries(tenon_weights_test PRIVATE tenon::tenon tenon_warnings)
add_test(NAME weights.c COMMAND tenon_weights_test)

find_package(Python3 3.10 COMPONENTS Interpreter)
if(NOT Python3_FOUND OR NOT CMAKE_SYSTEM_NAME STREQUAL "Linux" OR CMAKE_CROSSCOMPILING
   OR TENON_SANITIZE)
  message(STATUS "Not testing weight files from Python: that needs a plain, native Linux build")
  return()
endif()
foreach(group loading hub damage saving large)
  add_test(NAME weights.${group} COMMAND Python3::Interpreter -B -m unittest test_${group}
           WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR})
  set_tests_properties(weights.${group} PROPERTIES TIMEOUT 120
                       ENVIRONMENT "TENON_LIBRARY=$<TARGET_FILE:tenon>;${python_path}")
endforeach()
