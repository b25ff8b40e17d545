# The toolchain file that builds for 64-bit Windows on Linux, with MinGW-w64.

set(CMAKE_SYSTEM_NAME Windows)
set(CMAKE_SYSTEM_PROCESSOR AMD64)

# Before GCC 13, only the compiler with POSIX threads has std::thread.
set(triple x86_64-w64-mingw32)
find_program(CMAKE_C_COMPILER NAMES ${triple}-gcc-posix ${triple}-gcc REQUIRED)
find_program(CMAKE_CXX_COMPILER NAMES ${triple}-g++-posix ${triple}-g++ REQUIRED)
find_program(CMAKE_RC_COMPILER ${triple}-windres REQUIRED)

# The host's header-only libraries serve Windows too, but its C library's headers beside them must
# stay out of sight. So each is linked into a root of its own.
set(borrowed ${CMAKE_BINARY_DIR}/host-headers)
get_property(is_trial GLOBAL PROPERTY IN_TRY_COMPILE)
if(NOT is_trial)
  file(MAKE_DIRECTORY ${borrowed}/include)
  foreach(library catch2 eigen3 fmt hwy nlohmann protozero spdlog)
    if(EXISTS /usr/include/${library})
      file(CREATE_LINK /usr/include/${library} ${borrowed}/include/${library} SYMBOLIC)
    endif()
  endforeach()
endif()

set(CMAKE_FIND_ROOT_PATH /usr/${triple} ${borrowed})
set(CMAKE_SYSTEM_PREFIX_PATH /)
set(CMAKE_FIND_ROOT_PATH_MODE_PROGRAM NEVER)
set(CMAKE_FIND_ROOT_PATH_MODE_INCLUDE ONLY)
set(CMAKE_FIND_ROOT_PATH_MODE_LIBRARY ONLY)
set(CMAKE_FIND_ROOT_PATH_MODE_PACKAGE ONLY)
