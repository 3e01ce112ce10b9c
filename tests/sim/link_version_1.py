"""A marked program that speaks version 1 of the link, byte for byte as memtraffic 0.1.0's library does."""

import ctypes
import mmap
import os
import socket
import struct
import time

PLAY_REQUEST = 0x706C6179
SLOTS_AT, SLOT_SIZE, LEVELS_AT, LEVEL_SIZE, NAME_AT = 128, 688, 48, 48, 432

name, token = os.environ["MEMTRAFFIC_SOCKET"].split(":")
link = socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET)
link.connect("\0" + name)
link.send(struct.pack("I32s", 1, token.encode()))
welcome, (ring_fd,), _, _ = socket.recv_fds(link, 64, 1)
version, row_count, served_rows, _, _, group_count, _ = struct.unpack("7I", welcome)
assert (version, group_count) == (1, 0)
ring = mmap.mmap(ring_fd, SLOTS_AT + 1024 * SLOT_SIZE)


def mark(number, ends, begins):
    before_ns = time.clock_gettime_ns(time.CLOCK_BOOTTIME)
    link.send(b"r")
    read_rows, _, *levels = struct.unpack("2I24Q", link.recv(256))
    times = before_ns, time.clock_gettime_ns(time.CLOCK_BOOTTIME)
    slot = SLOTS_AT + number * SLOT_SIZE
    struct.pack_into("I", ring, 0, number + 1)
    struct.pack_into(
        "2Q2i4I", ring, slot + 8, *times, 0, os.getpid(), ends, begins, read_rows & served_rows, 5
    )
    for row in range(row_count):
        struct.pack_into("3Q", ring, slot + LEVELS_AT + row * LEVEL_SIZE, *levels[3 * row : 3 * row + 3])
    struct.pack_into("6s", ring, slot + NAME_AT, b"token")
    struct.pack_into("I", ring, slot, number + 1)


for serial in range(4):
    mark(serial, ends=serial, begins=(serial + 1) % 4)
    ctypes.CDLL(None).ioctl(-1, PLAY_REQUEST, struct.pack("3Qi2H", (serial + 1) * 1_000_000, 0, 0, 0, 0, 0))
