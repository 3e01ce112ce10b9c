function(memtraffic_link_system target)
  if(MEMTRAFFIC_BIONIC)
    target_link_libraries(${target} PRIVATE memtraffic_bionic)
  else()
    target_link_libraries(${target} PRIVATE Threads::Threads ${CMAKE_DL_LIBS})
  endif()
  # An app may load only a library that has a soname.
  target_link_options(${target} PRIVATE LINKER:-soname,lib${target}.so)
endfunction()

# The libraries that are loaded into the measured program. memtraffic looks for them beside itself.
function(memtraffic_add_agent target)
  add_library(${target} MODULE ${ARGN} src/link/client.c src/link/ring.c)
  target_include_directories(${target} PRIVATE ${PROJECT_SOURCE_DIR}/include ${PROJECT_SOURCE_DIR}/src)
  memtraffic_link_system(${target})
  # The host has no sanitizer's runtime. nodelete: its threads may be inside the agent at any time.
  target_compile_options(${target} PRIVATE -fno-sanitize=all)
  target_link_options(${target} PRIVATE -fno-sanitize=all LINKER:-z,now LINKER:-z,nodelete)
  if(NOT SKBUILD)
    install(TARGETS ${target} DESTINATION lib/memtraffic)
  endif()
endfunction()

# For memtraffic_markers.h. It binds to itself, whatever other copy of the markers the program has.
memtraffic_add_agent(memtraffic-markers src/link/markers.c src/link/marker_client.c src/link/direct.c
  src/os/last_error.c src/os/perf_read.c src/os/thread_slot.c)
target_compile_definitions(memtraffic-markers PRIVATE MTP_MARKERS_LIBRARY)
target_link_options(memtraffic-markers PRIVATE LINKER:-Bsymbolic LINKER:--gc-sections LINKER:--no-undefined)

file(GLOB recorder_files CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/src/agents/native/*.c)
memtraffic_add_agent(memtraffic-malloc ${recorder_files})
target_compile_options(memtraffic-malloc PRIVATE -fno-builtin -funwind-tables)
if(ANDROID OR MEMTRAFFIC_BIONIC)
  target_compile_definitions(memtraffic-malloc PRIVATE MEMTRAFFIC_THREAD_KEY)
  if(CMAKE_SYSTEM_PROCESSOR STREQUAL "aarch64")
    target_compile_definitions(memtraffic-malloc PRIVATE MEMTRAFFIC_FRAME_POINTERS)
    target_compile_options(memtraffic-malloc PRIVATE -fno-omit-frame-pointer)
  endif()
else()
  # An unwinder of its own: the shared one calls malloc while it holds the lock on a JIT compiler's frames.
  target_link_options(memtraffic-malloc PRIVATE -static-libgcc)
endif()

file(GLOB java_agent_files CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/src/agents/jvmti/*.c)
memtraffic_add_agent(memtraffic-jvmti ${java_agent_files} src/os/base.c src/os/error.c src/os/text.c)
if(NOT MEMTRAFFIC_BIONIC)
  target_sources(memtraffic-jvmti PRIVATE src/os/file.c)
  target_link_libraries(memtraffic-jvmti PRIVATE m)
endif()
target_link_options(memtraffic-jvmti PRIVATE LINKER:--gc-sections LINKER:--no-undefined)
