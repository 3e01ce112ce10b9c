cmake_minimum_required(VERSION 3.13)
project(consumer C)

if(MEMTRAFFIC_SOURCE)
  add_subdirectory(${MEMTRAFFIC_SOURCE} memtraffic EXCLUDE_FROM_ALL)
else()
  find_package(memtraffic 0.1 REQUIRED)
endif()

add_executable(with_shared main.c)
target_link_libraries(with_shared PRIVATE memtraffic::memtraffic)
add_executable(with_static main.c)
target_link_libraries(with_static PRIVATE memtraffic::static)
