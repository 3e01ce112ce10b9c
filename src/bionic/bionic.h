/* As much of bionic's interface as the libraries that we load into Android processes use, so that they build
 * with no NDK. Every standard header leads here (cmake/Bionic.cmake). Types and constants are those of
 * bionic's libc/include, which differ from musl's and glibc's; the kernel's own come with zig. */
#ifndef MTP_BIONIC_H
#define MTP_BIONIC_H

#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <asm/errno.h>
#include <asm/socket.h>
#include <asm/unistd.h>
#include <linux/auxvec.h>
#include <linux/elf.h>
#include <linux/fcntl.h>
#include <linux/mman.h>
#include <linux/poll.h>
#include <linux/prctl.h>
#include <linux/time.h>
#include <linux/uio.h>
#include <linux/un.h>

typedef __kernel_ssize_t ssize_t;
typedef __kernel_off_t off_t; /* like time_t, 32 bits wide on armv7 */
typedef __kernel_old_time_t time_t;
typedef int pid_t, clockid_t;
typedef unsigned uid_t, gid_t;
typedef struct __sFILE FILE;

typedef long pthread_t;
typedef int pthread_key_t;
#define PTHREAD_MUTEX_INITIALIZER                                                                            \
    {                                                                                                        \
        {                                                                                                    \
            0                                                                                                \
        }                                                                                                    \
    }

typedef struct {
    int32_t state[sizeof(long) == 8 ? 10 : 1];
} pthread_mutex_t;

typedef struct {
    long state[sizeof(long) == 8 ? 7 : 6];
} pthread_attr_t;

#ifdef __LP64__
typedef uint32_t socklen_t;
#define ElfW(type) Elf64_##type
#define RTLD_DEFAULT ((void *)0)
#define RTLD_NEXT ((void *)-1L)
#else
typedef int32_t socklen_t;
#define ElfW(type) Elf32_##type
#define RTLD_DEFAULT ((void *)0xffffffff)
#define RTLD_NEXT ((void *)0xfffffffe)
#endif
#define RTLD_LAZY 1
#define RTLD_NOLOAD 4

typedef struct {
    const char *dli_fname;
    void *dli_fbase;
    const char *dli_sname;
    void *dli_saddr;
} Dl_info;

/* Android 11 added fields at the end. */
struct dl_phdr_info {
    ElfW(Addr) dlpi_addr;
    const char *dlpi_name;
    const ElfW(Phdr) * dlpi_phdr;
    ElfW(Half) dlpi_phnum;
};

struct msghdr {
    void *msg_name;
    socklen_t msg_namelen;
    struct iovec *msg_iov;
    size_t msg_iovlen;
    void *msg_control;
    size_t msg_controllen;
    int msg_flags;
};

struct cmsghdr {
    size_t cmsg_len;
    int cmsg_level, cmsg_type;
};

struct ucred {
    pid_t pid;
    uid_t uid;
    gid_t gid;
};

#define CMSG_ALIGN(size) (((size) + sizeof(long) - 1) & ~(sizeof(long) - 1))
#define CMSG_LEN(size) (sizeof(struct cmsghdr) + (size))
#define CMSG_SPACE(size) CMSG_LEN(CMSG_ALIGN(size))
#define CMSG_DATA(header) ((unsigned char *)(header) + sizeof(struct cmsghdr))

#define AF_UNIX 1
#define SOCK_SEQPACKET 5
#define SOCK_CLOEXEC O_CLOEXEC
#define SOCK_NONBLOCK O_NONBLOCK
#define SCM_RIGHTS 1
#define MSG_NOSIGNAL 0x4000
#define MSG_CMSG_CLOEXEC 0x40000000
#define MAP_FAILED ((void *)-1)
#define _SC_PAGESIZE 39

#define FUNCTION(library, type, name, ...) type name(__VA_ARGS__);
#define VARIABLE(library, type, name) extern type name;
#pragma GCC visibility push(default)
#include "symbols.def"
#pragma GCC visibility pop
#undef FUNCTION
#undef VARIABLE

#define errno (*__errno())
/* The NDK links this one statically. The last argument serves only unloading, which ours never undergo. */
#define pthread_atfork(prepare, parent, child) __register_atfork(prepare, parent, child, NULL)

#endif
