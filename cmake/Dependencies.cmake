# Highway, spdlog, nlohmann/json, protozero, Eigen and zlib, from the system where present and
# otherwise fetched. Only headers and static libraries are used, as libtenon may need no shared
# library but the system's.

include(FetchContent)
find_package(Threads REQUIRED)

# Sets `result` to the sources of a tagged release, without building them.
function(tenon_fetch name repository tag result)
  FetchContent_Declare(${name} GIT_REPOSITORY ${repository} GIT_TAG ${tag} GIT_SHALLOW ON
                       GIT_SUBMODULES "" SOURCE_SUBDIR headers-only)
  FetchContent_MakeAvailable(${name})
  set(${result} ${${name}_SOURCE_DIR} PARENT_SCOPE)
endfunction()

# detect_targets.h defines HWY_HAVE_RUNTIME_DISPATCH from 1.0 on, the oldest series that works.
find_path(TENON_HIGHWAY_INCLUDE_DIR hwy/detect_targets.h)
set(highway_marker "")
if(TENON_HIGHWAY_INCLUDE_DIR)
  set(highway_headers ${TENON_HIGHWAY_INCLUDE_DIR})
  file(STRINGS ${highway_headers}/hwy/detect_targets.h highway_marker
       REGEX "HWY_HAVE_RUNTIME_DISPATCH")
endif()
if(NOT highway_marker)
  tenon_fetch(highway https://github.com/google/highway.git 1.2.0 highway_headers)
endif()
add_library(tenon_highway INTERFACE)
target_include_directories(tenon_highway SYSTEM INTERFACE ${highway_headers})

find_path(TENON_SPDLOG_INCLUDE_DIR spdlog/spdlog-inl.h)
add_library(tenon_spdlog INTERFACE)
if(TENON_SPDLOG_INCLUDE_DIR)
  set(spdlog_headers ${TENON_SPDLOG_INCLUDE_DIR})
else()
  tenon_fetch(spdlog https://github.com/gabime/spdlog.git v1.13.0 spdlog_sources)
  set(spdlog_headers ${spdlog_sources}/include)
endif()
target_include_directories(tenon_spdlog SYSTEM INTERFACE ${spdlog_headers})
# SPDLOG_NO_TLS: MinGW runs thread_local destructors on freed memory.
target_compile_definitions(tenon_spdlog INTERFACE FMT_HEADER_ONLY SPDLOG_NO_TLS)
if(NOT EXISTS ${spdlog_headers}/spdlog/fmt/bundled/format.h)
  target_compile_definitions(tenon_spdlog INTERFACE SPDLOG_FMT_EXTERNAL=1)
endif()

find_path(TENON_JSON_INCLUDE_DIR nlohmann/json.hpp)
if(TENON_JSON_INCLUDE_DIR)
  set(json_headers ${TENON_JSON_INCLUDE_DIR})
else()
  tenon_fetch(json https://github.com/nlohmann/json.git v3.11.3 json_sources)
  set(json_headers ${json_sources}/single_include)
endif()
add_library(tenon_json INTERFACE)
target_include_directories(tenon_json SYSTEM INTERFACE ${json_headers})

find_path(TENON_PROTOZERO_INCLUDE_DIR protozero/pbf_reader.hpp)
if(TENON_PROTOZERO_INCLUDE_DIR)
  set(protozero_headers ${TENON_PROTOZERO_INCLUDE_DIR})
else()
  tenon_fetch(protozero https://github.com/mapbox/protozero.git v1.7.1 protozero_sources)
  set(protozero_headers ${protozero_sources}/include)
endif()
add_library(tenon_protozero INTERFACE)
target_include_directories(tenon_protozero SYSTEM INTERFACE ${protozero_headers})

find_path(TENON_EIGEN_INCLUDE_DIR Eigen/Eigenvalues PATH_SUFFIXES eigen3)
if(TENON_EIGEN_INCLUDE_DIR)
  set(eigen_headers ${TENON_EIGEN_INCLUDE_DIR})
else()
  tenon_fetch(eigen https://gitlab.com/libeigen/eigen.git 3.4.0 eigen_headers)
endif()
add_library(tenon_eigen INTERFACE)
target_include_directories(tenon_eigen SYSTEM INTERFACE ${eigen_headers})

find_library(TENON_ZLIB_LIBRARY NAMES libz.a zlibstatic)
find_path(TENON_ZLIB_INCLUDE_DIR zlib.h)
if(TENON_ZLIB_LIBRARY AND TENON_ZLIB_INCLUDE_DIR)
  add_library(tenon_zlib INTERFACE)
  target_include_directories(tenon_zlib SYSTEM INTERFACE ${TENON_ZLIB_INCLUDE_DIR})
  target_link_libraries(tenon_zlib INTERFACE ${TENON_ZLIB_LIBRARY})
else()
  tenon_fetch(zlib https://github.com/madler/zlib.git v1.3.1 zlib_sources)
  # Only what reads. The files named gz* are for the LeNet sample.
  set(inflate_sources adler32.c crc32.c inffast.c inflate.c inftrees.c zutil.c
                      gzclose.c gzlib.c gzread.c)
  list(TRANSFORM inflate_sources PREPEND ${zlib_sources}/)
  add_library(tenon_zlib STATIC ${inflate_sources})
  target_include_directories(tenon_zlib SYSTEM PUBLIC ${zlib_sources})
  target_compile_definitions(tenon_zlib PRIVATE NO_GZCOMPRESS $<$<BOOL:${UNIX}>:HAVE_UNISTD_H>)
  if(APPLE)
    # Otherwise zlib takes the system for the classic Mac OS, and defines fdopen away.
    target_compile_definitions(tenon_zlib PRIVATE fdopen=fdopen)
  endif()
  # Its warnings are not ours to mend.
  target_compile_options(tenon_zlib PRIVATE -w)
  set_target_properties(tenon_zlib PROPERTIES POSITION_INDEPENDENT_CODE ON C_VISIBILITY_PRESET hidden)
endif()
