"""kbase's two counter interfaces, vinstr and kinstr_prfcnt."""

import errno
import select
import struct
import time
from collections import Counter, deque

from ..descriptors import Handle
from ..linux import refuse
from .mali_gpu import BLOCKS, CORE, FRONT_END, MEMORY, TILER

FIRMWARE = 4
SLOTS, ITEM_BYTES, METADATA_BYTES = 32, 32, 48
START, STOP, SAMPLE, DISCARD = 1, 2, 3, 5
FAILED, ON_AND_NORMAL, PROTECTED = 1 << 30, 0x15, 0x20


def _now():
    return time.clock_gettime_ns(time.CLOCK_MONOTONIC_RAW)


class Reader(Handle):
    """A ring of samples. Each is named by a ticket, which Get gives out and Put takes back."""

    def __init__(self, device, driver, ring_bytes):
        super().__init__(device, shared_bytes=ring_bytes)
        self.driver, self.gpu = driver, driver.gpu
        self.counts = Counter()
        self.queue = deque()
        self.held = None
        self.sequence = 0
        driver.readers_opened += 1

    def publish(self, offset, data, ticket):
        if not self.driver.silent:
            self.memory[offset : offset + len(data)] = data
            self.queue.append(self.driver.reply("ticket", ticket))
            self.sequence += 1

    def get(self, call, argument, when_empty):
        self.driver.check("get")
        if len(self.queue) == bool(self.held):
            refuse(when_empty)
        if self.held:
            refuse(errno.EBUSY)
        self.held = self.queue[0]
        call.write(argument, self.held)

    def put(self, call, argument):
        self.driver.check("put")
        if call.read(argument, 16) != self.held:
            refuse(errno.EINVAL)
        self.queue.popleft()
        self.held = None

    def mmap(self, call, size, offset):
        if offset or size > len(self.memory):
            refuse(errno.EINVAL)

    def poll(self):
        return select.POLLIN if len(self.queue) > bool(self.held) else 0

    def close(self):
        self.driver.change_readers(self, counting=False)


