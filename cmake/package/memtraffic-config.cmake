# Defines memtraffic::memtraffic (shared) and memtraffic::static.
include(CMakeFindDependencyMacro)
find_dependency(Threads)
include("${CMAKE_CURRENT_LIST_DIR}/memtraffic-targets.cmake")
