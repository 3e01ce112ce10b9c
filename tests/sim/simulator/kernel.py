"""Which system calls are trapped, and which part of the simulator serves each."""

import os

from .path_calls import PathCalls
from .perf_open import perf_event_open
from .seccomp import CONTINUE, signed
from .tasks import restart_after_sigchld
from .traffic import ENGINES

PLAY_REQUEST = 0x706C6179  # see tests/programs/play.h


class Kernel:
    def __init__(self, device):
        self._device = device

    def handlers(self):
        device = self._device
        handlers = PathCalls(device).handlers()
        handlers["perf_event_open"] = lambda call: perf_event_open(device, call)
        handlers["rt_sigaction"] = restart_after_sigchld
        if device.options.rewrite:
            return handlers
        return {
            **handlers,
            **device.descriptors.handlers(),
            **dict.fromkeys(("clone", "clone3", "fork", "vfork"), device.tasks.clone),
            **dict.fromkeys(("exit", "exit_group"), self._exit),
            "execve": self._exec,
            "ioctl": self._ioctl,
            "mmap": self._mmap,
            "munmap": self._munmap,
            "sched_setaffinity": self._set_affinity,
            "sched_getaffinity": device.tasks.get_affinity,
            "getcpu": self._get_cpu,
            "uname": self._uname,
        }

    def _exec(self, call):
        path = os.path.join(f"/proc/{call.tid}/cwd", call.string(call.args[0]))
        if os.access(path, os.X_OK):  # not a miss in a search of PATH
            call.task.program = os.path.realpath(path)
            call.task.execs += 1
            self._device.streaming.forget(call.task.pid)
            self._device.counters.exec(call.task)
        return CONTINUE

    def _exit(self, call):
        self._device.streaming.observe(call.task)
        self._device.tasks.forget(call.task)
        return CONTINUE

    def _ioctl(self, call):
        if signed(call.args[0]) != -1 or signed(call.args[1]) != PLAY_REQUEST:
            return self._device.descriptors.ioctl(call)
        read, write, ns, cpu, engine, kernel = call.unpack("QQQiHH", call.args[2])
        cpu = None if cpu < 0 else cpu
        self._device.play(read, write, engine=ENGINES[engine], cpu=cpu, kernel=kernel, ns=ns, tid=call.tid)
        return 0

    def _mmap(self, call):
        self._device.streaming.note_mmap(call)
        return self._device.descriptors.mmap(call)

    def _munmap(self, call):
        self._device.streaming.note_munmap(call)
        return CONTINUE

    def _set_affinity(self, call):
        self._device.streaming.observe(call.task)
        return self._device.tasks.set_affinity(call)

    @staticmethod
    def _get_cpu(call):
        for address, value in zip(call.args, (call.task.cpu, 0), strict=False):
            if address:
                call.pack("I", address, value)

    def _uname(self, call):
        host = os.uname()
        names = (host.sysname, "localhost", self._device.options.kernel, host.version, host.machine, "")
        call.pack("65s" * len(names), call.args[0], *(name.encode() for name in names))
