"""KGSL with an Adreno, after qualcomm-linux/kgsl. For its tracepoint, attach tracefs first."""

import errno
import struct
import time
from dataclasses import dataclass, field

from ..descriptors import Handle
from ..linux import refuse

NODE, SYSFS = "/dev/kgsl-3d0", "/sys/class/kgsl/kgsl-3d0"
SWITCH = f"{SYSFS}/perfcounter"
PWRSTATS = "kgsl/kgsl_pwrstats"
UCHE, SP, BUS, GROUP_LIMIT = 0x08, 0x0A, 0x0D, 0x37
FREE = 0xFFFFFFFF
KERNEL = "kernel"


@dataclass(frozen=True)
class Bus:
    slots: int
    held: tuple  # by the kernel's governor
    reads: tuple  # countables, by port
    writes: tuple
    totals: tuple = ()  # all reads, all writes, both
    highest: int = 0x7F
    uche_reads: tuple = (27, 28)


GBIF = (34, 35, 46, 47)
BUSES = {
    "vbif": Bus(4, (85,), (63,), (84,), (None, None, 85)),
    "a6xx": Bus(4, GBIF, (34, 35), (46, 47)),
    "a7xx": Bus(4, GBIF, (34, 35), (46, 47), (78, 79, 80), 0xFF),
    "a8xx": Bus(8, GBIF, (34, 35), (46, 47), (150, 151, 152), 0xFF, (32, 33)),
    "a8xx-wide": Bus(8, GBIF, (34, 35, 112, 113), (46, 47, 124, 125), (150, 151, 152), 0xFF, (32, 33)),
}
# chip id, bus, bytes a beat
GPUS = {
    "506": (0x05000600, "vbif", 16),
    "540": (0x05040001, "vbif", 32),
    "630": (0x06030001, "vbif", 32),
    "640": (0x06040001, "a6xx", 32),
    "643": (0x06030500, "a6xx", 32),
    "702": (0x07000200, "a6xx", 16),
    "710": (0x07010000, "a7xx", 32),
    "730": (0x07030001, "a7xx", 32),
    "750": (0x43051401, "a7xx", 32),
    "830": (0x44050001, "a8xx", 32),
    "840": (0x44050A31, "a8xx", 32),
    "X2-85": (0x44070041, "a8xx-wide", 32),
}


@dataclass
class Slot:
    countable: int = FREE
    value: int = 0
    holders: set = field(default_factory=set)


@dataclass
class Options:
    gpu: str = "830"
    chip_id: int | None = None
    switch: int | None = None  # None: a driver from before March 2022
    switch_writable: bool = True  # by a user who is not root
    idle_ms: int | None = None  # None: it never sleeps by itself, so that no test depends on the scheduler
    start: int = 123_456_789  # of the counters that the kernel holds
    width: int = 64
    governor: bool = True
    model_property: bool = True
    stuck: tuple = ()  # groups that stay at 0
    hidden: tuple = ()  # sysfs files that are not there
    clock_hz: int = 900_000_000


