"""Real perf events, opened on the program's behalf, so that the host's kernel does the counting."""

import ctypes
import os
import struct

from .linux import copy_descriptor, syscall
from .perf_event import CPU_CLOCK, DUMMY, FLAG_CLOEXEC, PAGE_FAULTS, TASK_CLOCK, TYPE_SOFTWARE
from .seccomp import CONTINUE, signed

STAND_INS = {"cpu-clock": CPU_CLOCK, "task-clock": TASK_CLOCK, "page-faults": PAGE_FAULTS, "dummy": DUMMY}
PRECISE_IP = 3 << 15
RECORD_FLAGS = 1 << 8 | 1 << 9 | 1 << 13 | 1 << 17 | 1 << 23  # mmap, comm, task, mmap_data, mmap2


def host_cpus():
    return range(os.sysconf("SC_NPROCESSORS_ONLN"))


def wants_records(attr):
    return struct.unpack_from("Q", attr.raw, 40)[0] & RECORD_FLAGS


def open_rewritten(device, call, attr, pmu, code):
    stand_in = device.options.rewrite
    if isinstance(stand_in, dict):
        stand_in = stand_in.get(code, "dummy")
    if signed(call.args[1]) == 0:  # memtraffic's own probes, which would take a clock's counts for a bus's
        stand_in = "dummy"
    event = (TYPE_SOFTWARE, STAND_INS[stand_in]) if isinstance(stand_in, str) else stand_in
    cpu = signed(call.args[2])
    return _open_real(call, attr, event, pmu.cpus[0] if cpu == -1 and len(pmu.cpus) == 1 else cpu)


def open_sampler(call, attr):
    """Sampling on a clock is the host's. A CPU that the host lacks gets a ring that stays empty."""
    if signed(call.args[2]) in (-1, *host_cpus()):
        return CONTINUE
    return _open_real(call, attr, (TYPE_SOFTWARE, DUMMY), 0, cleared_flags=RECORD_FLAGS)


def _open_real(call, attr, event, cpu, cleared_flags=0):
    raw = ctypes.create_string_buffer(attr.raw)
    (flags,) = struct.unpack_from("Q", raw, 40)
    struct.pack_into("I", raw, 0, event[0])
    struct.pack_into("Q", raw, 8, event[1])
    struct.pack_into("Q", raw, 40, flags & ~(PRECISE_IP | cleared_flags))
    group_fd = signed(call.args[3])
    leader = copy_descriptor(call.task.pid, group_fd) if group_fd != -1 else -1
    try:
        pid = signed(call.args[1]) or call.tid
        fd = syscall("perf_event_open", raw, pid, cpu, leader, call.args[4] | FLAG_CLOEXEC)
    finally:
        if leader != -1:
            os.close(leader)
    return call.give(fd, cloexec=call.args[4] & FLAG_CLOEXEC)
