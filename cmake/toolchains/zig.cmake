# Cross-compiles for a phone with zig's clang and musl, from the `ziglang` Python package.
# Static glibc would die under Android's app filter; static musl does not.
#
#   MEMTRAFFIC_ABI         arm64 or armv7
#   MEMTRAFFIC_ZIG_PYTHON  an interpreter that has ziglang
#   MEMTRAFFIC_BIONIC      for libraries against Android's libc instead; see ../Bionic.cmake

list(APPEND CMAKE_TRY_COMPILE_PLATFORM_VARIABLES MEMTRAFFIC_ABI MEMTRAFFIC_ZIG MEMTRAFFIC_BIONIC)

if(MEMTRAFFIC_ZIG_PYTHON)
  execute_process(
    COMMAND "${MEMTRAFFIC_ZIG_PYTHON}" -c
            "import pathlib, ziglang; print(pathlib.Path(ziglang.__file__).parent.as_posix())"
    OUTPUT_VARIABLE zig_folder OUTPUT_STRIP_TRAILING_WHITESPACE ERROR_QUIET)
  find_program(MEMTRAFFIC_ZIG zig PATHS "${zig_folder}" NO_DEFAULT_PATH)
endif()
if(NOT MEMTRAFFIC_ZIG)
  message(FATAL_ERROR "The Python '${MEMTRAFFIC_ZIG_PYTHON}' has no ziglang package, which cross builds need")
endif()

set(CMAKE_SYSTEM_NAME Linux)
if(MEMTRAFFIC_ABI STREQUAL "arm64")
  set(CMAKE_SYSTEM_PROCESSOR aarch64)
  set(zig_arch aarch64)
  set(musl_target aarch64-linux-musl)
  set(android_target aarch64-linux-android)
  set(android_flags -mno-outline-atomics) # their helpers come with the NDK
elseif(MEMTRAFFIC_ABI STREQUAL "armv7")
  set(CMAKE_SYSTEM_PROCESSOR armv7l)
  set(zig_arch arm)
  set(musl_target arm-linux-musleabihf)
  set(android_target arm-linux-androideabi)
else()
  message(FATAL_ERROR "MEMTRAFFIC_ABI is '${MEMTRAFFIC_ABI}'; it must be arm64 or armv7")
endif()

# These are meant for the build host's compiler.
unset(ENV{CFLAGS})
unset(ENV{LDFLAGS})

set(CMAKE_C_ARCHIVE_CREATE "\"${MEMTRAFFIC_ZIG}\" ar qcs <TARGET> <OBJECTS>")
set(CMAKE_C_ARCHIVE_APPEND "\"${MEMTRAFFIC_ZIG}\" ar qs <TARGET> <OBJECTS>")
set(CMAKE_C_ARCHIVE_FINISH "")
# zig's linker driver does not know --dependency-file.
set(CMAKE_LINK_DEPENDS_USE_LINKER OFF)

if(MEMTRAFFIC_BIONIC)
  # zig compiles for Android 7 (API 24), which keeps ELF TLS out, but links only for its default level.
  set(CMAKE_C_COMPILER "${MEMTRAFFIC_ZIG}" cc -target ${android_target}.24)
  set(CMAKE_C_FLAGS_INIT "-nostdinc ${android_flags}")
  set(CMAKE_SHARED_LINKER_FLAGS_INIT "-target ${android_target} -nostdlib -s")
  set(CMAKE_MODULE_LINKER_FLAGS_INIT "${CMAKE_SHARED_LINKER_FLAGS_INIT}")
  set(CMAKE_TRY_COMPILE_TARGET_TYPE STATIC_LIBRARY)
  return()
endif()

set(CMAKE_C_COMPILER "${MEMTRAFFIC_ZIG}" cc -target ${musl_target})
# A stripped C program never unwinds its own stack, and the tables are a tenth of its size.
set(CMAKE_C_FLAGS_INIT "-fno-asynchronous-unwind-tables -fno-unwind-tables")
# zig builds a libc for each mix of these, which takes a minute. So CMake's probes get the program's own mix.
string(APPEND CMAKE_C_FLAGS_INIT " -O3 -s")
