# The host's files in the Python package. DevicePrograms.cmake adds the phones' programs.
install(DIRECTORY include/ DESTINATION memtraffic/include)
if(NOT TARGET memtraffic_program)
  return()
endif()

# A wheel holds no links, so the library goes without a version in its name.
set_property(TARGET memtraffic_shared PROPERTY SOVERSION)

# The program looks for its agents and helpers beside itself.
get_directory_property(targets BUILDSYSTEM_TARGETS)
foreach(target IN LISTS targets)
  get_target_property(type ${target} TYPE)
  if(type MATCHES "^(EXECUTABLE|SHARED_LIBRARY|MODULE_LIBRARY)$")
    install(TARGETS ${target} DESTINATION memtraffic/native/host)
  endif()
endforeach()
