file(GLOB_RECURSE cli_sources CONFIGURE_DEPENDS *.cpp)
add_executable(tenon_cli ${cli_sources})
set_target_properties(tenon_cli PROPERTIES OUTPUT_NAME tenon)
target_link_libraries(tenon_cli PRIVATE tenon::tenon tenon_warnings)
tenon_batch(tenon_cli)
# For diagnostics/plain_convolution.h, which is a header only.
target_include_directories(tenon_cli PRIVATE ${PROJECT_SOURCE_DIR}/src)
