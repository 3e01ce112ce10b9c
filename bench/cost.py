"""What measuring costs, beside `perf stat` and beside the bare system calls. Run it on an idle machine."""

import json
import os
import re
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

BUILD = Path(os.environ.get("MEMTRAFFIC_BUILD", Path(__file__).parent.parent / "build"))
PROGRAMS = BUILD / "tests"
MEMTRAFFIC = BUILD / "memtraffic"
STAT = [MEMTRAFFIC, "stat", "--require", "-o", os.devnull, "--"]
RECORD = [MEMTRAFFIC, "record", "--require"]
PERF = ["perf", "stat", "-e", "cpu-clock", "-o", os.devnull]

Command = list[str | Path]
Figures = dict[str, float]


def has_pmu() -> bool:
    return subprocess.run([*STAT, "true"], capture_output=True).returncode == 0


ENVIRONMENT = os.environ | ({} if has_pmu() else {"LD_PRELOAD": str(PROGRAMS / "libas_clock.so")})


def run(*command: str | Path, environment: dict[str, str] = ENVIRONMENT) -> Figures:
    """The NAME=NUMBER words that the command and the stopwatch around it print."""
    output = subprocess.check_output([PROGRAMS / "stopwatch", *command], env=environment, text=True)
    return {name: float(value) for name, value in re.findall(r"(\w+)=([\d.]+)", output)}


def take_turns(rounds: int, *commands: Command) -> list[Figures]:
    """Each command's median figures."""
    turns = [[run(*command) for command in commands] for _ in range(rounds)]
    return [
        {name: statistics.median(figures[name] for figures in runs) for name in runs[0]}
        for runs in zip(*turns, strict=True)
    ]


def show(what: str, value: float, target: str, detail: str) -> None:
    print(f"{what:<52} {value:>8.3g}  {target:<8} {detail}", flush=True)


def show_ratio(what: str, ours: float, theirs: float, target: str, unit: str, per: float = 1) -> None:
    show(what, ours / theirs, target, f"{ours / per:.4g} against {theirs / per:.4g} {unit}")


def markers_with_gpu() -> None:
    preloaded = f"{PROGRAMS / 'libas_adreno.so'} {ENVIRONMENT.get('LD_PRELOAD', '')}"
    with tempfile.NamedTemporaryFile() as result:
        stat: Command = [
            MEMTRAFFIC,
            "stat",
            "--require",
            "--source",
            "cpu,adreno",
            "--json",
            "-o",
            result.name,
            "--",
        ]
        busy = run(
            *stat, PROGRAMS / "marker_cost", "busy", environment=ENVIRONMENT | {"LD_PRELOAD": preloaded}
        )
        (region,) = json.loads(Path(result.name).read_text())["regions"]
    quality = f"ns; the GPU's figure is {region['sources'][-1]['quality']['total']}"
    show_ratio(
        "the same with an Adreno and every core busy", busy["ours_ns"], busy["bare_ns"], "<= 1.3", quality
    )


def markers() -> None:
    linked = run(*STAT, PROGRAMS / "marker_cost", "regions")
    show_ratio("region under stat / bare reads", linked["ours_ns"], linked["bare_ns"], "<= 1.15", "ns")
    markers_with_gpu()
    spaced = run(*STAT, PROGRAMS / "marker_cost", "spaced")
    show_ratio("one mark after a pause / bare reads", spaced["ours_ns"], spaced["bare_ns"], "", "ns")
    (alone,) = take_turns(301, [PROGRAMS / "marker_cost", "regions"])  # one run lasts only 2 ms
    loop = f"the timing loop alone takes {alone['bare_ns']:.2g} ns"
    show("region with nobody measuring, ns", alone["ours_ns"], "< 10", loop)
    session = run(PROGRAMS / "marker_cost", "session")
    show_ratio("session start and stop / bare reads", session["ours_ns"], session["bare_ns"], "<= 2", "ns")


def start_up() -> None:
    ours, perf = take_turns(101, [*STAT, "true"], [*PERF, "--", "true"])
    show_ratio("stat -- true, wall time / perf stat", ours["wall_ns"], perf["wall_ns"], "<= 0.22", "ms", 1e6)
    show_ratio("its peak memory / perf stat", ours["peak_kb"], perf["peak_kb"], "<= 0.16", "kB")


