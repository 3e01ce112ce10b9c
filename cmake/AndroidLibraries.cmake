# Beside a phone's static program go the libraries that it loads into others. They are for bionic, so they are
# a build of this same source tree with another target.
include(ExternalProject)
ExternalProject_Add(android_libraries
  SOURCE_DIR "${PROJECT_SOURCE_DIR}"
  BINARY_DIR "${PROJECT_BINARY_DIR}/bionic"
  CMAKE_ARGS
    --no-warn-unused-cli
    "-DCMAKE_MAKE_PROGRAM=${CMAKE_MAKE_PROGRAM}"
    "-DCMAKE_TOOLCHAIN_FILE=${CMAKE_CURRENT_LIST_DIR}/toolchains/zig.cmake"
    "-DMEMTRAFFIC_ZIG=${MEMTRAFFIC_ZIG}"
    "-DCMAKE_LIBRARY_OUTPUT_DIRECTORY=${PROJECT_BINARY_DIR}"
    -DMEMTRAFFIC_ABI=${MEMTRAFFIC_ABI}
    -DMEMTRAFFIC_BIONIC=ON
    -DCMAKE_BUILD_TYPE=Release
  BUILD_ALWAYS ON
  INSTALL_COMMAND "")
