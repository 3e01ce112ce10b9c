"""Arm's kbase driver at /dev/mali0: the handshake and the properties. kbase_readers.py has the counters.

The options are those of Kbase and of mali_gpu.Gpu.
"""

import errno
import math
import struct
import time
from dataclasses import dataclass, field, fields

from ..descriptors import Handle
from ..linux import refuse
from .kbase_readers import KinstrReader, VinstrReader, enumerate_blocks
from .mali_gpu import Gpu

VERSION_JM, VERSION_CSF, VERSION_LEGACY = 0xC0048000, 0xC0048034, 0xC0108000
STEPS = {
    0x40048001: "flags",
    0x40108003: "properties",
    0x4010800D: "release",
    0x40148008: "vinstr",
    0xC0108038: "enumerate",
    0xC0108039: "kinstr",
}
WIDTH_CODES = {"B": 0, "H": 1, "I": 2, "Q": 3}


@dataclass
class Kbase:
    gpu: Gpu
    version: str = "11.38"  # 11.x is a job manager, 1.x is CSF, and 10.x is too old
    release: str = "r43p0"
    refusals: dict = field(default_factory=dict)  # errno by the name of a step
    most_buffers: int = 32  # vinstr has no memory for more
    counter_set: int = 0
    firmware_start_s: float = 0.015  # CSF counts nothing for this long after the first reader's start
    silent: bool = False  # dumps succeed, and no sample comes
    protected: bool = False  # during the next sample
    garble: dict = field(default_factory=dict)  # by the name of a reply: a function of its bytes

    def __post_init__(self):
        self.major, self.minor = map(int, self.version.split("."))
        self.csf = self.major == 1
        self.has_vinstr = not self.since(jm=40, csf=22)
        self.has_kinstr = self.since(jm=34, csf=10)
        self.wipes_counts = self.csf and self.minor < 30
        # A job manager's watchdog fires every second. A CSF driver's takes its own sample for the firmware's,
        # and so waits for the next dump.
        self.gpu.watchdog_firings = (1 if self.csf else math.inf) if self.since(jm=34, csf=8) else 0
        self.enumerated = False
        self.readers_opened = 0

    def since(self, jm, csf):
        return self.minor >= (csf if self.csf else jm)

    def reply(self, name, data):
        return bytes(self.garble.get(name, bytes)(data))

    def check(self, step):
        if step in self.refusals:
            refuse(self.refusals[step])

    def change_readers(self, reader, counting):
        """Older CSF drivers lose what every reader has gathered whenever one starts or stops."""
        if counting == (reader in self.gpu.readers):
            return
        self.gpu.collect()
        if self.csf and not self.gpu.readers:
            self.gpu.counts_from = time.monotonic() + self.firmware_start_s
        for other in self.gpu.readers if self.wipes_counts else []:
            other.counts.clear()
        (self.gpu.readers.append if counting else self.gpu.readers.remove)(reader)

    def properties(self):
        gpu = self.gpu
        register = "Q" if self.since(jm=44, csf=27) or gpu.gpu_id >> 32 else "I"
        records = [
            (1, "I", gpu.gpu_id >> 16 & 0xFFFF),
            (3, "H", gpu.gpu_id >> 4 & 0xFF),
            (4, "H", gpu.gpu_id >> 12 & 0xF),
            (13, "B", 6),
            (14, "B", 18),
            (15, "B", gpu.slices),
            (999, "H", 0xBEEF),  # from a newer driver
            (25, "Q", gpu.core_mask),
            (27, "Q", (1 << gpu.groups) - 1),
            (29, register, gpu.l2_features),
            (30, register, 1),
            (31, register, gpu.memory_features),
            (55, register, gpu.gpu_id),
            (62, "I", gpu.groups),
            (64, "Q", gpu.core_mask),
        ]
        packed = (
            struct.pack(f"<I{kind}", key << 2 | WIDTH_CODES[kind], value) for key, kind, value in records
        )
        return self.reply("properties", b"".join(packed))


class Context(Handle):
    def __init__(self, device, driver):
        super().__init__(device)
        self.driver = driver
        self.agreed = self.ready = False

    def ioctl(self, call, request, argument):
        driver = self.driver
        if driver.major == 10:
            if request != VERSION_LEGACY:
                refuse(errno.EINVAL)
            return call.pack("HH", argument + 8, driver.major, driver.minor)
        if request in (VERSION_JM, VERSION_CSF):
            return self._version(call, request, argument)
        step = STEPS.get(request)
        if not (self.agreed if step == "flags" else self.ready):
            refuse(errno.EPERM)
        if not {None: False, "vinstr": driver.has_vinstr}.get(step, True):
            refuse(errno.ENOTTY)
        if step in ("enumerate", "kinstr") and not driver.has_kinstr:
            refuse(errno.ENOTTY)
        driver.check(step)
        return getattr(self, f"_{step}")(call, argument)

    def _version(self, call, request, argument):
        driver = self.driver
        driver.check("version")
        if self.agreed or (request == VERSION_CSF) != driver.csf:
            refuse(errno.EPERM)
        major, minor = call.unpack("HH", argument)
        call.pack(
            "HH", argument, driver.major, min(minor, driver.minor) if major == driver.major else driver.minor
        )
        self.agreed = True

    def _flags(self, call, argument):
        if self.ready:
            refuse(errno.EPERM)
        if call.unpack("I", argument)[0] & ~2:
            refuse(errno.EINVAL)
        self.ready = True

    @staticmethod
    def _give(call, argument, data):
        buffer, size, flags = call.unpack("QII", argument)
        if flags or 0 < size < len(data):
            refuse(errno.EINVAL)
        if size:
            call.write(buffer, data)
        return len(data)

    def _properties(self, call, argument):
        return self._give(call, argument, self.driver.properties())

    def _release(self, call, argument):
        return self._give(call, argument, f"K:{self.driver.release}-01eac0(GPL)\0".encode())

    def _vinstr(self, call, argument):
        return VinstrReader(self.device, self.driver, *call.unpack("5I", argument))

    def _enumerate(self, call, argument):
        enumerate_blocks(self.driver, call, argument)

    def _kinstr(self, call, argument):
        return KinstrReader(self.device, self.driver, call, argument)


def attach(device, **options):
    own = {entry.name: options.pop(entry.name) for entry in fields(Kbase) if entry.name in options}
    driver = Kbase(Gpu(device, **options), **own)
    device.files.add_node("/dev/mali0", lambda call: Context(device, driver))
    return driver
