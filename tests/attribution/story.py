"""Made-up recordings."""

import json
import random

from attribution.profiles import report

CODE = 0x10000
LOAD_FROM_X1 = "200040f9"
CLOCK = [{"name": "cpu-clock", "cpus": [0, 1], "period": 1000, "unit": "ns"}]
BUSES = [
    {"name": "BUS_ACCESS_RD", "cpus": [cpu], "period": 100, "unit": "events", "bytes_per_count": width}
    for cpu, width in enumerate((16, 32))
]


class Story:
    """One process whose only code is compiled loads from x1. Times are nanoseconds since the start."""

    def __init__(self, path, events=CLOCK, read_bytes=None, runtime="hotspot"):
        self.path = path
        self.lead = [{"type": "header", "format": "memtraffic", "version": 1, "command": ["x"], "pid": 7}]
        self.lead[0] |= {"boottime": 0, "interval_ns": 10}
        if read_bytes:
            cpu = {"name": "cpu", "engine": "cpu", "point": "core_bus", "scope": "process", "method": ""}
            quality = {"read": "measured", "write": "measured", "total": "measured"}
            self.lead += [
                {"type": "source", "id": 0, "resolution_ns": 0, **cpu},
                {"type": "quality", "t": 1000, "source": 0, "quality": quality, "notes": []},
                {"type": "sample", "t": 1000, "v": [[read_bytes, 5, read_bytes + 5]]},
            ]
        self.lead.append(
            {"type": "sampler", "events": events, "registers": "arm64", "kernel": True, "objects": True}
        )
        self.lines = []
        self.add("agent", 0, runtime=runtime)
        self.add("code", 0, address=CODE, size=64, name="work", bytes=LOAD_FROM_X1 * 16, positions=[])

    def add(self, kind, t, pid=7, **fields):
        self.lines.append({"type": kind, "t": t, "pid": pid, **fields})

    def touch(self, t, address, count=1, pid=7, cpu=0):
        for _ in range(count):
            self.add("stack", t, pid, cpu=cpu, ips=[CODE + 8], regs=[0, address] + [0] * 31)

    def region(self, name, t0, t1, read_bytes=None):
        moved = [] if read_bytes is None else [[read_bytes, 0, read_bytes]]
        line = {"type": "region", "name": name, "pid": 7, "tid": 7, "t0": t0, "t1": t1}
        self.lead.append(line | {"from": [[t0, 0, t0]] * len(moved), "bytes": moved})

    def object(self, t, number, name, address, size=100):
        self.add("name", 999, id=number, name=name, file="", line=0)
        self.add(
            "object", t, id=number, address=address, size=size, weight=size, frames=[], **{"class": number}
        )

    def save(self):
        random.Random(1).shuffle(self.lines)
        self.path.write_text("".join(json.dumps(line) + "\n" for line in self.lead + self.lines))
        return self.path

    def weights(self, *arguments):
        return {one["site"]: one["weight"] for one in report(self.save(), "site", *arguments)["rows"]}
