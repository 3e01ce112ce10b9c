"""perf_event_open: who may open what, and which PMU takes it.

Follows kernel/events/core.c and drivers/perf/arm_pmu.c of Linux 6.1.
"""

import errno
import os

from . import rewrite
from .counters import counters_needed
from .hardware import CorePmu, UncorePmu
from .linux import refuse
from .perf_event import (
    FLAG_CLOEXEC,
    FORMAT_GROUP,
    TYPE_BREAKPOINT,
    TYPE_HARDWARE,
    TYPE_RAW,
    TYPE_SOFTWARE,
    TYPE_TRACEPOINT,
    Attr,
    Event,
)
from .seccomp import CONTINUE, signed

PARANOID = "/proc/sys/kernel/perf_event_paranoid"
ANDROID_16 = 36  # its policy gives the shell no "kernel" permission on perf events


def perf_event_open(device, call):
    attr = Attr(call)
    pid, cpu, group_fd = map(signed, call.args[1:4])
    _check_permission(device, attr, pid)
    _check_target(device, attr, pid, cpu)
    if attr.type in (TYPE_TRACEPOINT, TYPE_BREAKPOINT):
        return CONTINUE
    pmu, code = _find_pmu(device, attr, cpu)
    if isinstance(pmu, CorePmu) and pmu.clusters[0].host_only and not attr.exclude_guest:
        refuse(errno.EOPNOTSUPP)
    if device.options.rewrite:
        return rewrite.open_rewritten(device, call, attr, pmu, code) if pmu else CONTINUE
    if not pmu and (attr.sample_period or rewrite.wants_records(attr)):
        return rewrite.open_sampler(call, attr)
    _check_pmu_accepts(pmu, attr, pid, cpu)
    task = None if pid == -1 else _living_task(device, pid or call.tid)
    leader = _find_leader(device, call, group_fd)
    event = Event(device, attr, pmu, code, task, cpu, leader)
    if leader:
        _check_group(device, leader, event)
    if isinstance(pmu, UncorePmu):
        pmu.on_open(event)
    fd = device.descriptors.install(call, event, os.O_CLOEXEC if call.args[4] & FLAG_CLOEXEC else 0)
    device.counters.add(event, opener=call.task)
    return fd


def _check_permission(device, attr, pid):
    options = device.options
    if options.perf_errno:
        refuse(options.perf_errno)
    if options.root:
        return
    highest_level = 0 if pid == -1 else 2 if attr.exclude_kernel else 1
    if int(device.files[PARANOID]) > highest_level:
        refuse(errno.EACCES)
    if options.selinux == "app" or (options.selinux == "shell" and pid == -1):
        refuse(errno.EACCES)
    sdk = int(options.properties.get("ro.build.version.sdk") or 0)
    if options.selinux and sdk >= ANDROID_16 and not attr.exclude_kernel:
        refuse(errno.EACCES)


def _check_target(device, attr, pid, cpu):
    if cpu < -1 or cpu > max(device.cpus) or (pid == -1 and cpu == -1):
        refuse(errno.EINVAL)
    if attr.inherit and attr.read_format & FORMAT_GROUP and not device.options.inherit_group_reads:
        refuse(errno.EINVAL)
    if cpu != -1 and cpu not in device.online and (pid == -1 or not device.options.offline_task_events):
        refuse(errno.ENODEV)


def _find_pmu(device, attr, cpu):
    if attr.type == TYPE_SOFTWARE:
        return None, attr.config
    for pmu in device.pmus:
        if isinstance(pmu, UncorePmu):
            if attr.type == pmu.type:
                return pmu, attr.config
        elif _is_offered_to(pmu, attr) and (cpu == -1 or cpu in pmu.cpus):
            core = pmu.clusters[0]
            if attr.type != TYPE_HARDWARE:
                return pmu, attr.config & core.event_mask
            if attr.config & 0xFFFFFFFF in core.generic:
                return pmu, core.generic[attr.config & 0xFFFFFFFF]
    refuse(errno.ENOENT)


def _is_offered_to(pmu, attr):
    """Arm's PMUs are each offered the generic types. A hybrid x86's second one has to be named."""
    if attr.type == TYPE_HARDWARE and attr.config >> 32:
        return attr.config >> 32 == pmu.type
    return attr.type == pmu.type or (attr.type in (TYPE_RAW, TYPE_HARDWARE) and pmu.name != "cpu_atom")


def _check_pmu_accepts(pmu, attr, pid, cpu):
    if isinstance(pmu, UncorePmu):
        if pid != -1 or attr.sample_period or attr.excludes_anything:
            refuse(errno.EINVAL)
        if pmu.strict and not pmu.rows_for(attr):
            refuse(errno.ENOENT)
    elif pmu and (attr.sample_period or (attr.exclude_idle and pmu.clusters[0].midr)):
        refuse(errno.EOPNOTSUPP)


def _living_task(device, tid):
    if not os.path.exists(f"/proc/{tid}"):
        refuse(errno.ESRCH)
    return device.tasks.find(tid)


def _find_leader(device, call, group_fd):
    if group_fd == -1:
        return None
    leader = device.descriptors.find(call, group_fd)
    if not isinstance(leader, Event):
        refuse(errno.EBADF)
    return leader


def _check_group(device, leader, event):
    def scope(member):
        return member.task, member.cpu, member.attr.inherit

    group = [*leader.group, event]
    pmus = {member.pmu for member in group} - {None}
    if leader.leader is not leader or scope(leader) != scope(event) or len(pmus) > 1:
        refuse(errno.EINVAL)
    if event.attr.pinned or event.attr.exclusive:
        refuse(errno.EINVAL)
    for pmu in pmus:
        # Against an empty PMU, so a group can open and then never run.
        unit = pmu.clusters[0] if isinstance(pmu, CorePmu) else pmu
        if counters_needed(group, unit) > unit.counters:
            refuse(errno.EINVAL)
