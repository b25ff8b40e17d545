# ./run fuzz builds the targets of this folder with libFuzzer. Two of them also run without it.
if(CMAKE_CROSSCOMPILING)
  return()
endif()

add_executable(tenon_random_calls seeded/random_calls.cpp api.cpp)
target_link_libraries(tenon_random_calls PRIVATE tenon tenon_warnings)
if(NOT MSVC)
  target_compile_options(tenon_random_calls PRIVATE -O0)
endif()
add_test(NAME fuzz.random_calls COMMAND tenon_random_calls)

add_executable(tenon_changed_models seeded/changed_models.cpp models.cpp)
target_compile_features(tenon_changed_models PRIVATE cxx_std_20)
target_link_libraries(tenon_changed_models PRIVATE tenon tenon_warnings)
add_test(NAME fuzz.changed_models
         COMMAND tenon_changed_models ${PROJECT_SOURCE_DIR}/build/model-seeds)
set_tests_properties(fuzz.changed_models PROPERTIES SKIP_RETURN_CODE 77)
