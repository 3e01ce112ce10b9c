"""Simulated open files, and the system calls on them.

Each is backed by a real empty file. Its inode identifies it under any number in any process, mmap works
on it, and inotify tells when its last reference has gone.
"""

import errno
import itertools
import mmap
import os
import select
import struct
import time
from pathlib import Path

from .linux import checked, copy_descriptor, libc, refuse
from .seccomp import BLOCK, CONTINUE, signed

IN_CLOSE_WRITE = 8


class Handle:
    """An open file of a simulated driver. Override what it supports; fail with `refuse(errno)`."""

    initial_bytes = b""  # what the backing file holds, for a read that returns CONTINUE

    def __init__(self, device, shared_bytes=0):
        self.device = device
        self.backing = device.descriptors.new_backing()
        self.memory = None  # what the program sees through mmap
        if shared_bytes:
            with open(self.backing, "w+b") as file:
                file.truncate(shared_bytes)
                self.memory = mmap.mmap(file.fileno(), shared_bytes)

    def ioctl(self, call, request, argument):
        """Return a number (None is 0), a new Handle, or BLOCK."""
        refuse(errno.ENOTTY)

    def read(self, call, size):
        """Return bytes, or BLOCK (which is EAGAIN on a non-blocking descriptor)."""
        refuse(errno.EINVAL)

    def write(self, call, data):
        refuse(errno.EINVAL)

    def mmap(self, call, size, offset):
        if self.memory is None:
            refuse(errno.ENODEV)

    def poll(self):
        """The select.POLL* bits that are set now."""
        return 0

    def close(self):
        """The last descriptor and mapping, in any process, have gone."""


def _status_flags(tid, fd):
    with open(f"/proc/{tid}/fdinfo/{fd}") as info:
        return next(int(line.split()[1], 8) for line in info if line.startswith("flags:"))


def _buffers(call):
    _, address, count = call.args[:3]
    if call.name in ("readv", "writev"):
        return list(struct.iter_unpack("QQ", call.read(address, 16 * count)))
    return [(address, count)]


def _poll_timeout(call):
    if call.name == "poll":
        milliseconds = signed(call.args[2])
        return milliseconds / 1e3 if milliseconds >= 0 else float("inf")
    if not call.args[2]:
        return float("inf")
    seconds, nanoseconds = call.unpack("qq", call.args[2])
    return seconds + nanoseconds / 1e9


def _poll_real(call, fd, wanted):
    if fd < 0:
        return 0
    try:
        copy = copy_descriptor(call.task.pid, fd)
    except OSError:
        return select.POLLNVAL
    poller = select.poll()
    poller.register(copy, wanted)
    ready = sum(events for _, events in poller.poll(0))
    os.close(copy)
    return ready


class Descriptors:
    def __init__(self, folder):
        self._folder = folder
        self._serial = itertools.count()
        self._by_inode = {}
        self._inode_by_name = {}
        self._inotify = None
        folder.mkdir()

    @property
    def open_handles(self):
        return list(self._by_inode.values())

    def new_backing(self):
        return f"{self._folder}/{next(self._serial)}"

    def install(self, call, handle, flags=os.O_CLOEXEC):
        """Give the caller a descriptor for a new handle, and return its number."""
        fd = os.open(handle.backing, os.O_RDWR | os.O_CREAT | flags & os.O_NONBLOCK, 0o600)
        os.pwrite(fd, handle.initial_bytes, 0)
        status = os.fstat(fd)
        self._by_inode[status.st_dev, status.st_ino] = handle
        self._inode_by_name[os.path.basename(handle.backing)] = (status.st_dev, status.st_ino)
        return call.give(fd, cloexec=flags & os.O_CLOEXEC)

    def find(self, call, fd):
        if not self._by_inode:
            return None
        try:
            status = os.stat(f"/proc/{call.tid}/fd/{signed(fd)}")
        except OSError:
            return None
        return self._by_inode.get((status.st_dev, status.st_ino))

    def watch(self):
        self._inotify = checked(libc.inotify_init1(os.O_NONBLOCK | os.O_CLOEXEC))
        checked(libc.inotify_add_watch(self._inotify, bytes(self._folder), IN_CLOSE_WRITE))
        return self._inotify

    def stop_watching(self):
        os.close(self._inotify)
        self._inotify = None
        for name in list(self._inode_by_name):
            self._release(name)

    def notice_closes(self):
        while self._inotify is not None:
            try:
                events = os.read(self._inotify, 1 << 16)
            except BlockingIOError:
                return
            offset = 0
            while offset < len(events):
                (size,) = struct.unpack_from("12xI", events, offset)
                offset += 16 + size
                self._release(events[offset - size : offset].rstrip(b"\0").decode())

    def _release(self, name):
        if name in self._inode_by_name:
            handle = self._by_inode.pop(self._inode_by_name.pop(name))
            Path(handle.backing).unlink(missing_ok=True)
            handle.close()

    def handlers(self):
        return {
            **dict.fromkeys(("read", "readv", "pread64"), self._read),
            **dict.fromkeys(("write", "writev", "pwrite64"), self._write),
            **dict.fromkeys(("poll", "ppoll"), self._poll),
        }

    def ioctl(self, call):
        handle = self.find(call, call.args[0])
        if handle is None:
            return CONTINUE
        outcome = handle.ioctl(call, call.args[1] & 0xFFFFFFFF, call.args[2])
        return self.install(call, outcome) if isinstance(outcome, Handle) else outcome

    def mmap(self, call):
        handle = self.find(call, call.args[4])
        if handle is not None:
            handle.mmap(call, call.args[1], call.args[5])
        return CONTINUE

    def _read(self, call):
        handle = self.find(call, call.args[0])
        if handle is None:
            return CONTINUE
        buffers = _buffers(call)
        data = handle.read(call, sum(size for _, size in buffers))
        if data is BLOCK and _status_flags(call.tid, signed(call.args[0])) & os.O_NONBLOCK:
            refuse(errno.EAGAIN)
        if data is BLOCK or data is CONTINUE:
            return data
        done = 0
        for address, size in buffers:
            part = data[done : done + size]
            call.write(address, part)
            done += len(part)
        return done

    def _write(self, call):
        handle = self.find(call, call.args[0])
        if handle is None:
            return CONTINUE
        data = b"".join(call.read(address, size) for address, size in _buffers(call))
        handle.write(call, data)
        return len(data)

    def _poll(self, call):
        address, count = call.args[0], call.args[1] & 0xFFFFFFFF
        entries = list(struct.iter_unpack("iH2x", call.read(address, 8 * count)))
        handles = [self.find(call, fd) for fd, _ in entries]
        if not any(handles):
            return CONTINUE
        always = select.POLLERR | select.POLLHUP
        ready = [
            handle.poll() & (wanted | always) if handle else _poll_real(call, fd, wanted)
            for handle, (fd, wanted) in zip(handles, entries, strict=True)
        ]
        if not any(ready) and time.monotonic() - call.began < _poll_timeout(call):
            return BLOCK
        for index, events in enumerate(ready):
            call.pack("H", address + 8 * index + 6, events)
        return sum(map(bool, ready))
