"""Seccomp user notification: the filter, and one trapped system call."""

import ctypes
import errno
import fcntl
import functools
import mmap
import os
import platform
import struct
import time

from .linux import refuse, syscall, syscall_numbers

CONTINUE = object()  # a handler's answer: let the real kernel serve the call
BLOCK = object()  # a handler's answer: the caller sleeps, and the handler is asked again shortly

LARGE_MAPPING = 1 << 20
HANDOVER_MARK = 0x73696D21  # see tests/programs/launcher.c
AUDIT_ARCH = {"x86_64": 0xC000003E, "aarch64": 0xC00000B7}

RECEIVE, SEND, ID_VALID, ADD_FD = 0xC0502100, 0xC0182101, 0x40082102, 0x40182103
SET_FLAGS, SYNC_WAKE_UP = 0x40082104, 1
NOTIFICATION = struct.Struct("QIIiIQ6Q")

LOAD, IF_EQUAL, IF_AT_LEAST, IF_ANY_BIT, RETURN = 0x20, 0x15, 0x35, 0x45, 0x06
ALLOW, NOTIFY = (RETURN, 0, 0, 0x7FFF0000), (RETURN, 0, 0, 0x7FC00000)


def _load_argument(index):
    return (LOAD, 0, 0, 16 + 8 * index)


def build_filter(names, also=None, everything=False):
    """A BPF program that traps the named calls and every call of the name `also`, or all calls."""
    numbers = syscall_numbers()
    rules = {name: [NOTIFY] for name in names if name in numbers}
    if "mmap" in rules and not everything:
        large = [_load_argument(1), (IF_AT_LEAST, 0, 1, LARGE_MAPPING), NOTIFY]
        rules["munmap"] = [*large, ALLOW]
        rules["mmap"] = [*large, _load_argument(3), (IF_ANY_BIT, 0, 1, mmap.MAP_SHARED), NOTIFY, ALLOW]
    if also:
        rules[also] = [NOTIFY]
    if everything or also == "sendmsg":
        rules["sendmsg"] = [_load_argument(3), (IF_EQUAL, 0, 1, HANDOVER_MARK), ALLOW, NOTIFY]
    code = [(LOAD, 0, 0, 4), (IF_EQUAL, 1, 0, AUDIT_ARCH[platform.machine()]), ALLOW, (LOAD, 0, 0, 0)]
    for name, rule in rules.items():
        code += [(IF_EQUAL, 0, len(rule), numbers[name]), *rule]
    code.append(NOTIFY if everything else ALLOW)
    return b"".join(struct.pack("HBBI", *instruction) for instruction in code)


@functools.cache
def _syscall_names():
    return {number: name for name, number in syscall_numbers().items()}


def signed(word):
    """A register as the C `int` that it holds."""
    return ctypes.c_int(word).value


def read_memory(tid, address, size):
    buffer = ctypes.create_string_buffer(size)
    _transfer("process_vm_readv", tid, buffer, address, size)
    return buffer.raw


def _transfer(direction, tid, buffer, address, size):
    local, remote = struct.pack("QQ", ctypes.addressof(buffer), size), struct.pack("QQ", address, size)
    if syscall(direction, tid, local, 1, remote, 1, 0) != size:
        refuse(errno.EFAULT)


class Call:
    """A system call whose thread is waiting for our answer. A bad address raises EFAULT."""

    def __init__(self, listener):
        notification = bytearray(NOTIFICATION.size)
        fcntl.ioctl(listener, RECEIVE, notification)
        self.id, self.tid, _, number, _, self.code_address, *self.args = NOTIFICATION.unpack(notification)
        self.name = _syscall_names().get(number, str(number))
        self.listener = listener
        self.began = time.monotonic()
        self.task = None

    def read(self, address, size):
        return read_memory(self.tid, address, size)

    def write(self, address, data):
        buffer = ctypes.create_string_buffer(bytes(data), len(data))
        _transfer("process_vm_writev", self.tid, buffer, address, len(data))

    def unpack(self, layout, address):
        return struct.unpack(layout, self.read(address, struct.calcsize(layout)))

    def pack(self, layout, address, *values):
        self.write(address, struct.pack(layout, *values))

    def string(self, address):
        text = b""
        while b"\0" not in text:
            at = address + len(text)
            text += self.read(at, 4096 - at % 4096)
        return os.fsdecode(text[: text.index(b"\0")])

    def give(self, fd, cloexec=True):
        """Move our descriptor into the caller, and return its number there."""
        request = bytearray(struct.pack("QIIII", self.id, 0, fd, 0, os.O_CLOEXEC if cloexec else 0))
        try:
            return fcntl.ioctl(self.listener, ADD_FD, request)
        finally:
            os.close(fd)

    def check_waiting(self):
        """Raise ENOENT if the caller has been killed or interrupted."""
        fcntl.ioctl(self.listener, ID_VALID, struct.pack("Q", self.id))

    def answer(self, value=0, error=0):
        passed_on = value is CONTINUE
        reply = struct.pack("QqiI", self.id, 0 if passed_on else value, -error, passed_on)
        fcntl.ioctl(self.listener, SEND, reply)
