# What keeps builds short: ccache, and precompiled headers. Every source file is compiled alone.

# Declared only so that CMake does not warn of an unused variable when a script still passes it.
option(TENON_BATCH "Has no effect" OFF)
mark_as_advanced(TENON_BATCH)

if(PROJECT_IS_TOP_LEVEL AND NOT CMAKE_CXX_COMPILER_LAUNCHER)
  find_program(TENON_CCACHE ccache)
  if(TENON_CCACHE)
    # Without the first setting, ccache passes over every file that uses a precompiled header. The
    # second makes paths relative, so that checkouts share their objects.
    set(CMAKE_CXX_COMPILER_LAUNCHER ${CMAKE_COMMAND} -E env
        CCACHE_SLOPPINESS=pch_defines,time_macros,include_file_mtime,include_file_ctime
        CCACHE_BASEDIR=${PROJECT_SOURCE_DIR} ${TENON_CCACHE})
  endif()
endif()

set(tenon_standard_headers
    algorithm array atomic bit charconv chrono cmath concepts cstddef cstdint cstdio cstdlib cstring
    functional initializer_list limits map memory mutex numbers numeric optional set span sstream
    stdexcept string string_view thread tuple type_traits unordered_map utility variant vector)

# tenon_precompile(TARGET [HEADER...]) precompiles the common standard headers, and any others that
# are named. Tenon's own headers stay out, or an edit to one would recompile the whole target.
# A precompiled header fits one set of options, so files that need others go in another target.
function(tenon_precompile target)
  foreach(header ${tenon_standard_headers} ${ARGN})
    target_precompile_headers(${target} PRIVATE "$<$<COMPILE_LANGUAGE:CXX>:<${header}$<ANGLE-R>>")
  endforeach()
  # Clang would refuse a cached header whose files have since been touched.
  target_compile_options(${target} PRIVATE
                         "$<$<COMPILE_LANG_AND_ID:CXX,Clang>:SHELL:-Xclang -fno-pch-timestamp>")
endfunction()
