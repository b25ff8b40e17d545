find_package(Python3 3.10 COMPONENTS Interpreter)
if(NOT Python3_FOUND OR NOT CMAKE_SYSTEM_NAME STREQUAL "Linux" OR CMAKE_CROSSCOMPILING
   OR TENON_SANITIZE)
  message(STATUS "Not testing verify, check_finite or monitors: that needs a plain, native Linux build")
  return()
endif()

set(settings TENON_LIBRARY=$<TARGET_FILE:tenon> TENON_PROGRAM=$<TARGET_FILE:tenon_cli>
    ${python_path})
set(groups check_finite monitor self_test)
if(TARGET tenon_sim)
  list(APPEND settings TENON_SIM=${PROJECT_BINARY_DIR}/sim TENON_CACHE_DIR=${PROJECT_BINARY_DIR}/cache)
  list(APPEND groups verify)
endif()
foreach(group ${groups})
  add_test(NAME diagnostics.${group} COMMAND Python3::Interpreter -B -m unittest test_${group}
           WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR})
  set_tests_properties(diagnostics.${group} PROPERTIES TIMEOUT 300 ENVIRONMENT "${settings}")
endforeach()
