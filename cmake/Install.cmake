# `cmake --install`. The agents and helpers install themselves, and Wheel.cmake lays out the Python package.
if(SKBUILD)
  return()
endif()
include(GNUInstallDirs)
include(CMakePackageConfigHelpers)

set_target_properties(memtraffic_shared PROPERTIES EXPORT_NAME memtraffic)
set_target_properties(memtraffic_static PROPERTIES EXPORT_NAME static)
install(TARGETS memtraffic_program RUNTIME DESTINATION ${CMAKE_INSTALL_BINDIR})
install(TARGETS memtraffic_shared memtraffic_static EXPORT memtraffic
  LIBRARY DESTINATION ${CMAKE_INSTALL_LIBDIR}
  ARCHIVE DESTINATION ${CMAKE_INSTALL_LIBDIR}
  INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(DIRECTORY include/ DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(FILES LICENSE src/sources/mali/NOTICE DESTINATION ${CMAKE_INSTALL_DATAROOTDIR}/doc/memtraffic)

set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/memtraffic)
install(EXPORT memtraffic NAMESPACE memtraffic:: FILE memtraffic-targets.cmake DESTINATION ${package_folder})
write_basic_package_version_file(memtraffic-config-version.cmake COMPATIBILITY SameMajorVersion)
install(FILES cmake/package/memtraffic-config.cmake ${PROJECT_BINARY_DIR}/memtraffic-config-version.cmake
  DESTINATION ${package_folder})

# Paths start from the .pc file itself, so that --prefix at install time, and moving the tree, both work.
file(RELATIVE_PATH pc_to_include ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig ${CMAKE_INSTALL_FULL_INCLUDEDIR})
configure_file(cmake/package/memtraffic.pc.in memtraffic.pc @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/memtraffic.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)

# The man page comes from the program's own --help, which a cross build cannot run.
if(NOT CMAKE_CROSSCOMPILING)
  set(man_script ${PROJECT_SOURCE_DIR}/cmake/package/ManPage.cmake)
  set(man_template ${PROJECT_SOURCE_DIR}/cmake/package/memtraffic.1.in)
  add_custom_command(OUTPUT memtraffic.1
    COMMAND ${CMAKE_COMMAND} -DPROGRAM=$<TARGET_FILE:memtraffic_program> -DVERSION=${PROJECT_VERSION}
      -DTEMPLATE=${man_template} -DPAGE=${PROJECT_BINARY_DIR}/memtraffic.1 -P ${man_script}
    DEPENDS memtraffic_program ${man_script} ${man_template} VERBATIM)
  add_custom_target(memtraffic_man_page ALL DEPENDS memtraffic.1)
  install(FILES ${PROJECT_BINARY_DIR}/memtraffic.1 DESTINATION ${CMAKE_INSTALL_MANDIR}/man1)
endif()
