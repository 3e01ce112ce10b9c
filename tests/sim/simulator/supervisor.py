"""The thread that serves a device's trapped system calls for as long as any program runs on it."""

import contextlib
import errno
import fcntl
import os
import select
import threading
import time

from .linux import task_status
from .seccomp import BLOCK, CONTINUE, SET_FLAGS, SYNC_WAKE_UP, Call

RETRY_SECONDS = 0.002


def _has_signal_to_take(tid):
    status = task_status(tid)
    return (int(status["SigPnd"], 16) | int(status["ShdPnd"], 16)) & ~int(status["SigBlk"], 16)


class Supervisor:
    def __init__(self, device, handlers):
        self.device = device
        self.handlers = handlers
        self.failure = None
        self._runs = {}
        self._blocked = []
        self._epoll = None
        self._idle = threading.Condition(device.lock)

    def adopt(self, listener, run):
        """Serve one more process tree. The caller holds the device's lock."""
        with contextlib.suppress(OSError):  # only quicker, and only from Linux 6.6
            fcntl.ioctl(listener, SET_FLAGS, SYNC_WAKE_UP)
        if not self._runs:
            self._epoll = select.epoll()
            self._epoll.register(self.device.descriptors.watch(), select.EPOLLIN)
            threading.Thread(target=self._serve, name="simulator", daemon=True).start()
        self._runs[listener] = run
        self._epoll.register(listener, select.EPOLLIN)

    def wait_until_idle(self, timeout):
        """Whether every process on the device, orphans included, ended in time."""
        with self._idle:
            return self._idle.wait_for(lambda: not self._runs, timeout)

    def _serve(self):
        while True:
            ready = dict(self._epoll.poll(RETRY_SECONDS if self._blocked else -1))
            with self.device.lock:
                try:
                    self._serve_ready(ready)
                except Exception as failure:
                    self._abandon(failure)
                if not self._runs:
                    self._epoll.close()
                    self.device.tasks.forget_all()
                    self.device.descriptors.stop_watching()
                    self._idle.notify_all()
                    return

    def _serve_ready(self, ready):
        # Closes come first: a program that closed a counter expects it to be free on its next call.
        if ready.keys() - self._runs.keys():
            self.device.descriptors.notice_closes()
        for listener in ready.keys() & self._runs.keys():
            if ready[listener] & select.EPOLLIN:
                self._serve_next(listener)
            elif ready[listener] & select.EPOLLHUP:
                self._drop(listener)
        waiting, self._blocked = self._blocked, []
        for call in waiting:
            self._answer(call, self._retry)

    def _serve_next(self, listener):
        began = time.perf_counter_ns()
        run = self._runs[listener]
        try:
            call = Call(listener)
        except FileNotFoundError:  # the caller was interrupted first
            return
        self._answer(call, lambda call: self._first_try(call, run))
        run.trapped_calls += 1
        run.supervisor_ns += time.perf_counter_ns() - began

    def _first_try(self, call, run):
        call.task = self.device.tasks.caller(call.tid)
        if run.tracer:
            run.tracer.see(call)
        return self._handle(call)

    def _handle(self, call):
        handler = self.handlers.get(call.name)
        return handler(call) if handler else CONTINUE

    def _retry(self, call):
        call.check_waiting()
        outcome = self._handle(call)
        if outcome is BLOCK and _has_signal_to_take(call.tid):
            raise OSError(errno.EINTR, "interrupted")
        return outcome

    def _answer(self, call, handler):
        value, error = 0, 0
        try:
            value = handler(call)
        except OSError as refusal:
            error = refusal.errno
        if value is BLOCK:
            self._blocked.append(call)
            return
        with contextlib.suppress(FileNotFoundError):  # the caller was killed meanwhile
            call.answer(value or 0, error)

    def _drop(self, listener):
        self._blocked = [call for call in self._blocked if call.listener != listener]
        self._epoll.unregister(listener)
        os.close(listener)
        del self._runs[listener]

    def _abandon(self, failure):
        """A fault in the simulator or a driver ends every run, and Run.wait() raises it."""
        self.failure = failure
        for listener, run in list(self._runs.items()):
            run.kill()
            self._drop(listener)