def deal(amount, ports):
    """Unevenly, so that no port can stand for another."""
    shares = [amount * (index + 1) // (len(ports) * (len(ports) + 1) // 2) for index in range(len(ports))]
    shares[0] += amount - sum(shares)
    return dict(zip(ports, shares, strict=True))


class Adreno:
    def __init__(self, device, options):
        self.device, self.options = device, options
        chip_id, bus, self.beat = GPUS[options.gpu]
        self.chip_id = chip_id if options.chip_id is None else options.chip_id
        self.bus = BUSES[bus]
        self.groups = {group: [] for group in range(GROUP_LIMIT)}
        for group, size in {0: 14, 1: 4, UCHE: 12, SP: 24, BUS: self.bus.slots}.items():
            self.groups[group] = [Slot() for _ in range(size)]
        for countable in self.bus.held if options.governor else ():
            self.reserve(BUS, countable, KERNEL).value = options.start
        self.switch = options.switch
        self.asleep, self.power_ups, self.touched = False, 7, time.monotonic()
        self.moved = [0, 0]  # bytes read and written
        self.busy_us = 0
        self.reads = 0  # successful READ calls
        self.readers = set()  # the processes that made them
        self.tamper = None  # function(list of [group, countable, value]) that may spoil a reply, or refuse
        self.after_read = None  # function() between a READ and the caller's next call
        self.tracefs = device.drivers.get("tracefs")
        self.add_files()
        device.on_traffic.append(self.work)

    def add_files(self):
        files = self.device.files
        files.add_node(NODE, lambda call: Client(self))
        if self.switch is not None:
            files.add(SWITCH, self.switch, on_write=self.set_switch, writable=self.options.switch_writable)
        if self.tracefs:
            self.tracefs.add_event(PWRSTATS)
        self.show(
            gpu_model=f"Adreno{self.options.gpu}v1",
            idle_timer=self.options.idle_ms or 80,
            gpuclk=self.options.clock_hz,
            reset_count=self.power_ups,
            gpu_clock_stats="0 0 5000 ",
            gpubusy=f"{250000:7} {1000000:7}",
        )

    def show(self, **values):
        for name, value in values.items():
            if name not in self.options.hidden:
                self.device.files[f"{SYSFS}/{name}"] = value

    def set_switch(self, text):
        with self.device.lock:
            if int(text) != self.switch:
                self.switch = int(text)
                self.device.files[SWITCH] = self.switch
                self.sleep()

    def sleep(self):
        """Slumber, hang recovery and system suspend all end in the same power-up."""
        self.asleep = True

    def wake(self):
        idle_ms = self.options.idle_ms
        if self.asleep or (idle_ms and time.monotonic() - self.touched > idle_ms / 1e3):
            self.asleep = False
            self.power_ups += 1
            self.show(reset_count=self.power_ups)
            for slots in self.groups.values():
                for slot in slots:
                    slot.value = 0
        self.touched = time.monotonic()

    def beats(self, direction, amount):
        before = self.moved[direction] // self.beat
        self.moved[direction] += amount
        return self.moved[direction] // self.beat - before

    def work(self, traffic):
        if traffic.engine != "gpu":
            return
        self.wake()
        reads, writes = self.beats(0, traffic.read), self.beats(1, traffic.write)
        totals = dict(zip(self.bus.totals, (reads, writes, reads + writes), strict=False))
        self.count(BUS, deal(reads, self.bus.reads) | deal(writes, self.bus.writes) | totals)
        self.count(UCHE, deal(reads, self.bus.uche_reads))
        self.count(SP, {0: traffic.ns})
        self.busy_us += traffic.ns // 1000
        self.show(gpu_clock_stats=f"{self.busy_us // 2} {self.busy_us - self.busy_us // 2} 5000 ")
        if traffic.ns >= 10**9:  # long enough to finish one of the driver's windows
            self.show(gpubusy=f"{traffic.ns // 1000:7} {traffic.ns // 1000:7}")
        if self.tracefs and self.options.governor:
            fields = f"total=1 busy=1 ram_time={reads + writes} ram_wait=301723 context_count=2"
            self.tracefs.emit(PWRSTATS, f"d_name=kgsl-3d0 {fields}")

    def count(self, group, rises):
        for slot in self.groups[group] if group not in self.options.stuck else ():
            slot.value = (slot.value + rises.get(slot.countable, 0)) % 2**self.options.width

    def slots(self, group):
        if group not in self.groups:
            refuse(errno.EINVAL)
        return self.groups[group]

    def find(self, group, countable):
        return next((slot for slot in reversed(self.slots(group)) if slot.countable == countable), None)

    def reserve(self, group, countable, holder):
        slot = self.find(group, countable)
        if not slot:
            slot = self.find(group, FREE) or refuse(errno.EBUSY)
            if group == BUS and countable > self.bus.highest:
                refuse(errno.EINVAL)
            slot.countable, slot.value = countable, 0
        slot.holders.add(holder)
        return slot

    @staticmethod
    def release(slot, holder):
        slot.holders.discard(holder)
        if not slot.holders:
            slot.countable = FREE


class Client(Handle):
    path = NODE

    def __init__(self, gpu):
        super().__init__(gpu.device)
        self.gpu = gpu

    def ioctl(self, call, request, argument):
        handlers = {
            0xC0180902: self.get_property,
            0xC0140938: self.get,
            0x40100939: self.put,
            0xC020093A: self.query,
            0xC018093B: self.read_counters,
        }
        return (handlers.get(request) or refuse(errno.ENOTTY))(call, argument)

    def get_property(self, call, argument):
        kind, address, size = call.unpack("IQQ", argument)
        values = {0x01: struct.pack("IIIQIQ", 1, self.gpu.chip_id, 1, 0, 0, 12 << 20)}
        if self.gpu.options.model_property:
            values[0x29] = struct.pack("32s", f"Adreno{self.gpu.options.gpu}v2".encode())
        value = values.get(kind) or refuse(errno.ENODEV)
        if size != len(value):
            refuse(errno.EINVAL)
        call.write(address, value)

    def get(self, call, argument):
        self.gpu.wake()
        self.gpu.reserve(*call.unpack("II", argument), self)

    def put(self, call, argument):
        slot = self.gpu.find(*call.unpack("II", argument))
        if not slot or self not in slot.holders:
            refuse(errno.ENODEV)
        self.gpu.release(slot, self)

    def query(self, call, argument):
        group, address, count = call.unpack("IQI", argument)
        countables = [slot.countable for slot in self.gpu.slots(group)]
        call.pack("I", argument + 20, len(countables))
        if address and countables[:count]:
            call.pack(f"{len(countables[:count])}I", address, *countables[:count])

    def read_counters(self, call, argument):
        gpu = self.gpu
        if gpu.switch == 0:
            refuse(errno.EPERM)
        address, count = call.unpack("QI", argument)
        if not address or not 1 <= count <= 100:
            refuse(errno.EINVAL)
        gpu.wake()
        reply = [list(entry) for entry in struct.iter_unpack("IIQ", call.read(address, 16 * count))]
        for entry in reply:
            slot = gpu.find(*entry[:2])
            entry[2] = slot.value if slot else 0
        if gpu.tamper:
            gpu.tamper(reply)
        if reply:
            call.write(address, b"".join(struct.pack("IIQ", *entry) for entry in reply))
        gpu.reads += 1
        gpu.readers.add(call.task.pid)
        if gpu.after_read:
            gpu.after_read()

    def close(self):
        for slots in self.gpu.groups.values():
            for slot in slots:
                self.gpu.release(slot, self)


def attach(device, **options):
    return Adreno(device, Options(**options))
