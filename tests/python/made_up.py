"""Recordings and results for tests, and the command that reads them."""

import json
import subprocess
import sys
from pathlib import Path

SAMPLES = Path(__file__).parent / "samples"
START = 5_000_000_000_000
MS = 1_000_000
MEASURED = {"read": "measured", "write": "measured", "total": "measured"}
DEVICE = {"model": "Made up", "kernel": "6.1", "machine": "aarch64"}
CPU = {"name": "cpu", "engine": "cpu", "point": "core_bus", "scope": "process", "method": "counted"}
GPU = {"name": "mali", "engine": "gpu", "point": "gpu_bus", "scope": "system", "method": "beats"}
HOSTILE = '=cmd|</script><img src=x onerror="window.broken=1"><b>\x1b[2J,;\n%{x} é'


def run(*args, status=0, **options):
    command = [sys.executable, "-m", "memtraffic", *map(str, args)]
    done = subprocess.run(command, capture_output=True, encoding="utf-8", **options)
    assert done.returncode == status and "Traceback" not in done.stderr, done.stderr
    return done


def triple(read, write):
    return [read, write, None if None in (read, write) else read + write]


def figure(read, write, quality=MEASURED):
    moved = dict(zip(MEASURED, triple(read, write), strict=True))
    words = {d: "unavailable" if moved[d] is None else quality[d] for d in moved}
    return {f"{d}_bytes": count for d, count in moved.items()} | {"quality": words}


def result(sources, **fields):
    head = {"format": "memtraffic.result", "version": 1, "command": ["./bench"], "exit_status": 0}
    rest = {"duration_ns": 40 * MS, "device": DEVICE, "sources": sources, "unavailable": [], "regions": []}
    return head | rest | fields


class Lines:
    """A recording, line by line. Times are in milliseconds from the start."""

    def __init__(self, *sources, quality=MEASURED, **header):
        self.sources = sources or [CPU]
        head = {"type": "header", "format": "memtraffic", "version": 1, "command": ["./bench"], "pid": 70}
        self.lines = [head | {"device": DEVICE, "boottime": START, "interval_ns": 10 * MS} | header]
        for number, source in enumerate(self.sources):
            self.lines.append({"type": "source", "id": number, "resolution_ns": 0} | source)
        for number in range(len(self.sources)):
            self.add("quality", t=START, source=number, quality=quality, notes=[])

    def add(self, kind, /, **fields):
        self.lines.append({"type": kind, **fields})
        return self

    def sample(self, ms, *readings):
        return self.add("sample", t=START + ms * MS, v=[r and triple(*r) for r in readings])

    def region(self, name, first_ms, last_ms, origin, moved, tid=70, **more):
        times = {"t0": START + first_ms * MS, "t1": START + last_ms * MS}
        origins, amounts = ([pair and triple(*pair)] * len(self.sources) for pair in (origin, moved))
        return self.add(
            "region", name=name, pid=70, tid=tid, **times, **{"from": origins}, bytes=amounts, **more
        )

    def noted(self, source=0, **passing):
        """A quality line whose notes are all of lost bytes. Each code says whether it is passing."""
        low = {direction: ["low"] for direction in MEASURED}
        notes = [{"code": code, "text": code, "doubts": low, "passing": it} for code, it in passing.items()]
        quality = dict.fromkeys(MEASURED, "lower_bound")
        return self.add("quality", t=START, source=source, quality=quality, doubts=low, notes=notes)

    def incident(self, code, first_ms, last_ms):
        return self.add("incident", source=0, code=code, t0=START + first_ms * MS, t1=START + last_ms * MS)

    def end(self, ms, *totals):
        sources = [source | figure(*pair) for source, pair in zip(self.sources, totals, strict=True)]
        return self.add("end", t=START + ms * MS, exit_status=0, result=result(sources, duration_ns=ms * MS))

    def text(self):
        return "".join(json.dumps(line, ensure_ascii=False) + "\n" for line in self.lines)

    def save(self, path):
        path.write_text(self.text(), encoding="utf-8")
        return path


def bursts(name="token", **header):
    """1000 and 100 bytes in the first 10 ms, nothing for 20 ms, then 3000 and 300; cut short after that."""
    lines = Lines(**header).sample(10, (1000, 100)).sample(20, (1000, 100)).sample(30, (1000, 100))
    lines.region(name, 1, 9, (0, 0), (1000, 100)).region(name, 31, 39, (1000, 100), (3000, 300))
    return lines.sample(40, (4000, 400))
