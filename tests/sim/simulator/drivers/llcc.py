"""Qualcomm's llcc_perfmon.c. Other options are MemorySystem's."""

import errno
import time

from ..linux import refuse
from .memory_system import CACHE, DRAM, MemorySystem

FOLDER = "/sys/bus/platform/drivers/qcom_llcc_perfmon/25000000.cache-controller:llcc_perfmon"
CACHE_FOLDER = "/sys/bus/platform/drivers/qcom-llcc/25000000.cache-controller"
FEAC, BEAC, PORTS = 0, 3, 9
EVENTS = {(FEAC, 14): (CACHE, 0), (FEAC, 16): (CACHE, 1), (BEAC, 24): (DRAM, 0), (BEAC, 25): (DRAM, 1)}
VERSIONS = {"kalama": 4, "pineapple": 5, "sun": 6, "canoe": 6}


class Llcc:
    def __init__(
        self, device, chip="pineapple", units=(1024, 1024), fused=False, knows_remove=True, **memory
    ):
        self.version, self.fused, self.knows_remove = VERSIONS[chip], fused, knows_remove
        self.units = dict(zip((FEAC, BEAC), units, strict=True))
        self.memory = MemorySystem(device, **memory)
        self.configured = []  # [port, event, the count at the last dump]
        self.clock_on = False
        self.clock_fails = False
        self.dumps = 0
        self._dumped_ns = 0
        files = device.files
        files[f"{CACHE_FOLDER}/of_node/compatible"] = (
            f"qcom,{chip}-llcc\0qcom,llcc-v{self.version}0\0".encode()
        )
        files.add(f"{FOLDER}/perfmon_counter_dump", on_read=self.dump)
        for name, store in (("configure", self.configure), ("start", self.start), ("remove", self.remove)):
            files.add(f"{FOLDER}/perfmon_{name}", on_write=store, holds_value=False)

    def _count(self, port, event):
        if port == BEAC and self.version >= 6:  # another block, whose events mean something else
            return time.monotonic_ns() // 1000
        if self.fused or (port, event) not in EVENTS:
            return 0
        side, direction = EVENTS[port, event]
        return self.memory.seen(side)[direction] // self.units[port]

    def configure(self, text):
        """It appends, and succeeds whatever it is given."""
        words = text.split(" ")
        for port, event in zip(words[::2], words[1::2], strict=False):
            if not (port.isdigit() and event.isdigit() and int(port) < PORTS):
                break
            self.configured.append([int(port), int(event), 0])

    def start(self, text):
        if not self.configured or (text == "1" and self.clock_fails):
            refuse(errno.EINVAL)
        self.clock_on = text == "1"
        self.dump()

    def remove(self, text):
        if not self.configured:
            refuse(errno.EINVAL)
        pairs = " ".join(f"{port} {event}" for port, event, _ in self.configured)
        if text == pairs or (text == "REMOVE" and self.knows_remove):
            self.configured = []

    def dump(self):
        """It clears the totals, for every reader."""
        self.dumps += 1
        lines = []
        for counter in self.configured:
            port, event, before = counter
            counter[2] = self._count(port, event)
            lines.append(f"Port {port:02},Event {event:03},{(counter[2] - before) * self.clock_on:#018x}")
        before_ns, self._dumped_ns = self._dumped_ns, time.monotonic_ns()
        cycles = (self._dumped_ns - before_ns) * (self.clock_on and not self.fused)
        return "\n".join([*lines, f"CYCLE COUNT, ,{cycles:#018x}"]) if lines else ""


attach = Llcc
