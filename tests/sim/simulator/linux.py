"""The parts of the host's kernel interface that Python's library lacks."""

import ctypes
import functools
import os
import re
import subprocess
from pathlib import Path

libc = ctypes.CDLL(None, use_errno=True)
libc.syscall.restype = ctypes.c_long


def refuse(code):
    """Make the system call that is being served fail with this errno."""
    raise OSError(code, os.strerror(code))


@functools.cache
def syscall_numbers():
    """This architecture's system calls by name, from the compiler's headers."""
    command = ["cc", "-E", "-dM", "-include", "asm/unistd.h", "-x", "c", os.devnull]
    text = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    macros = dict(re.findall(r"#define (__NR\w+) (\w+)", text))
    return {
        name.removeprefix("__NR_"): int(macros.get(value, value))
        for name, value in macros.items()
        if name.startswith("__NR_")
    }


def checked(result):
    if result < 0:
        refuse(ctypes.get_errno())
    return result


def syscall(name, *arguments):
    words = [ctypes.c_long(value) if isinstance(value, int) else value for value in arguments]
    return checked(libc.syscall(ctypes.c_long(syscall_numbers()[name]), *words))


def copy_descriptor(pid, fd):
    """Our own descriptor for a file that another process has open."""
    process = os.pidfd_open(pid)
    try:
        return syscall("pidfd_getfd", process, fd, 0)
    finally:
        os.close(process)


def task_status(tid):
    lines = Path(f"/proc/{tid}/status").read_text(errors="replace").splitlines()
    return {name: value.strip() for name, _, value in (line.partition(":") for line in lines)}


def parse_cpus(text):
    ranges = [[int(end) for end in part.split("-")] for part in text.split(",") if part]
    return [cpu for ends in ranges for cpu in range(ends[0], ends[-1] + 1)]


def format_cpus(cpus):
    cpus = set(cpus)
    starts = sorted(cpu for cpu in cpus if cpu - 1 not in cpus)
    ends = sorted(cpu for cpu in cpus if cpu + 1 not in cpus)
    return ",".join(str(a) if a == b else f"{a}-{b}" for a, b in zip(starts, ends, strict=True))
