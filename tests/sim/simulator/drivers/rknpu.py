"""Rockchip's NPU driver 0.9.8, after rknpu_job.c and rknpu_drv.c."""

import errno

from ..descriptors import Handle
from ..linux import refuse

CLEAR, WRITTEN, DATA_READ, WEIGHTS_READ = 13, 14, 15, 16
NODES = {"/dev/dri/renderD129": 0xC0086440, "/dev/rknpu": 0xC0087200}
WITHOUT_COUNTERS = ("rk3588", "rk3583")


class Node(Handle):
    def __init__(self, npu, request):
        super().__init__(npu.device)
        self.npu, self.request = npu, request

    def ioctl(self, call, request, argument):
        (action,) = call.unpack("I", argument)
        assert action != CLEAR, "that clears the counts of every other reader"
        if request != self.request or action not in self.npu.bytes:
            refuse(errno.EINVAL)
        self.npu.before_read(action)
        if self.npu.chip not in WITHOUT_COUNTERS:  # those succeed, and leave the value alone
            call.pack("I", argument + 4, self.npu.bytes[action] // self.npu.unit % 2**32)


class Rknpu:
    def __init__(self, device, chip="rk3568", node="/dev/dri/renderD129", unit=1, start=123_456_768):
        self.device, self.chip, self.unit = device, chip, unit
        self.bytes = dict.fromkeys((WRITTEN, DATA_READ, WEIGHTS_READ), 1024) | {WEIGHTS_READ: start * unit}
        self.before_read = lambda action: None
        files = device.files
        files["/sys/bus/platform/drivers/RKNPU/fde40000.npu/of_node/compatible"] = (
            f"rockchip,{chip}-rknpu\0".encode()
        )
        if "renderD" in node:
            files["/sys/class/drm/renderD129/device/uevent"] = "DRIVER=RKNPU\nOF_NAME=npu"
        files.add_node(node, lambda call: Node(self, NODES[node]))
        device.on_traffic.append(self._work)

    def _work(self, traffic):
        if traffic.engine == "npu":
            self.bytes[WRITTEN] += traffic.write
            self.bytes[DATA_READ] += traffic.read // 8
            self.bytes[WEIGHTS_READ] += traffic.read - traffic.read // 8

    def clear(self):
        """As another program, or a power-down, does."""
        self.bytes = dict.fromkeys(self.bytes, 0)


attach = Rknpu
