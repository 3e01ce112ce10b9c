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

file(GLOB recorder_files CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/src/agents/native/*.c)
memtraffic_add_agent(memtraffic-malloc ${recorder_files})
target_compile_options(memtraffic-malloc PRIVATE -fno-builtin -funwind-tables)
if(ANDROID)
  target_compile_definitions(memtraffic-malloc PRIVATE MEMTRAFFIC_THREAD_KEY)
else()
  # An unwinder of its own: the shared one calls malloc while it holds the lock on a JIT compiler's frames.
  target_link_options(memtraffic-malloc PRIVATE -static-libgcc)
endif()
