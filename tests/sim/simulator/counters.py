"""Which events hold a counter when, and what they count.

A task's time is virtual: it passes when the task plays. CPU-wide events see the wall clock.
Multiplexing is taken at its limit: a group counts the share of all traffic that rotation would give it.
"""

import itertools
import time

from .hardware import CorePmu, UncorePmu
from .perf_event import CPU_CLOCK, TASK_CLOCK
from .traffic import Traffic

MOMENT_NS = 1000  # what a task runs for at exec, and between two rounds of reading its own counters


def counters_needed(events, unit):
    codes = [event.code for event in events if event.pmu]
    return len(codes) - (unit.cycle_event in codes)


def _rotate(needs, free):
    """Each group's share of time, and the counters that stay free throughout."""
    turns = dict.fromkeys(needs, 0)
    order = list(needs)
    least_left = free
    for first in range(len(order)):
        left = free
        for leader in order[first:] + order[:first]:
            if needs[leader] > left:
                break
            left -= needs[leader]
            turns[leader] += 1
        least_left = min(least_left, left)
    return {leader: count / len(order) for leader, count in turns.items()}, least_left


def _schedule(groups, unit):
    """The running share of each group, in the kernel's order: pinned first, and CPU-wide before task."""
    free = unit.counters if unit.free_counters is None else unit.free_counters
    needs = {leader: counters_needed(members, unit) for leader, members in groups.items()}
    shares = {}
    for leader in sorted((g for g in groups if g.attr.pinned), key=lambda g: g.task is not None):
        leader.evicted = needs[leader] > free or unit.running_share == 0
        shares[leader] = 0 if leader.evicted else 1
        free -= needs[leader] * shares[leader]
    for per_task in (False, True):
        tier = {g: need for g, need in needs.items() if not g.attr.pinned and bool(g.task) == per_task}
        rotated, free = _rotate(tier, free)
        shares |= {leader: share * unit.running_share for leader, share in rotated.items()}
    return shares


def _pmu_of(group):
    return next((event.pmu for event in group if event.pmu), None)


def _enabled_groups(events, task):
    return {
        event: [member for member in event.group if member.is_on(task)]
        for event in events
        if event.leader is event and event.is_on(task) and not event.evicted
    }


class Counters:
    def __init__(self, device):
        self.opened = []  # every event there has been, for tests to inspect
        self._device = device
        self._cpu_wide = []
        self._clock_ns = time.monotonic_ns()
        self._group_reads = itertools.count(1)

    def add(self, event, opener):
        self._catch_up(opener)
        self.opened.append(event)
        event.id = len(self.opened)
        if event.leader is not event:
            event.leader.group.append(event)
        if event.task:
            event.task.events[event] = event.enabled
        else:
            self._cpu_wide.append(event)

    def remove(self, event):
        self.pass_wall_time()
        if event in self._cpu_wide:
            self._cpu_wide.remove(event)
        for task in self._device.tasks:
            task.events.pop(event, None)
        if event in event.leader.group:
            event.leader.group.remove(event)
        for orphan in event.group if event.leader is event else []:
            orphan.leader, orphan.group = orphan, [orphan]

    def switch(self, event, enabled):
        event.enabled = enabled
        event.evicted &= not enabled
        for task in self._device.tasks:
            if event in task.events:
                task.events[event] = enabled

    def detach_cpu(self, cpu):
        """When its CPU goes offline, a CPU-wide event freezes for good and leaves its group."""
        self.pass_wall_time()
        for event in self._cpu_wide:
            if event.cpu == cpu:
                event.leader, event.group = event, [event]
        self._cpu_wide = [event for event in self._cpu_wide if event.cpu != cpu]

    def exec(self, task):
        for event in task.events:
            task.events[event] |= event.attr.enable_on_exec
        self._run_a_moment(task)

    def group_read_collides(self):
        every = self._device.options.echild_every
        return every and next(self._group_reads) % every == 0

    def before_read(self, reader, event):
        self._catch_up(reader)
        if event.is_on(reader) and event.task:
            if event in reader.read_events or not event.enabled_ns:
                self._run_a_moment(reader)
            reader.read_events.add(event)

    def _catch_up(self, task):
        self._device.streaming.observe(task)
        self.pass_wall_time()

    def _run_a_moment(self, task):
        self.count(Traffic(cpu=task.cpu, ns=MOMENT_NS), task)

    def pass_wall_time(self):
        now = time.monotonic_ns()
        elapsed, self._clock_ns = now - self._clock_ns, now
        groups = _enabled_groups(self._cpu_wide, None)
        shares = self._uncore_shares(groups)
        for cpu in {leader.cpu for leader in groups}:
            shares |= self._core_shares(groups, cpu)
        for leader, members in groups.items():
            self._spend(members, elapsed, shares[leader])

    def count(self, traffic, task):
        groups = _enabled_groups(self._cpu_wide, None)
        for leader, share in self._uncore_shares(groups).items():
            for event in groups[leader]:
                event.count += event.pmu.count(event.attr, traffic) * share if event.pmu else 0
        if traffic.engine == "cpu":
            self._count_on_core(traffic, task, groups)

    def _count_on_core(self, traffic, task, groups):
        own = _enabled_groups(task.events, task) if task else {}
        shares = self._core_shares(groups | own, traffic.cpu)
        cluster = self._device.cluster_of(traffic.cpu)
        for leader, members in (groups | own).items():
            share = shares.get(leader, 0)
            if leader.task:
                stretch = 1 if _pmu_of(leader.group) else self._device.options.clock_stretch
                self._spend(members, traffic.ns * stretch, share)
            for event in members if share else []:
                excluded = event.attr.exclude_kernel if traffic.kernel else event.attr.exclude_user
                if event.pmu and not excluded:
                    seen = cluster.user_mode_share if event.attr.exclude_kernel else 1
                    event.count += cluster.count(event.code, traffic) * share * seen
        if task:
            task.read_events.clear()

    @staticmethod
    def _spend(members, ns, share):
        for event in members:
            event.enabled_ns += ns
            event.running_ns += ns * share
            if not event.pmu and event.code in (CPU_CLOCK, TASK_CLOCK):
                event.count += ns * share

    def _core_shares(self, groups, cpu):
        here = {leader: members for leader, members in groups.items() if leader.cpu in (cpu, -1)}
        pmus = {leader: _pmu_of(leader.group) for leader in here}
        hardware = {g: here[g] for g, pmu in pmus.items() if isinstance(pmu, CorePmu) and cpu in pmu.cpus}
        software = {leader: 1 for leader, pmu in pmus.items() if pmu is None}
        return software | _schedule(hardware, self._device.cluster_of(cpu))

    @staticmethod
    def _uncore_shares(groups):
        by_pmu = {}
        for leader, members in groups.items():
            if isinstance(pmu := _pmu_of(leader.group), UncorePmu):
                by_pmu.setdefault(pmu, {})[leader] = members
        return {g: share for pmu, own in by_pmu.items() for g, share in _schedule(own, pmu).items()}
