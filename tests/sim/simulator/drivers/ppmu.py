"""The PPMUs of a Tensor G1 to G4, after exynos-bcm_dbg-ppmu.c. Other options are MemorySystem's."""

from ..traffic import ENGINES
from .firmware_pmu import FirmwarePmu
from .memory_system import CACHE, DRAM, MemorySystem

EVENTS = {"rd-req": 2, "wr-req": 3, "rd-data": 4, "wr-data": 5, "cycles": 0xFF}
LEFT_IN_THE_ACCUMULATORS = 10**12
DEADLY = ("aoc", "usb", "gsacore0", "slc_bcast_0", "slc_bcast_1")
TPU_PORTS = {1: ("tpu",), 3: ("d0_tpu", "d1_tpu")}


class DebugCore:
    """It fetches all values on the first read of a round, which ends after one read for each event."""

    def __init__(self):
        self.events = []
        self.fetched = {}
        self.reads_this_round = 0
        self.other_programs_events = 0
        self.ports = []

    def read(self, event):
        self.reads_this_round += 1
        if self.reads_this_round == 1:
            self.fetched = {e: LEFT_IN_THE_ACCUMULATORS + e.pmu.published(e.code) for e in self.events}
        if self.reads_this_round >= len(self.events) + self.other_programs_events:
            self.reads_this_round = 0
        return self.fetched.get(event, 0)


class Port(FirmwarePmu):
    def __init__(self, device, core, name, counts):
        super().__init__(device, name, EVENTS, counts, counters=8)
        self.core = core
        core.ports.append(self)

    def on_open(self, event):
        assert self.name not in DEADLY, f"opening {self.name} has crashed the phone"
        assert event.leader is event, "a port starts only when it is enabled with exactly one event"
        super().on_open(event)
        self.core.events.append(event)

    def count_of(self, event):
        return self.core.read(event)

    def on_close(self, event):
        self.core.events.remove(event)


def attach(device, tensor=1, beats=(32, 32), tpu_beat=32, dram_side=1, **memory):
    system, core = MemorySystem(device, **memory), DebugCore()

    def counts(side, engines, bytes_a_count):
        return {
            config: lambda until, at=at: system.seen(side, engines, until)[at] // bytes_a_count
            for at, config in enumerate((EVENTS["rd-data"], EVENTS["wr-data"]))
        }

    for side, beat in enumerate(beats):
        for channel in range(4):
            seen = counts(DRAM if side == dram_side else CACHE, ENGINES, 4 * beat)
            Port(device, core, f"slc_ch{channel}_{side}", seen)
    for name in TPU_PORTS[tensor]:
        Port(device, core, name, counts(CACHE, ("npu",), len(TPU_PORTS[tensor]) * tpu_beat))
    for name in ("gpu0", "cpu0", *DEADLY):
        Port(device, core, name, counts(CACHE, ENGINES, 32))
    return core