def recording_cost() -> None:
    sleep = ["sleep", "3"]
    ours, perf, bare = take_turns(
        15,
        [*RECORD, "-o", os.devnull, "--", *sleep],
        [*PERF, "-I", "10", "--", *sleep],
        [PROGRAMS / "bare_recorder", "sleep", "10", *sleep],
    )
    show_ratio(
        "record at 10 ms, CPU time / perf stat -I", ours["cpu_ns"], perf["cpu_ns"], "<= 0.8", "ms", 1e6
    )
    show_ratio("the same / bare loop", ours["cpu_ns"], bare["cpu_ns"], "<= 1.2", "ms", 1e6)


def ticks_kept() -> None:
    ours, bare = [], []
    for _ in range(5):
        lines = subprocess.check_output([*RECORD, "-I", "1", "-o", "-", "--", "sleep", "2"], env=ENVIRONMENT)
        ours.append(lines.count(b'"sample"'))
        bare.append(run(PROGRAMS / "bare_recorder", "sleep", "1", "sleep", "2")["ticks"])
    show_ratio("record at 1 ms, ticks / bare loop", *map(statistics.median, (ours, bare)), ">= 0.98", "ticks")


def kernel_ring() -> None:
    """Whether the kernel's own periodic reads would be cheaper, counting what they cost the program."""
    busy = ["sh", "-c", "i=0; while [ $i -lt 500000 ]; do i=$((i+1)); done"]
    try:
        ring, loop = take_turns(
            7, *([PROGRAMS / "bare_recorder", how, "10", *busy] for how in ("ring", "sleep"))
        )
    except subprocess.CalledProcessError:
        print("this kernel cannot write inherited counts to a ring")
        return
    show_ratio(
        "kernel ring / bare loop, recorder's CPU time", ring["own_cpu_ns"], loop["own_cpu_ns"], "", "ms", 1e6
    )
    show_ratio("the same, with the busy program's", ring["cpu_ns"], loop["cpu_ns"], "", "ms", 1e6)


def own_traffic() -> None:
    """The difference of two lengths of run, which leaves start-up out."""
    for caches in ("LL=4MiB", "I1=4KiB,D1=4KiB,LL=8KiB"):
        totals = []
        for seconds in ("1", "3"):
            model = [MEMTRAFFIC, "stat", "--source", "model", "--cache", caches, "--json", "-o", "-", "--"]
            inner = [*RECORD, "-o", os.devnull, "--", "sleep", seconds]
            result = json.loads(subprocess.check_output([*model, *inner], env=ENVIRONMENT))
            totals.append(result["sources"][0]["total_bytes"])
        per_second = (totals[1] - totals[0]) / 2
        show(
            f"own traffic, % of 1 GB/s, {caches}",
            per_second / 1e7,
            "< 0.1",
            f"{per_second:.0f} B/s, modelled",
        )


def scaling() -> None:
    load = PROGRAMS / "marker_cost"
    with tempfile.TemporaryDirectory() as folder:
        cases: dict[str, Callable[[int], Command]] = {
            "regions (1 to 10 million)": lambda n: [*STAT, load, "load", "1", str(n * 1_000_000)],
            "threads (8 to 80)": lambda n: [*STAT, load, "load", str(n * 8), str(10_000 // n)],
            "threads and regions": lambda n: [*STAT, load, "load", str(n * 8), "2000"],
            "threads and bare reads": lambda n: [*STAT, load, "bare-load", str(n * 8), "2000"],
            "recording length": lambda n: [*RECORD, "-I", "1", "-o", f"{folder}/{n}", "--", "sleep", str(n)],
        }
        for what, command in cases.items():
            small, large = run(*command(1)), run(*command(10))
            show_ratio(f"10 times the {what}, CPU time", large["cpu_ns"], small["cpu_ns"], "~ 10", "ms", 1e6)
            show_ratio("  and peak memory", large["peak_kb"], small["peak_kb"], "", "kB")


if __name__ == "__main__":
    if "LD_PRELOAD" in ENVIRONMENT:
        print("No PMU here: hardware events are opened as cpu-clock.")
    for part in (markers, start_up, recording_cost, ticks_kept, kernel_ring, own_traffic, scaling):
        if part.__name__ in sys.argv[1:] or len(sys.argv) == 1:
            part()
