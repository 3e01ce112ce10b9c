# Found by name: programs/NAME.c becomes tests/NAME, and unit/test_NAME.c becomes tests/unit/test_NAME.
enable_language(CXX)
find_library(CMOCKA_LIBRARY cmocka)
if(NOT CMOCKA_LIBRARY)
  message(FATAL_ERROR "The tests need cmocka (libcmocka-dev); 'make test' installs it.")
endif()

file(GLOB programs CONFIGURE_DEPENDS programs/*.c programs/*.cpp)
foreach(file ${programs})
  get_filename_component(name ${file} NAME_WE)
  add_executable(${name} ${file})
  target_include_directories(${name} PRIVATE ${PROJECT_SOURCE_DIR}/src)
  target_link_libraries(${name} PRIVATE memtraffic_static ${CMAKE_DL_LIBS})
endforeach()

# Tests count the player's page faults and signals, which a sanitizer would change.
target_compile_options(player PRIVATE -fno-sanitize=all)
target_link_options(player PRIVATE -fno-sanitize=all)

# A test compiles this one itself, and clang-tidy learns its flags here.
add_library(own_new OBJECT EXCLUDE_FROM_ALL attribution/own_new.cpp)
set_target_properties(own_new PROPERTIES CXX_STANDARD 17 COMPILE_OPTIONS -fsized-deallocation)

add_custom_target(unit_tests)
file(GLOB units CONFIGURE_DEPENDS unit/test_*.c)
foreach(file ${units})
  get_filename_component(name ${file} NAME_WE)
  add_executable(${name} EXCLUDE_FROM_ALL ${file})
  set_target_properties(${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY unit)
  target_link_libraries(${name} PRIVATE memtraffic_cli ${CMOCKA_LIBRARY} m)
  add_dependencies(unit_tests ${name})
  add_test(NAME ${name} COMMAND ${name})
endforeach()

# Found by name too: fuzz/fuzz_NAME.c. Without libFuzzer, each is built to replay its seeds and past finds.
option(MEMTRAFFIC_FUZZ "Link the fuzz targets with libFuzzer; needs clang" OFF)
file(GLOB fuzzers CONFIGURE_DEPENDS fuzz/fuzz_*.c)
foreach(file ${fuzzers})
  get_filename_component(name ${file} NAME_WE)
  string(REPLACE fuzz_ "" parser ${name})
  add_executable(${name} EXCLUDE_FROM_ALL ${file})
  set_target_properties(${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY fuzz)
  target_link_libraries(${name} PRIVATE memtraffic_cli m)
  add_dependencies(unit_tests ${name})
  if(MEMTRAFFIC_FUZZ)
    target_link_options(${name} PRIVATE -fsanitize=fuzzer)
  else()
    target_sources(${name} PRIVATE fuzz/replay.c)
    add_test(NAME ${name} COMMAND ${name} ${CMAKE_CURRENT_SOURCE_DIR}/fuzz/seeds/${parser})
  endif()
endforeach()

# Test programs and libraries that need more than the above.
file(GLOB extras CONFIGURE_DEPENDS cmake/*.cmake)
foreach(file ${extras})
  include(${file})
endforeach()
