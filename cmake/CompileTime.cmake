# What keeps builds short: ccache, precompiled headers, and compiling each folder as one file.

option(TENON_BATCH "Compile the files of each folder as one" ON)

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

# tenon_batch(TARGET) compiles the target's files of each folder as one. Neighbours instantiate the
# same templates, so this takes under a third of the time. Their private names must then differ.
# CMake compiles a file alone if it has options of its own.
function(tenon_batch target)
  if(NOT TENON_BATCH)
    return()
  endif()
  get_target_property(sources ${target} SOURCES)
  list(FILTER sources INCLUDE REGEX "\\.cpp$")
  foreach(source ${sources})
    get_filename_component(path ${source} ABSOLUTE)
    get_source_file_property(is_generated ${path} GENERATED)
    if(is_generated)
      continue()
    endif()
    # The macros of windows.h would reach the files that follow.
    file(STRINGS ${path} windows_header REGEX "#include <windows\\.h>")
    if(NOT (WIN32 AND windows_header))
      get_filename_component(folder ${path} DIRECTORY)
      file(RELATIVE_PATH folder ${PROJECT_SOURCE_DIR} ${folder})
      string(MAKE_C_IDENTIFIER ${folder} group)
      set_property(SOURCE ${path} PROPERTY UNITY_GROUP ${group})
    endif()
  endforeach()
  set_target_properties(${target} PROPERTIES UNITY_BUILD ON UNITY_BUILD_MODE GROUP)
  # GCC takes an anonymous namespace in an included file for a mistake.
  target_compile_options(${target} PRIVATE $<$<COMPILE_LANG_AND_ID:CXX,GNU>:-Wno-subobject-linkage>)
endfunction()
