# The stand-in for ART is built against a JDK's headers, and not the agent's own declarations.
find_program(MEMTRAFFIC_JAVAC javac)
get_filename_component(javac ${MEMTRAFFIC_JAVAC} REALPATH)
get_filename_component(jdk_headers ${javac}/../../include ABSOLUTE)
if(EXISTS ${jdk_headers}/jvmti.h)
  add_executable(art_stand_in java/art_stand_in.c java/art_app.c)
  target_include_directories(art_stand_in PRIVATE ${PROJECT_SOURCE_DIR}/src)
  target_include_directories(art_stand_in SYSTEM PRIVATE ${jdk_headers} ${jdk_headers}/linux)
  target_link_libraries(art_stand_in PRIVATE Threads::Threads ${CMAKE_DL_LIBS})
  # Its samples must fall in its own loop, and not in a sanitizer's checks.
  target_compile_options(art_stand_in PRIVATE -O2 -fno-sanitize=all)
  target_link_options(art_stand_in PRIVATE -fno-sanitize=all)
endif()
