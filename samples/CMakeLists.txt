add_custom_target(tenon_samples)

function(tenon_add_sample name)
  add_executable(tenon_${name} ${ARGN})
  set_target_properties(tenon_${name} PROPERTIES OUTPUT_NAME ${name} C_STANDARD 11)
  target_link_libraries(tenon_${name} PRIVATE tenon::tenon tenon_warnings)
  tenon_take_utf8_arguments(tenon_${name})
  add_dependencies(tenon_samples tenon_${name})
endfunction()

tenon_add_sample(hello c/hello.c)
tenon_add_sample(serve c/serve.c)

tenon_add_sample(lenet c/lenet/digits.c c/lenet/main.c c/lenet/options.c)
target_compile_definitions(tenon_lenet PRIVATE "BUNDLED_DIGITS=\"${CMAKE_CURRENT_SOURCE_DIR}/data\"")
target_link_libraries(tenon_lenet PRIVATE tenon_zlib $<$<BOOL:${UNIX}>:m>)
