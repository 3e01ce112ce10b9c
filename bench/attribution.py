"""What `record --stacks` and `--objects` cost a whole program at the default rate.

Each round runs the program alone and under each flag, in an order that changes, and gives one ratio for each
flag. The table has their medians, and in brackets their quartiles. CPU time includes memtraffic's own.
Elapsed time means something only on an idle machine.
"""

import argparse
import itertools
import json
import os
import resource
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

import real_programs
import support

Command = Sequence[str | Path]
FLAGS = ("--stacks", "--objects")
LIMIT = 0.05


class Case(NamedTuple):
    name: str
    command: Command
    limit: float | None
    """The most that recording may add to the elapsed time; None for a case that only shows the worst, and
    gets half the rounds."""
    runtime: str = "native"
    """The recorder that --objects must have loaded."""


class Times(NamedTuple):
    elapsed: float
    cpu: float


def timed(command: Command) -> Times:
    before, start = resource.getrusage(resource.RUSAGE_CHILDREN), time.perf_counter()
    subprocess.run(command, check=True, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    elapsed, after = time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN)
    return Times(elapsed, after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime)


def timed_recording(case: Case, flag: str, path: Path) -> Times:
    """A recording that did less than its job would look cheap, so it ends the benchmark."""
    times = timed([support.MEMTRAFFIC, "record", flag, "-o", path, "--", *case.command])
    lines = [json.loads(line) for line in path.read_text().splitlines()]
    path.unlink()
    types = {line["type"] for line in lines}
    if "stack" not in types or "lost" in types:
        sys.exit(f"{case.name}: {flag} took no samples, or lost something")
    if flag == "--objects" and not any(line.get("runtime") == case.runtime for line in lines):
        sys.exit(f"{case.name}: the {case.runtime} recorder did not run")
    return times


def added(pairs: list[tuple[float, float]]) -> tuple[float, str]:
    """The median of what recording added, and that as text with its quartiles."""
    low, median, high = statistics.quantiles((recorded / alone - 1 for recorded, alone in pairs), n=4)
    return median, f"{median:+7.1%} ({low:+6.1%} to {high:+6.1%})"


def measure(case: Case, rounds: int, folder: Path) -> None:
    timed(case.command)  # fills the page cache
    times: dict[str, list[Times]] = {flag: [] for flag in ("", *FLAGS)}
    for order in itertools.islice(itertools.cycle(itertools.permutations(times)), rounds):
        for flag in order:
            times[flag].append(
                timed_recording(case, flag, folder / "run.jsonl") if flag else timed(case.command)
            )
    print(f"{case.name}: {statistics.median(one.elapsed for one in times['']):.2f} s alone")
    for flag in FLAGS:
        pairs = list(zip(times[flag], times[""], strict=True))
        median, elapsed = added([(recorded.elapsed, alone.elapsed) for recorded, alone in pairs])
        _, cpu = added([(recorded.cpu, alone.cpu) for recorded, alone in pairs])
        verdict = f"  over the limit of {case.limit:.0%}" if case.limit and median > case.limit else ""
        print(f"  {flag:10} elapsed {elapsed}  CPU {cpu}{verdict}", flush=True)


def run(cases_in: Callable[[Path], list[Case]], default_rounds: int) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--rounds", type=int, default=default_rounds, help="a multiple of 6 has each order equally"
    )
    parser.add_argument("--only", default="", metavar="TEXT", help="the cases with this in their name")
    args = parser.parse_args()
    if args.rounds < 3:
        parser.error("quartiles take 3 rounds or more")
    with tempfile.TemporaryDirectory() as folder:
        for case in cases_in(Path(folder)):
            if args.only in case.name:
                measure(case, args.rounds if case.limit else max(args.rounds // 2, 3), Path(folder))


def native_cases(folder: Path) -> list[Case]:
    programs = support.ROOT / "tests/attribution"
    for name in ("nine_to_one", "rough_host"):
        flags = ["-O2", "-fno-omit-frame-pointer", "-D_GNU_SOURCE", "-pthread", "-w"]
        subprocess.run(["cc", *flags, programs / f"{name}.c", "-o", folder / name, "-ldl"], check=True)
    objects = "for _ in range(16): sorted({str(i): [i] * 80 for i in range(20000)})"
    real_programs.write_model(folder / "model.gguf", vocabulary=8192)
    os.environ.update(real_programs.LLAMA_ENV)
    tokens = ["-m", folder / "model.gguf", "-p", "0", "-n", "64", "-r", "8", "-t", "1"]
    return [
        Case("llama-bench", [real_programs.llama("llama-bench"), *tokens], LIMIT),
        Case("reading two arrays", [folder / "nine_to_one", "200"], LIMIT),
        Case("Python making lists", [sys.executable, "-c", objects], LIMIT),
        Case("only malloc and free", [folder / "rough_host", "small"], None),
    ]


if __name__ == "__main__":
    run(native_cases, default_rounds=18)
