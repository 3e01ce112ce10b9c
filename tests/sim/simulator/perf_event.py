"""One open perf event: its attributes, its totals, and read and ioctl on it (perf_event_open(2))."""

import errno
import select
import struct

from .descriptors import Handle
from .hardware import UncorePmu
from .linux import refuse

TYPE_HARDWARE, TYPE_SOFTWARE, TYPE_TRACEPOINT, TYPE_HW_CACHE, TYPE_RAW, TYPE_BREAKPOINT = range(6)
CPU_CLOCK, TASK_CLOCK, PAGE_FAULTS, DUMMY = 0, 1, 2, 9
TIME_ENABLED, TIME_RUNNING, FORMAT_ID, FORMAT_GROUP, FORMAT_LOST = 1, 2, 4, 8, 16
ENABLE, DISABLE, RESET, GET_ID, WHOLE_GROUP = 0x2400, 0x2401, 0x2403, 0x80082407, 1
FLAG_CLOEXEC = 8
FLAG_BITS = {
    "disabled": 0,
    "inherit": 1,
    "pinned": 2,
    "exclusive": 3,
    "exclude_user": 4,
    "exclude_kernel": 5,
    "exclude_hv": 6,
    "exclude_idle": 7,
    "enable_on_exec": 12,
    "exclude_host": 19,
    "exclude_guest": 20,
}


class Attr:
    """struct perf_event_attr."""

    def __init__(self, call):
        (size,) = call.unpack("4xI", call.args[0])
        if size and not 64 <= size <= 4096:
            refuse(errno.E2BIG)
        self.raw = call.read(call.args[0], size or 64).ljust(72, b"\0")
        fields = struct.unpack_from("I4xQQ8xQQ8xQQ", self.raw)
        self.type, self.config, self.sample_period, self.read_format, flags = fields[:5]
        self.config1, self.config2 = fields[5:]
        for name, bit in FLAG_BITS.items():
            setattr(self, name, bool(flags >> bit & 1))

    @property
    def excludes_anything(self):
        return any(getattr(self, name) for name in FLAG_BITS if name.startswith("exclude_"))


class Event(Handle):
    def __init__(self, device, attr, pmu, code, task, cpu, leader):
        super().__init__(device)
        self.attr = attr
        self.pmu = pmu  # None for a software event
        self.code = code
        self.task = task  # None for a CPU-wide event
        self.cpu = cpu
        self.leader = leader or self
        self.group = [self]  # complete only in the leader
        self.id = 0
        self.enabled = not attr.disabled  # each task that carries the event has its own state
        self.evicted = False  # pinned, and found no counter
        self.count = self.enabled_ns = self.running_ns = 0.0

    def is_on(self, task):
        return task.events.get(self, False) if self.task else self.enabled

    def read(self, call, size):
        if not (isinstance(self.pmu, UncorePmu) and self.pmu.on_read(self)):
            self.device.counters.before_read(call.task, self)
        if self.evicted:
            return b""
        wanted = self.attr.read_format
        if wanted & FORMAT_GROUP and self.attr.inherit and self.device.counters.group_read_collides():
            refuse(errno.ECHILD)
        source = self.leader if wanted & FORMAT_GROUP else self
        times = [(TIME_ENABLED, source.enabled_ns), (TIME_RUNNING, source.running_ns)]
        times = [value for bit, value in times if wanted & bit]
        if wanted & FORMAT_GROUP:
            words = [len(source.group), *times]
            for member in source.group:
                words += [member.count, *member._trailer(wanted)]
        else:
            words = [self.count, *times, *self._trailer(wanted)]
        if size < 8 * len(words):
            refuse(errno.ENOSPC)
        # The small addition keeps a sum of exact fractions from rounding down.
        return struct.pack(f"{len(words)}Q", *(int(word + 1e-3) % (1 << 64) for word in words))

    def poll(self):
        """An event with no ring buffer has hung up (perf_poll in kernel/events/core.c)."""
        return select.POLLHUP

    def _trailer(self, wanted):
        return [value for bit, value in ((FORMAT_ID, self.id), (FORMAT_LOST, 0)) if wanted & bit]

    def ioctl(self, call, request, argument):
        if request == GET_ID:
            return call.pack("Q", argument, self.id)
        if request not in (ENABLE, DISABLE, RESET):
            refuse(errno.ENOTTY)
        counters = self.device.counters
        counters.before_read(call.task, self)
        for event in self.leader.group if argument & WHOLE_GROUP else [self]:
            if request == RESET:
                event.count = 0.0
            else:
                counters.switch(event, request == ENABLE)
        return 0

    def close(self):
        if isinstance(self.pmu, UncorePmu):
            self.pmu.on_close(self)
        self.device.counters.remove(self)
