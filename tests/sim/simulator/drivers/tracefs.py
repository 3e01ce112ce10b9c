"""Tracefs: the system's buffer, instances, and the text of trace_pipe. Other drivers add its tracepoints."""

import errno
import os
import time

from ..descriptors import Handle
from ..linux import refuse
from ..seccomp import BLOCK

LOCAL_CLOCK_LAG_NS = 7_000_000_000  # it stands still while the device is suspended


def now_ns():
    return time.clock_gettime_ns(time.CLOCK_BOOTTIME)


class Pipe(Handle):
    def __init__(self, tracefs, buffer):
        super().__init__(tracefs.device)
        self.tracefs, self.buffer = tracefs, buffer
        self.path = f"{buffer.folder}/trace_pipe"

    def read(self, call, size):
        for catch_up in self.tracefs.before_read:
            catch_up()
        size = min(size, self.tracefs.read_size)
        data, self.buffer.text = self.buffer.text[:size], self.buffer.text[size:]
        return data or BLOCK


class Buffer:
    def __init__(self, tracefs, folder, *, on, clock):
        self.tracefs, self.folder = tracefs, folder
        self.files = tracefs.device.files
        self.text = b""
        self.add("tracing_on", int(on))
        self.add("buffer_size_kb", 1410)
        self.add("free_buffer", "")
        self.add("options/disable_on_free", 0)
        self.add("set_event", on_read=lambda: "\n".join(filter(self.is_enabled, tracefs.events)))
        self.clock = clock
        self.add("trace_clock", on_read=self.show_clock, on_write=self.set_clock)
        self.add(
            "per_cpu/cpu0/stats",
            on_read=lambda: f"entries: 0\nnow ts: {self.stamp(now_ns())}\nread events: 0",
        )
        self.files.add_node(f"{folder}/trace_pipe", lambda call: Pipe(tracefs, self))
        for event in tracefs.events:
            self.add_event(event)

    def add(self, name, content="", **hooks):
        self.files.add(f"{self.folder}/{name}", content, writable=self.tracefs.writable, **hooks)

    def add_event(self, event):
        self.add(f"events/{event}/enable", 0)

    def stamp(self, time_ns):
        seconds, micros = divmod((time_ns - (self.clock != "boot") * LOCAL_CLOCK_LAG_NS) // 1000, 10**6)
        return f"{seconds:5}.{micros:06}"

    def show_clock(self):
        return " ".join(f"[{name}]" if name == self.clock else name for name in self.tracefs.clocks)

    def set_clock(self, name):
        if name not in self.tracefs.clocks:
            refuse(errno.EINVAL)
        self.clock, self.text = name, b""

    def is_enabled(self, event):
        return self.files[f"{self.folder}/events/{event}/enable"] == "1"

    def records(self, event):
        if f"{self.folder}/tracing_on" not in self.files:
            return False
        return self.files[f"{self.folder}/tracing_on"] == "1" and self.is_enabled(event)


class Tracefs:
    def __init__(self, device, root, instances, writable, clocks, read_size):
        self.device, self.root, self.writable, self.clocks = device, root, writable, clocks
        self.read_size = read_size
        self.events = []  # "system/name"
        self.before_read = []  # functions that emit what is due
        self.buffers = {root: Buffer(self, root, on=False, clock=clocks[0])}
        device.files[f"{root}/events/"] = device.files[f"{root}/instances/"] = ""
        if instances:
            device.files.on_mkdir[f"{root}/instances"] = self.make_instance

    def make_instance(self, folder):
        self.buffers[folder] = Buffer(self, folder, on=True, clock="local")

    @property
    def instances(self):
        return os.listdir(self.device.files.on_host(f"{self.root}/instances"))

    def add_event(self, event):
        self.events.append(event)
        self.buffers[self.root].add_event(event)

    def listeners(self, event):
        return [buffer for buffer in self.buffers.values() if buffer.records(event)]

    def emit(self, event, fields, time_ns=None):
        for buffer in self.listeners(event):
            head = f"{'kworker/u16:1':>16}-123     [002] ..... {buffer.stamp(time_ns or now_ns())}"
            buffer.text += f"{head}: {event.split('/')[1]}: {fields}\n".encode()

    def overflow(self, event):
        """Drop what has not been read, as a full buffer does."""
        for buffer in self.listeners(event):
            buffer.text = b"CPU:2 [LOST 17 EVENTS]\n"


def attach(
    device,
    root="/sys/kernel/tracing",
    instances=True,
    writable=True,
    clocks=("local", "global", "mono", "boot"),
    read_size=4096,
):
    """`writable` is for a user who is not root. The system's buffer is on the first of `clocks`."""
    return Tracefs(device, root, instances, writable, clocks, read_size)
