# What `cmake --install` lays out. Every path in it is relative, so the folder may be moved.

include(GNUInstallDirs)
include(CMakePackageConfigHelpers)

function(tenon_path_between from to result)
  file(RELATIVE_PATH path ${from} ${to})
  string(REGEX REPLACE "/$" "" path "${path}")
  set(${result} ${path} PARENT_SCOPE)
endfunction()

install(TARGETS tenon EXPORT tenon INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(DIRECTORY include/tenon TYPE INCLUDE)
if(MINGW)
  install(FILES ${PROJECT_BINARY_DIR}/tenon.def TYPE LIB)
endif()

tenon_path_between(${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR} bindir_to_libdir)
set(origin $ORIGIN)
if(APPLE)
  set(origin @loader_path)
endif()
set_target_properties(tenon_cli PROPERTIES INSTALL_RPATH ${origin}/${bindir_to_libdir})
install(TARGETS tenon_cli)

install(FILES LICENSE NOTICE TYPE DOC)
install(DIRECTORY licenses TYPE DOC)

# The ABI only ever grows, so any later release will do.
set(package ${CMAKE_INSTALL_LIBDIR}/cmake/tenon)
install(EXPORT tenon NAMESPACE tenon:: FILE tenonTargets.cmake DESTINATION ${package})
install(FILES cmake/tenonConfig.cmake DESTINATION ${package})
write_basic_package_version_file(tenonConfigVersion.cmake COMPATIBILITY AnyNewerVersion)
install(FILES ${PROJECT_BINARY_DIR}/tenonConfigVersion.cmake DESTINATION ${package})

tenon_path_between(${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig ${CMAKE_INSTALL_PREFIX} pc_to_prefix)
tenon_path_between(${CMAKE_INSTALL_PREFIX} ${CMAKE_INSTALL_FULL_LIBDIR} prefix_to_libdir)
tenon_path_between(${CMAKE_INSTALL_PREFIX} ${CMAKE_INSTALL_FULL_INCLUDEDIR} prefix_to_includedir)
if(NOT WIN32)
  # A program then finds the library wherever the archive was unpacked, with no LD_LIBRARY_PATH.
  set(pc_run_path " -Wl,-rpath,\${libdir}")
endif()
configure_file(cmake/tenon.pc.in tenon.pc @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/tenon.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
