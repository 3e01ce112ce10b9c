"""Linux's panfrost driver, after another vendor's render node. With name="panthor" it has no counters.

The other options are those of mali_gpu.Gpu.
"""

import errno
from collections import Counter
from dataclasses import dataclass

from ..descriptors import Handle
from ..linux import refuse
from .mali_gpu import Gpu

GET_VERSION, GET_PARAMETER, ENABLE, DUMP = 0xC0406400, 0xC0106444, 0x40086446, 0x40086447
SWITCH = "/sys/module/panfrost/parameters/unstable_ioctls"


@dataclass
class Panfrost:
    gpu: Gpu
    dump_errno: int = errno.ETIMEDOUT  # of a dump that fails


class RenderNode(Handle):
    def __init__(self, device, driver):
        super().__init__(device)
        self.driver, self.gpu = driver, driver.gpu
        self.counts = Counter()

    def ioctl(self, call, request, argument):
        if request in (ENABLE, DUMP) and self.device.files[SWITCH] not in ("Y", "1"):
            refuse(errno.ENOSYS)
        if request == GET_VERSION:
            call.pack("3i", argument, 1, 2, 0)
        elif request == GET_PARAMETER:
            call.pack("Q", argument + 8, self._parameter(*call.unpack("I", argument)))
        elif request == ENABLE and call.unpack("II", argument) == (1, 0):
            if self.gpu.readers:
                refuse(errno.EBUSY)
            self.gpu.registers.clear()
            self.gpu.readers.append(self)
        elif request == DUMP and self in self.gpu.readers:
            counts = self.gpu.take(self)
            if counts is None:
                refuse(self.driver.dump_errno)
            call.write(*call.unpack("Q", argument), self.gpu.raw_dump(counts))
        else:
            refuse(errno.EINVAL)

    def _parameter(self, number):
        gpu = self.gpu
        product = gpu.gpu_id >> 16
        return {
            0: 0x600 if product == 0x6956 else product,
            1: gpu.gpu_id & 0xFFFF,
            2: gpu.core_mask,
            4: (1 << gpu.groups) - 1,
            8: gpu.l2_features,
            11: gpu.memory_features,
        }[number]

    def close(self):
        if self in self.gpu.readers:
            self.gpu.readers.remove(self)


def _forbid(call):
    raise AssertionError("a render node that is not panfrost's was opened")


def attach(device, name="panfrost", unstable_ioctls=True, **options):
    driver = Panfrost(Gpu(device, **options))
    for node, owner in (("renderD128", "vgem"), ("renderD129", name)):
        device.files[f"/sys/class/drm/{node}/device/uevent"] = f"DRIVER={owner}\nOF_NAME=gpu"
        opener = (lambda call: RenderNode(device, driver)) if owner == "panfrost" else _forbid
        device.files.add_node(f"/dev/dri/{node}", opener)
    if name == "panfrost":
        device.files[SWITCH] = "Y" if unstable_ioctls else "N"
    return driver
