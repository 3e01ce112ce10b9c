# The helper, built against a stand-in for Qualcomm Profiler's SDK in each of its two layouts.
foreach(layout 1 2)
  add_library(qprof_stand_in_${layout} SHARED sim/qprof_sdk/stand_in.cpp)
  target_include_directories(qprof_stand_in_${layout} PUBLIC sim/qprof_sdk/include)
  target_link_libraries(qprof_stand_in_${layout} PRIVATE Threads::Threads)
  add_executable(qprof_helper_${layout} ${PROJECT_SOURCE_DIR}/src/helpers/qprof/main.cpp)
  target_link_libraries(qprof_helper_${layout} PRIVATE qprof_stand_in_${layout})
endforeach()
target_compile_definitions(qprof_stand_in_2 PUBLIC STAND_IN_SECOND_LAYOUT)
