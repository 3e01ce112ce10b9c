#!/usr/bin/env python3
"""Times `memtraffic report --trace` on a made-up game at 120 Hz: ten minutes of it, and ten times that.

The recording has two sources every 2 ms, as `--frames` makes it. Other lengths may be given in minutes.
"""

import json
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

from perfetto.protos.perfetto.trace.perfetto_trace_pb2 import Trace
from report_scale import cost

SECOND = 10**9
FRAME_RATE, SAMPLE_RATE, CPUS = 120, 500, 8
START, BOOTED = 10**14, 1_800_000_000 * SECOND
GAME, COMPOSITOR = 4242, 600
BYTES_A_SAMPLE = 12_000_000
# The sections of one frame, where None closes the innermost.
SECTIONS = {
    GAME: [
        *("Choreographer#doFrame {frame}", None, "dequeueBuffer", None, "eglSwapBuffers"),
        *("queueBuffer", "queueBuffer", "SurfaceView[game]#1(BLAST Consumer)1: {slot}", *[None] * 4),
    ],
    COMPOSITOR: [*("commit {frame}", "latchBuffer", None, None), *("composite", "present", None, None) * 2],
}


def recording_lines(seconds: int) -> Iterator[dict[str, object]]:
    header = {"type": "header", "format": "memtraffic", "version": 1, "command": ["./game"], "pid": GAME}
    yield header | {"boottime": START, "realtime": BOOTED + START, "interval_ns": SECOND // SAMPLE_RATE}
    quality = dict.fromkeys(("read", "write", "total"), "measured")
    for number, (name, point) in enumerate({"cpu": "core_bus", "gpu": "gpu_bus"}.items()):
        place = {"engine": name, "point": point, "scope": "system"}
        yield {"type": "source", "id": number, "name": name, "method": "made up", **place}
        yield {"type": "quality", "t": START, "source": number, "quality": quality, "notes": []}
    for tick in range(1, seconds * SAMPLE_RATE + 1):
        moved = tick * BYTES_A_SAMPLE
        yield {
            "type": "sample",
            "t": START + tick * SECOND // SAMPLE_RATE,
            "v": [[moved, moved, 2 * moved]] * 2,
        }


def trace_pieces(seconds: int) -> Iterator[bytes]:
    """Each second has a bundle for each CPU, and the threads move to another CPU at every frame."""
    clocks = [{"clock_id": 6, "timestamp": START}, {"clock_id": 1, "timestamp": BOOTED + START}]
    yield Trace(packet=[{"clock_snapshot": {"clocks": clocks}}]).SerializeToString()
    for second in range(seconds):
        trace = Trace(packet=[{"ftrace_events": {"cpu": cpu}} for cpu in range(CPUS)])
        for frame in range(second * FRAME_RATE, (second + 1) * FRAME_RATE):
            time, events = (
                START + frame * SECOND // FRAME_RATE,
                trace.packet[frame % CPUS].ftrace_events.event,
            )
            for pid, names in SECTIONS.items():
                for name in names:
                    time += 200_000
                    text = f"B|{pid}|{name.format(frame=frame, slot=frame % 3)}\n" if name else f"E|{pid}\n"
                    events.add(timestamp=time, pid=pid).print.buf = text
        yield trace.SerializeToString()


def measure(folder: Path, seconds: int) -> tuple[float, float, float]:
    """The trace's megabytes, CPU seconds and peak megabytes."""
    recording, trace, result = folder / "run.jsonl", folder / "run.pftrace", folder / "result.json"
    with recording.open("w") as lines:
        lines.writelines(json.dumps(line, separators=(",", ":")) + "\n" for line in recording_lines(seconds))
    with trace.open("wb") as packets:
        packets.writelines(trace_pieces(seconds))
    _, cpu, peak = cost(
        "-m", "memtraffic", "report", str(recording), "--trace", str(trace), "-o", str(result)
    )
    frames = json.loads(result.read_text())["regions"][0]
    assert (frames["name"], frames["count"]) == ("frame", seconds * FRAME_RATE - 1)
    return trace.stat().st_size / 1e6, cpu, peak


def main() -> None:
    print("minutes  trace MB  CPU s  peak MB  x trace  x CPU  x peak")
    first = None
    for minutes in map(int, sys.argv[1:] or (10, 100)):
        with tempfile.TemporaryDirectory() as folder:
            figures = measure(Path(folder), 60 * minutes)
        first = first or figures
        ratios = [figure / earlier for figure, earlier in zip(figures, first, strict=True)]
        print(
            f"{minutes:7}",
            "{:9.0f} {:6.1f} {:8.0f} {:8.1f} {:6.1f} {:7.1f}".format(*figures, *ratios),
            flush=True,
        )


if __name__ == "__main__":
    main()
