# For toolchain files. The host's header-only libraries serve any target, but its C library's
# headers beside them must stay out of sight. So each is linked into a root of its own, and CMake
# searches only that root and those already in CMAKE_FIND_ROOT_PATH.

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

list(APPEND CMAKE_FIND_ROOT_PATH ${borrowed})
set(CMAKE_SYSTEM_PREFIX_PATH /)
set(CMAKE_FIND_ROOT_PATH_MODE_PROGRAM NEVER)
set(CMAKE_FIND_ROOT_PATH_MODE_INCLUDE ONLY)
set(CMAKE_FIND_ROOT_PATH_MODE_LIBRARY ONLY)
set(CMAKE_FIND_ROOT_PATH_MODE_PACKAGE ONLY)
