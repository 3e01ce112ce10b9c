if(TARGET memtraffic-jvmti)
  add_executable(art_stand_in java/art_stand_in.c java/art_app.c)
  target_include_directories(art_stand_in PRIVATE ${PROJECT_SOURCE_DIR}/src)
  target_link_libraries(art_stand_in PRIVATE memtraffic_jvmti_headers Threads::Threads ${CMAKE_DL_LIBS})
  # Its samples must fall in its own loop, and not in a sanitizer's checks.
  target_compile_options(art_stand_in PRIVATE -O2 -fno-sanitize=all)
  target_link_options(art_stand_in PRIVATE -fno-sanitize=all)
endif()
