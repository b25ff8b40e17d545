# What find_package(tenon) reads.

include(${CMAKE_CURRENT_LIST_DIR}/tenonTargets.cmake)

# The Windows archive is built with MinGW, and has a second import library for MSVC.
if(MSVC)
  get_target_property(tenon_mingw_library tenon::tenon IMPORTED_IMPLIB_RELEASE)
  string(REGEX REPLACE "libtenon\\.dll\\.a$" "tenon.lib" tenon_msvc_library "${tenon_mingw_library}")
  if(EXISTS "${tenon_msvc_library}")
    set_target_properties(tenon::tenon PROPERTIES IMPORTED_IMPLIB_RELEASE "${tenon_msvc_library}")
  endif()
  unset(tenon_mingw_library)
  unset(tenon_msvc_library)
endif()
