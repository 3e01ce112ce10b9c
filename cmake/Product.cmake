# The library and the program.
find_package(Threads REQUIRED)

file(GLOB library_files CONFIGURE_DEPENDS src/os/*.c src/cpu/*.c src/link/*.c src/core/*.c src/core/regions/*.c src/sources/*.c)
add_library(memtraffic_objects OBJECT ${library_files})
target_include_directories(memtraffic_objects PUBLIC include src)
set_target_properties(memtraffic_objects PROPERTIES POSITION_INDEPENDENT_CODE ON)

# A source that is switched off is left out of the registry, and so out of the link of the program.
function(memtraffic_add_source folder enabled)
  file(GLOB files CONFIGURE_DEPENDS src/sources/${folder}/*.c)
  target_sources(memtraffic_objects PRIVATE ${files})
  if(enabled)
    string(TOUPPER ${folder} name)
    set_property(SOURCE src/sources/registry.c APPEND PROPERTY COMPILE_DEFINITIONS MTP_WITH_${name})
  endif()
endfunction()
memtraffic_add_source(cpu ${BUILD_CPU_BACKEND})
memtraffic_add_source(mali ${BUILD_MALI_BACKEND})
memtraffic_add_source(adreno ${BUILD_ADRENO_BACKEND})
memtraffic_add_source(qprof ${BUILD_NPU_BACKEND})
memtraffic_add_source(dram ON)
memtraffic_add_source(rknpu ON)
memtraffic_add_source(bwmon ON)
memtraffic_add_source(model ON)

function(memtraffic_add_library target kind)
  add_library(${target} ${kind} $<TARGET_OBJECTS:memtraffic_objects>)
  set_target_properties(${target} PROPERTIES OUTPUT_NAME memtraffic)
  target_include_directories(${target} INTERFACE $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
  target_link_libraries(${target} PUBLIC Threads::Threads)
endfunction()
memtraffic_add_library(memtraffic_static STATIC)
add_library(memtraffic::static ALIAS memtraffic_static)

# Everything of the program but main, so that unit tests can link it too.
file(GLOB_RECURSE program_files CONFIGURE_DEPENDS src/cli/*.c src/hooks/*.c src/output/*.c src/result/*.c src/sampling/*.c)
list(FILTER program_files EXCLUDE REGEX "/src/cli/main[.]c$")
add_library(memtraffic_cli OBJECT ${program_files})
target_include_directories(memtraffic_cli PUBLIC src)
target_link_libraries(memtraffic_cli PUBLIC memtraffic_static)

add_executable(memtraffic_program src/cli/main.c)
set_target_properties(memtraffic_program PROPERTIES OUTPUT_NAME memtraffic)
target_link_libraries(memtraffic_program PRIVATE memtraffic_cli)
target_link_options(memtraffic_program PRIVATE LINKER:--gc-sections)

# The program's time goes on system calls, and most of its memory is its own code. Only the streams of known bytes, and
# the markers in a user's program, must be fast. zig turns a plain -Oz into -Os, so the flag goes straight to its clang.
if(NOT CMAKE_BUILD_TYPE STREQUAL Debug AND NOT MEMTRAFFIC_SANITIZE)
  set(for_size -Os "$<$<C_COMPILER_ID:Clang>:-Xclang;-Oz>")
  file(GLOB_RECURSE small_files src/cpu/*.c src/sources/*.c)
  list(FILTER small_files EXCLUDE REGEX "/src/sources/cpu/")
  if(MEMTRAFFIC_STATIC_PROGRAM)
    get_target_property(small_files memtraffic_objects SOURCES)
  endif()
  set_property(SOURCE ${small_files} ${program_files} APPEND PROPERTY COMPILE_OPTIONS ${for_size})
  set_property(SOURCE src/cpu/ceiling.c src/cpu/trial.c src/cli/calibrate_run.c APPEND PROPERTY COMPILE_OPTIONS
    -O3 "$<$<C_COMPILER_ID:Clang>:-Xclang;-O3>")
endif()

if(MEMTRAFFIC_STATIC_PROGRAM)
  target_link_options(memtraffic_program PRIVATE -static -s)
  if(MEMTRAFFIC_ABI STREQUAL arm64)
    # An address then takes one instruction. The link fails if this code's own data ever lies over 1 MiB away.
    target_compile_options(memtraffic_cli PRIVATE -mcmodel=tiny)
  endif()
else()
  memtraffic_add_library(memtraffic_shared SHARED)
  add_library(memtraffic::memtraffic ALIAS memtraffic_shared)
  set(version_script ${PROJECT_SOURCE_DIR}/src/libmemtraffic.map)
  set_target_properties(memtraffic_shared PROPERTIES SOVERSION 0 LINK_DEPENDS ${version_script})
  # nodelete: open regions and the link to memtraffic outlive a dlclose.
  target_link_options(memtraffic_shared PRIVATE
    LINKER:--version-script=${version_script} LINKER:--gc-sections LINKER:-z,nodelete)
endif()
