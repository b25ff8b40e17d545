if(NOT CMAKE_SYSTEM_NAME STREQUAL "Linux" OR CMAKE_CROSSCOMPILING OR TENON_SANITIZE)
  message(STATUS "Not testing models against ONNX Runtime: that needs a plain, native Linux build")
  return()
endif()

# ./run makes this environment from requirements.txt. Without it the tests say that they are skipped.
set(python ${PROJECT_BINARY_DIR}/venv/models/bin/python)
set(settings TENON_LIBRARY=$<TARGET_FILE:tenon> TENON_PROGRAM=$<TARGET_FILE:tenon_cli>
    ${python_path})
if(TARGET tenon_sim)
  list(APPEND settings TENON_SIM=${PROJECT_BINARY_DIR}/sim TENON_CACHE_DIR=${PROJECT_BINARY_DIR}/cache)
endif()
file(GLOB modules CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} test_*.py)
foreach(module ${modules})
  string(REGEX REPLACE "^test_(.*)\\.py$" "\\1" name ${module})
  add_test(NAME models.${name} COMMAND ./in_environment.sh ${python} -B -m unittest test_${name}
           WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR})
  set_tests_properties(models.${name} PROPERTIES TIMEOUT 600 SKIP_RETURN_CODE 77
                       ENVIRONMENT "${settings}")
  if(name MATCHES "gpu|nodes")
    set_tests_properties(models.${name} PROPERTIES LABELS slow)
  endif()
endforeach()
