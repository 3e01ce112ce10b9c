"""Threads and processes: who descends from whom, and which virtual CPU each is on."""

import errno
import os
import signal
from dataclasses import dataclass, field
from pathlib import Path

from .linux import refuse, task_status
from .seccomp import CONTINUE, signed

CLONE_THREAD, SA_RESTART = 0x10000, 0x10000000


def _threads_in(folder):
    """A listing stops short if a thread ends meanwhile, so it counts only when the next one agrees."""
    before, names = None, os.listdir(folder)
    while names != before:
        before, names = names, os.listdir(folder)
    return [int(name) for name in names]


@dataclass(eq=False)
class Task:
    tid: int
    pid: int
    cpu: int
    affinity: set
    program: str = ""
    execs: int = 0
    events: dict = field(default_factory=dict)  # each perf event that follows it: whether enabled here
    read_events: set = field(default_factory=set)  # those it has read since it last ran


@dataclass
class Birth:
    """A clone that was let through. Seccomp does not show its result, so the child is looked for later."""

    parent: Task
    is_thread: bool
    child: Task

    def candidates(self):
        folder = f"/proc/{self.parent.pid}/task"
        try:
            if self.is_thread:
                return _threads_in(folder)
            return [int(name) for name in Path(f"{folder}/{self.parent.tid}/children").read_text().split()]
        except OSError:
            return []


class Tasks:
    def __init__(self, device):
        self._device = device
        self._tasks = {}
        self._births = {}
        self._ended = set()

    def __iter__(self):
        return iter([*self._tasks.values(), *(birth.child for birth in self._births.values())])

    def caller(self, tid):
        if tid in self._births:  # its clone has returned, so the child exists now or never will
            self._identify(self._births.pop(tid))
        return self.find(tid)

    def find(self, tid):
        if tid not in self._tasks:
            self._identify_all()
        if tid not in self._tasks:
            self._tasks[tid] = self._stranger(tid)
        return self._tasks[tid]

    def _stranger(self, tid):
        try:
            pid = int(task_status(tid)["Tgid"])
        except OSError:
            refuse(errno.ESRCH)
        return Task(tid, pid, min(self._device.online), set(self._device.cpus))

    def _identify_all(self):
        self._births = {tid: birth for tid, birth in self._births.items() if not self._identify(birth)}

    def _identify(self, birth):
        unknown = [tid for tid in birth.candidates() if tid not in self._tasks and tid not in self._ended]
        if unknown:
            child = birth.child
            child.tid = unknown[0]
            child.pid = birth.parent.pid if birth.is_thread else child.tid
            self._tasks[child.tid] = child
        return bool(unknown)

    def clone(self, call):
        self._identify_all()
        flags = {"clone": call.args[0]}.get(call.name, 0)
        if call.name == "clone3":
            (flags,) = call.unpack("Q", call.args[0])
        parent = call.task
        inherited = {event: enabled for event, enabled in parent.events.items() if event.attr.inherit}
        child = Task(0, 0, parent.cpu, set(parent.affinity), parent.program, parent.execs, inherited)
        self._births[call.tid] = Birth(parent, bool(flags & CLONE_THREAD), child)
        return CONTINUE

    def forget(self, task):
        self._ended.add(task.tid)
        del self._tasks[task.tid]

    def forget_all(self):
        """For when nothing runs. The host gives the same ids out again."""
        self._tasks, self._births, self._ended = {}, {}, set()

    def _target(self, call):
        return self.find(signed(call.args[0]) or call.tid)

    def set_affinity(self, call):
        mask = int.from_bytes(call.read(call.args[2], min(call.args[1], 128)), "little")
        allowed = {cpu for cpu in self._device.cpus if mask >> cpu & 1}
        if not allowed & self._device.online:
            refuse(errno.EINVAL)
        task = self._target(call)
        task.affinity = allowed
        self.place(task)

    def get_affinity(self, call):
        size = (max(self._device.cpus) // 64 + 1) * 8
        if call.args[1] < size:
            refuse(errno.EINVAL)
        mask = sum(1 << cpu for cpu in self._target(call).affinity & self._device.online)
        call.write(call.args[2], mask.to_bytes(size, "little"))
        return size

    def place(self, task):
        usable = task.affinity & self._device.online or self._device.online
        if task.cpu not in usable:
            task.cpu = min(usable)


def restart_after_sigchld(call):
    """Any trapped call can be interrupted, even fork or stat, which a shell does not expect of SIGCHLD."""
    number, action = call.args[:2]
    if number == signal.SIGCHLD and action:
        (flags,) = call.unpack("Q", action + 8)
        call.pack("Q", action + 8, flags | SA_RESTART)
    return CONTINUE
