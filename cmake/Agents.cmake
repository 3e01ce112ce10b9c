# The libraries that `record --objects` loads into the measured program. It looks for them beside itself.
function(memtraffic_add_agent target)
  add_library(${target} MODULE ${ARGN} ${PROJECT_SOURCE_DIR}/src/agents/channel.c)
  target_include_directories(${target} PRIVATE ${PROJECT_SOURCE_DIR}/src)
  target_link_libraries(${target} PRIVATE Threads::Threads ${CMAKE_DL_LIBS})
  # The host has no sanitizer's runtime. nodelete: its threads may be inside the agent at any time.
  target_compile_options(${target} PRIVATE -fno-sanitize=all)
  target_link_options(${target} PRIVATE -fno-sanitize=all LINKER:-z,now LINKER:-z,nodelete)
  if(NOT SKBUILD)
    install(TARGETS ${target} DESTINATION lib/memtraffic)
  endif()
endfunction()