class VinstrReader(Reader):
    def __init__(self, device, driver, buffers, *masks):
        if not 1 <= buffers <= 32 or buffers & buffers - 1:
            refuse(errno.EINVAL)
        if buffers > driver.most_buffers:
            refuse(errno.ENOMEM)
        super().__init__(device, driver, buffers * driver.gpu.dump_size)
        self.buffers = buffers
        self.masks = dict(zip((FRONT_END, CORE, TILER, MEMORY), masks, strict=True))
        driver.change_readers(self, counting=True)

    def ioctl(self, call, request, argument):
        has_cycles = self.driver.since(jm=27, csf=0)
        replies = {
            0x4004BEFF: struct.pack("I", 1),
            0x8004BE00: self.driver.reply("format", struct.pack("I", 4 if self.gpu.grouped else 5)),
            0x8004BE01: self.driver.reply("size", struct.pack("I", self.gpu.dump_size)),
        } | ({0x4008BEFF: struct.pack("II", 1, 0)} if has_cycles else {})
        if request in replies:
            call.write(argument, replies[request])
        elif request == 0x4004BE10:
            self._dump()
        elif request == 0x4004BE11:
            self.counts.clear()
        elif request == 0x8010BE20 or (request == 0x8020BE20 and has_cycles):
            self.get(call, argument, when_empty=errno.EAGAIN)
        elif request in (0x4010BE21, 0x4020BE21):
            self.put(call, argument)
        else:
            refuse(errno.EINVAL)

    def _dump(self):
        if len(self.queue) == self.buffers:
            refuse(errno.EBUSY)
        counts = self.gpu.take(self)
        if counts is None:
            refuse(errno.EIO)
        dump = self.gpu.raw_dump(counts, lambda block, index: self.masks[block] >> index // 4 & 1)
        buffer = self.sequence % self.buffers
        self.publish(buffer * len(dump), dump, struct.pack("QII", _now(), 0, buffer))


def _block_types(driver):
    return [FIRMWARE, *BLOCKS] if driver.csf and driver.minor >= 23 else list(BLOCKS)


def enumerate_blocks(driver, call, argument):
    gpu = driver.gpu
    items = [struct.pack("H6xH2xI", 1, kind, 1) for kind in (0, 1)] + [struct.pack("H6xI", 2, 1)]
    for block in _block_types(driver):
        shape = (block, driver.counter_set, len(gpu.instances(block)), gpu.values)
        items.append(struct.pack("8xBB2xHH", *shape) + b"\xff" * 16)
    items.append(b"")
    size, count, address = call.unpack("IIQ", argument)
    if not address:
        call.write(argument, driver.reply("item_count", struct.pack("II", ITEM_BYTES, len(items))))
    elif size != ITEM_BYTES or count != len(items):
        refuse(errno.EINVAL)
    else:
        call.write(address, driver.reply("enumeration", b"".join(item.ljust(size, b"\0") for item in items)))
        driver.enumerated = True


def _read_requests(driver, call, argument):
    """The enabled counters as a mask for each block type. Only manual mode is simulated."""
    count, size, address = call.unpack("IIQ", argument)
    items = [call.unpack("H6xBB6xQQ", address + size * at) for at in range(count)]
    modes = {mode for kind, mode, *_ in items if kind == 0x1000}
    enables = [item[1:] for item in items if item[0] == 0x1001]
    sound = all(block in _block_types(driver) and set_ == driver.counter_set for block, set_, *_ in enables)
    if not (driver.enumerated and sound and enables and modes == {0} and items[-1][0] == 0):
        refuse(errno.EINVAL)
    return {block: high << 64 | low for block, _, low, high in enables}


class KinstrReader(Reader):
    def __init__(self, device, driver, call, argument):
        self.masks = _read_requests(driver, call, argument)
        gpu = driver.gpu
        self.places = [(block, at) for block in _block_types(driver) for at in gpu.instances(block)]
        self.metadata_bytes = METADATA_BYTES * (3 + sum(block in self.masks for block, _ in self.places))
        self.slot_bytes = self.metadata_bytes + 8 * gpu.values * len(self.places) + 8
        super().__init__(device, driver, SLOTS * self.slot_bytes)
        self.began = 0
        self.previous = Counter()
        call.write(argument, driver.reply("ring", struct.pack("II", METADATA_BYTES, len(self.memory))))

    def ioctl(self, call, request, argument):
        if request == 0x4010BF00:
            self._command(*call.unpack("H6xQ", argument))
        elif request == 0x8010BF01:
            self.get(call, argument, when_empty=errno.EINVAL)
        elif request == 0x4010BF10:
            self.put(call, argument)
        else:
            refuse(errno.EINVAL)

    def _command(self, command, user_data):
        counting = self in self.gpu.readers
        if command in (START, SAMPLE) and len(self.queue) >= SLOTS - 1:
            refuse(errno.EBUSY)
        if command == START:
            self.driver.check("start")
            self.driver.change_readers(self, counting=True)
            self.began = _now()
        elif command in (STOP, SAMPLE) and counting:
            self.driver.change_readers(self, counting=command == SAMPLE)
            self._sample(user_data)
        elif command == DISCARD:
            self.queue.clear()
        else:
            refuse(errno.EINVAL)

    def _sample(self, user_data):
        counts = self.gpu.take(self)
        began, self.began = self.began, _now()
        if counts is None:  # success all the same, with a flag and old values
            header = struct.pack("H6x16xQQI", 0x2000, self.sequence, user_data, FAILED)
        else:
            header = struct.pack("H6x4QI", 0x2000, began, self.began, self.sequence, user_data, 0)
            self.previous = counts
        offset = self.sequence % SLOTS * self.slot_bytes
        items = [header, struct.pack("H6xI", 0x2001, 1), *self._block_items(offset), b""]
        slot = b"".join(item.ljust(METADATA_BYTES, b"\0") for item in items) + self._values(self.previous)
        self.publish(offset, self.driver.reply("sample", slot), struct.pack("QQ", self.sequence, offset))

    def _block_items(self, offset):
        driver = self.driver
        state = ON_AND_NORMAL | PROTECTED * driver.protected if driver.since(jm=40, csf=22) else 0
        driver.protected = False
        for at, (block, instance) in enumerate(self.places):
            # Until r42, cores are numbered by their place in the mask and not by their rank.
            rank = self.gpu.instances(block).index(instance) if driver.since(jm=37, csf=17) else instance
            values_at = offset + self.metadata_bytes + 8 * self.gpu.values * at
            if block in self.masks:
                yield struct.pack("H6xBBBxII", 0x2002, block, rank, driver.counter_set, state, values_at)

    def _values(self, counts):
        values = bytearray(8 * self.gpu.values * len(self.places))
        for (block, instance, index), amount in counts.items():
            # Like r44, this gives the whole of each group of four.
            if self.masks.get(block, 0) >> (index & ~3) & 0xF:
                at = self.places.index((block, instance)) * self.gpu.values + index
                struct.pack_into("Q", values, 8 * at, amount)
        return values
