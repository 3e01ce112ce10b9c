# The programs of bench/cost.py and bench/ceiling.py.
foreach(name marker_cost bare_recorder stopwatch two_loops)
  add_executable(${name} ${PROJECT_SOURCE_DIR}/bench/${name}.c)
  target_include_directories(${name} PRIVATE ${PROJECT_SOURCE_DIR}/src)
  target_link_libraries(${name} PRIVATE memtraffic_static)
endforeach()
add_library(as_clock MODULE ${PROJECT_SOURCE_DIR}/bench/as_clock.c)
target_link_libraries(as_clock PRIVATE ${CMAKE_DL_LIBS})
