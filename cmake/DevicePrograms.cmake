# The static programs and the libraries that the Python package pushes to phones. Each is a build of this same
# source tree with another toolchain, so it is an external project.

include(ExternalProject)
find_package(Python REQUIRED COMPONENTS Interpreter)

foreach(abi arm64 armv7)
  set(device_build "${PROJECT_BINARY_DIR}/${abi}")
  ExternalProject_Add(memtraffic_${abi}
    SOURCE_DIR "${PROJECT_SOURCE_DIR}"
    BINARY_DIR "${device_build}"
    CMAKE_ARGS
      "-DCMAKE_MAKE_PROGRAM=${CMAKE_MAKE_PROGRAM}"
      "-DCMAKE_TOOLCHAIN_FILE=${CMAKE_CURRENT_LIST_DIR}/toolchains/zig.cmake"
      "-DMEMTRAFFIC_ZIG_PYTHON=${Python_EXECUTABLE}"
      -DMEMTRAFFIC_ABI=${abi}
      -DMEMTRAFFIC_STATIC_PROGRAM=ON
      -DCMAKE_BUILD_TYPE=Release
    BUILD_ALWAYS ON
    INSTALL_COMMAND "")
  install(PROGRAMS "${device_build}/memtraffic" DESTINATION memtraffic/native/${abi})
  install(DIRECTORY "${device_build}/" DESTINATION memtraffic/native/${abi}
    FILES_MATCHING PATTERN "libmemtraffic-*.so" REGEX "/(bionic|CMakeFiles|[^/]*-prefix)$" EXCLUDE)
endforeach()
