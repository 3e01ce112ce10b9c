#!/usr/bin/env python3
"""Times `memtraffic report` on a made-up hour at 100 Hz, with three sources and 60 frames a second.

Each format's CPU time is also given as a multiple of merely parsing the file's lines in Python. The two
take turns, and the table has the turn whose multiple is the median.
"""

import json
import os
import random
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

SECONDS, RATE, FRAME_RATE = 3600, 100, 60
SOURCES = {"cpu": "core_bus", "mali": "gpu_bus", "dram": "dram"}
START = 10**14
TURNS = 5
PARSE = "import json, sys\nfor line in open(sys.argv[1]): json.loads(line)"


def made_up_lines() -> Iterator[dict[str, object]]:
    """With no end line, so that every figure has to be worked out."""
    header = {"type": "header", "format": "memtraffic", "version": 1, "command": ["./game"], "pid": 1}
    yield header | {"boottime": START, "interval_ns": 10**9 // RATE}
    quality = dict.fromkeys(("read", "write", "total"), "measured")
    for number, (name, point) in enumerate(SOURCES.items()):
        place = {"engine": "system", "point": point, "scope": "system"}
        yield {"type": "source", "id": number, "name": name, "method": "made up", **place}
        yield {"type": "quality", "t": START, "source": number, "quality": quality, "notes": []}
    chance = random.Random(1)
    totals = [[0, 0, 0] for _ in SOURCES]
    for tick in range(1, SECONDS * RATE + 1):
        now = START + tick * 10**9 // RATE + chance.randrange(50_000)
        pairs = [(chance.randrange(40_000_000), chance.randrange(9_000_000)) for _ in SOURCES]
        moved = [[read, write, read + write] for read, write in pairs]
        if tick * FRAME_RATE % RATE < FRAME_RATE:
            times = {"t0": now - 9_000_000, "t1": now}
            yield {
                "type": "region",
                "name": "frame",
                "pid": 1,
                "tid": 1,
                **times,
                "from": totals,
                "bytes": moved,
            }
        totals = [[a + b for a, b in zip(*pair, strict=True)] for pair in zip(totals, moved, strict=True)]
        yield {"type": "sample", "t": now, "v": totals}


def cost(*arguments: str) -> tuple[float, float, float]:
    """Elapsed and CPU seconds, and peak megabytes."""
    environment = os.environ | {"PYTHONPATH": str(Path(__file__).resolve().parent.parent / "python")}
    began = time.monotonic()
    child = subprocess.Popen([sys.executable, *arguments], env=environment, stderr=subprocess.DEVNULL)
    _, status, usage = os.wait4(child.pid, 0)
    if status:
        sys.exit(f"failed: {arguments}")
    return time.monotonic() - began, usage.ru_utime + usage.ru_stime, usage.ru_maxrss * 1024 / 1e6


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        recording = Path(folder, "hour.jsonl")
        with recording.open("w") as out:
            out.writelines(json.dumps(line, separators=(",", ":")) + "\n" for line in made_up_lines())
        print(f"{recording.stat().st_size / 1e6:.0f} MB")
        print("format    elapsed s  CPU s  x parsing  peak MB  output MB")
        for form in sys.argv[1:] or ("text", "html", "perfetto"):
            report, turns = Path(folder, form), []
            for _ in range(TURNS):
                _, parsing, _ = cost("-c", PARSE, str(recording))
                elapsed, cpu, peak = cost(
                    "-m", "memtraffic", "report", str(recording), "--format", form, "-o", str(report)
                )
                turns.append((cpu / parsing, elapsed, cpu, peak))
            multiple, elapsed, cpu, peak = sorted(turns)[TURNS // 2]
            size = report.stat().st_size / 1e6
            print(f"{form:8} {elapsed:10.1f} {cpu:6.1f} {multiple:10.2f} {peak:8.0f} {size:10.1f}")


if __name__ == "__main__":
    main()
