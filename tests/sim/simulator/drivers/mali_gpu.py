"""The Mali hardware behind the kbase and panfrost drivers: it turns played bytes into counts."""

import struct
import time
from collections import Counter

BLOCKS = FRONT_END, TILER, MEMORY, CORE = range(4)
LIMIT = 0xFFFFFFFF
WATCHDOG_NS = 10**9  # of played time
# By product id: where read and write beats are counted. All from Bifrost on use 32 and 47.
MIDGARD_BEATS = {0x0720: (5, 4)} | dict.fromkeys((0x6956, 0x620, 0x750, 0x820, 0x830, 0x860, 0x880), (31, 30))
GROUPED_DUMPS = (0x6956, 0x620, 0x720)


class Gpu:
    def __init__(self, device, gpu_id=0x92020010, core_mask=0x77, slices=2, beat=16, groups=1, values=64):
        self.gpu_id, self.core_mask, self.beat = gpu_id, core_mask, beat
        self.slices, self.groups, self.values = slices, groups, values
        self.grouped = gpu_id >> 16 in GROUPED_DUMPS
        self.cores = [position for position in range(64) if core_mask >> position & 1]
        self.l2_features = (beat * 8).bit_length() - 1 << 24 | 0x120306
        self.memory_features = slices - 1 << 8 | 1
        self.readers = []  # each has `counts`, by (block, instance, index)
        self.dumps = 0
        self.registers = Counter()  # the hardware's own, which stop at LIMIT
        self.watchdog_firings = 0  # how often it empties them after a dump
        self.counts_from = 0  # on time.monotonic()
        self.stuck = ()  # counters of the memory block that stay at 0
        self._ns_since_dump = 0
        self.failing_dumps = 0  # this many of the next ones fail, and their counts are lost
        self._lock = device.lock
        self._unsent = [0, 0]  # bytes of a beat that is not full yet
        device.on_traffic.append(self._carry)

    def instances(self, block):
        return {MEMORY: range(self.groups if self.grouped else self.slices), CORE: self.cores}.get(block, [0])

    def count(self, block, index, amount):
        """Count this many events, shared unevenly among the block's instances."""
        instances = self.instances(block)
        if time.monotonic() < self.counts_from or (block == MEMORY and index in self.stuck):
            return
        with self._lock:
            for rank, instance in enumerate(instances, 1):
                share = amount if rank == len(instances) else amount // (len(instances) - rank + 2)
                amount -= share
                self.registers[block, instance, index] += share

    def collect(self):
        """Empties the hardware into each reader's 64-bit totals."""
        registers, self.registers = self.registers, Counter()
        for reader in self.readers:
            reader.counts.update({place: min(amount, LIMIT) for place, amount in registers.items()})

    def _carry(self, traffic):
        """Evenly over its time, in which the watchdog may fire."""
        if traffic.engine != "gpu":
            return
        read, write, ns = traffic.read, traffic.write, traffic.ns
        while self._ns_since_dump // WATCHDOG_NS < self.watchdog_firings:
            until = WATCHDOG_NS - self._ns_since_dump % WATCHDOG_NS
            if until > ns:
                break
            part = read * until // ns, write * until // ns
            self._move(*part)
            self.collect()
            read, write, ns = read - part[0], write - part[1], ns - until
            self._ns_since_dump += until
        self._move(read, write)
        self._ns_since_dump += ns

    def _move(self, read, write):
        indexes = MIDGARD_BEATS.get(self.gpu_id >> 16, (32, 47))
        for direction, size in enumerate((read, write)):
            beats, self._unsent[direction] = divmod(self._unsent[direction] + size, self.beat)
            self.count(MEMORY, indexes[direction], beats)
            # Counts that are not beats: in the same place of other blocks, and beside the beats.
            for block in (FRONT_END, TILER, CORE):
                self.count(block, indexes[direction], 1000)
        self.count(MEMORY, 29, read // 64)
        self.count(MEMORY, 42, write // 64)
        self.count(MEMORY, 33, 11)
        self.count(MEMORY, 46, 13)

    def take(self, reader):
        """A reader's counts since its last dump, or None if this dump fails."""
        self.collect()
        self._ns_since_dump = 0
        counts, reader.counts = reader.counts, Counter()
        self.dumps += 1
        if self.failing_dumps:
            self.failing_dumps -= 1
            return None
        return counts

    def _dump_order(self):
        if self.grouped:
            return [(MEMORY, group) if at == 5 else None for group in range(self.groups) for at in range(8)]
        cores = [(CORE, at) if at in self.cores else None for at in range(self.core_mask.bit_length())]
        return [(FRONT_END, 0), (TILER, 0), *((MEMORY, at) for at in range(self.slices)), *cores]

    @property
    def dump_size(self):
        return 256 * len(self._dump_order())

    def raw_dump(self, counts, enabled=lambda block, index: True):
        """The hardware's own format. Places that belong to no block hold rubbish."""
        places = {place: 256 * at for at, place in enumerate(self._dump_order())}
        dump = bytearray(b"".join(bytes(256) if place else b"\x5a" * 256 for place in self._dump_order()))
        for (block, instance, index), amount in counts.items():
            if (block, instance) in places and index < 64 and enabled(block, index):
                struct.pack_into("I", dump, places[block, instance] + 4 * index, min(amount, LIMIT))
        return bytes(dump)
