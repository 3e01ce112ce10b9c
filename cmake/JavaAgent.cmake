# The JVMTI agent, if there is a JDK's jvmti.h. The NDK has none, and a JDK's serves for Android too.
find_program(MEMTRAFFIC_JAVAC javac NO_CMAKE_FIND_ROOT_PATH)
set(jdk_homes $ENV{JAVA_HOME})
if(MEMTRAFFIC_JAVAC)
  get_filename_component(javac ${MEMTRAFFIC_JAVAC} REALPATH)
  get_filename_component(javac_home ${javac}/../.. ABSOLUTE)
  list(APPEND jdk_homes ${javac_home})
endif()
find_path(JVMTI_INCLUDE_DIR jvmti.h PATHS ${jdk_homes} PATH_SUFFIXES include NO_DEFAULT_PATH NO_CMAKE_FIND_ROOT_PATH
  DOC "The include folder of a JDK, 11 or later")

set(samples_allocations "")
if(EXISTS ${JVMTI_INCLUDE_DIR}/jvmti.h)
  file(STRINGS ${JVMTI_INCLUDE_DIR}/jvmti.h samples_allocations REGEX SetHeapSamplingInterval)
endif()
if(NOT samples_allocations)
  message(STATUS "The Java agent is not built: no jvmti.h of JDK 11 or later was found (JVMTI_INCLUDE_DIR).")
  return()
endif()

add_library(memtraffic_jvmti_headers INTERFACE)
target_include_directories(memtraffic_jvmti_headers SYSTEM INTERFACE
  ${JVMTI_INCLUDE_DIR} ${JVMTI_INCLUDE_DIR}/linux ${JVMTI_INCLUDE_DIR}/darwin)

file(GLOB java_agent_files CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/src/agents/jvmti/*.c)
memtraffic_add_agent(memtraffic-jvmti ${java_agent_files} src/os/base.c src/os/error.c src/os/text.c)
target_link_libraries(memtraffic-jvmti PRIVATE memtraffic_jvmti_headers)
if(NOT MEMTRAFFIC_BIONIC)
  target_sources(memtraffic-jvmti PRIVATE src/os/file.c)
  target_link_libraries(memtraffic-jvmti PRIVATE m)
endif()
target_link_options(memtraffic-jvmti PRIVATE LINKER:--gc-sections LINKER:--no-undefined)
