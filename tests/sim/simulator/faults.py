"""Lists the system calls of a program, and makes one of them fail."""

import os
import re
from collections import Counter
from dataclasses import dataclass
from errno import errorcode
from pathlib import Path

from .linux import refuse
from .seccomp import signed

CANNOT_FAIL = re.compile(
    r"exit.*|get(p|pp|t|u|eu|g|eg)id|rt_sig.*|restart_syscall|sched_yield|umask|futex|brk"
    r"|clock_gettime|set_robust_list|set_tid_address|rseq|arch_prctl|munmap|madvise|sigaltstack|close|alarm"
)
PATH_ARGUMENT = dict.fromkeys(("open", "stat", "lstat", "access", "readlink", "execve", "mkdir"), 0)
PATH_ARGUMENT |= dict.fromkeys(("openat", "newfstatat", "statx", "faccessat", "faccessat2", "readlinkat"), 1)
TAKES_DESCRIPTOR = re.compile(r"p?(read|write)(v|64)?|ioctl|getdents64|fstat|fcntl|flock|lseek|f(data)?sync")

# The other requests fail only if the thread has been killed.
PTRACE_REQUESTS = {1: "PEEK", 4: "POKE", 0x4204: "GETREGSET", 0x4205: "SETREGSET", 0x4206: "SEIZE"}
IN_TRACER = "tracer: "


@dataclass(frozen=True)
class Fault:
    """Fail the `nth` call (from 1) of this `name` on this `subject` with `errno`.

    Counting by name and subject keeps a call's identity when threads interleave differently.
    """

    name: str
    nth: int = 1
    errno: int = 0
    subject: str = ""

    def __str__(self):
        return f"{self.name}({self.subject}) #{self.nth} {errorcode.get(self.errno, '')}"


class Tracer:
    """Sees the calls of the program that was started, its threads, and its children until they exec."""

    def __init__(self, device, fault):
        self.calls = []
        self.injected = False
        self._device = device
        self._fault = fault
        self._seen = Counter()
        self._loader = None

    def see(self, call):
        if self._fault and call.name != self._fault.name:
            return
        if call.task.execs != 1 or CANNOT_FAIL.fullmatch(call.name) or self._is_from_loader(call):
            return
        if call.name == "ptrace" and call.args[0] not in PTRACE_REQUESTS:
            return
        is_tracer = Path(f"/proc/{call.tid}/comm").read_text() == "mtp-tracer\n"
        subject = IN_TRACER * is_tracer + self._subject(call)
        self._seen[call.name, subject] += 1
        nth = self._seen[call.name, subject]
        self.calls.append(Fault(call.name, nth, subject=subject))
        fault = self._fault
        if fault and (fault.name, fault.nth, fault.subject) == (call.name, nth, subject):
            self.injected = True
            refuse(fault.errno)

    def _is_from_loader(self, call):
        if self._loader is None:
            maps = Path(f"/proc/{call.tid}/maps").read_text()
            spans = re.findall(r"^(\w+)-(\w+) r-xp .*/ld-[^/]*$", maps, re.M)
            self._loader = [range(int(start, 16), int(end, 16)) for start, end in spans]
        return any(call.code_address in span for span in self._loader)

    def _subject(self, call):
        """The path or kind of file that a call is about, without what changes from run to run."""
        subject = ""
        if call.name in PATH_ARGUMENT:
            subject = call.string(call.args[PATH_ARGUMENT[call.name]])
        elif call.name == "ptrace":
            subject = PTRACE_REQUESTS[call.args[0]]
        elif TAKES_DESCRIPTOR.fullmatch(call.name):
            handle = self._device.descriptors.find(call, call.args[0])
            link = f"/proc/{call.tid}/fd/{signed(call.args[0])}"
            if handle:
                subject = getattr(handle, "path", type(handle).__name__)
            elif os.path.lexists(link):
                subject = os.readlink(link)
            if call.name == "ioctl":
                subject += f" {call.args[1] & 0xFFFFFFFF:#x}"
        subject = subject.removeprefix(str(self._device.files.root)).replace(str(self._device.folder), "")
        return re.sub(r"(?<=/proc/)\d+|(?<=/task/)\d+|:\[\d+\]|(?<=stdout|stderr)-\d+", "", subject)
