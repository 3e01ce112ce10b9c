# The libraries that are loaded into Android processes, built with zig and src/bionic in place of an NDK.
# toolchains/zig.cmake has the compiler's side.

set(bionic ${PROJECT_SOURCE_DIR}/src/bionic)
set(standard_headers ${PROJECT_BINARY_DIR}/include)
get_filename_component(zig_folder "${MEMTRAFFIC_ZIG}" DIRECTORY)
set(kernel_headers ${zig_folder}/lib/libc/include/${zig_arch}-linux-any ${zig_folder}/lib/libc/include/any-linux-any)

function(memtraffic_write_header name text)
  file(GENERATE OUTPUT ${standard_headers}/${name}.h CONTENT "#include <bionic.h>\n${text}")
endfunction()
foreach(name ctype dlfcn errno fcntl link malloc math poll pthread stdio stdlib string strings time unistd
             sys/auxv sys/ioctl sys/mman sys/prctl sys/socket sys/types sys/un)
  memtraffic_write_header(${name} "")
endforeach()

list(GET kernel_headers 0 own_kernel_headers)
file(GLOB call_lists ${own_kernel_headers}/asm/unistd*.h)
set(calls "")
foreach(list IN LISTS call_lists)
  file(STRINGS ${list} lines REGEX "^#define __NR_[a-z]")
  foreach(line IN LISTS lines)
    string(REGEX REPLACE "^#define __NR_([a-z0-9_]+).*" "#ifdef __NR_\\1\n#define SYS_\\1 __NR_\\1\n#endif\n" call "${line}")
    string(APPEND calls "${call}")
  endforeach()
endforeach()
memtraffic_write_header(sys/syscall "${calls}")

include_directories(SYSTEM ${bionic} ${standard_headers} ${zig_folder}/lib/include ${kernel_headers})

# Without a DT_NEEDED on libc.so, a preloaded library would start before libc does.
add_library(memtraffic_bionic INTERFACE)
foreach(name c dl m)
  add_library(stub_${name} SHARED ${bionic}/stubs.c)
  target_compile_definitions(stub_${name} PRIVATE STUB_${name})
  target_compile_options(stub_${name} PRIVATE -fno-builtin)
  set_target_properties(stub_${name} PROPERTIES OUTPUT_NAME ${name} LIBRARY_OUTPUT_DIRECTORY stubs)
  target_link_libraries(memtraffic_bionic INTERFACE stub_${name})
endforeach()
target_link_options(memtraffic_bionic INTERFACE
  LINKER:-z,defs LINKER:-z,relro LINKER:-z,max-page-size=16384 -Wl,--build-id=sha1
  LINKER:--eh-frame-hdr LINKER:--gc-sections)
set(CMAKE_SKIP_RPATH ON)
