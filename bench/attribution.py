"""What `record --stacks` and `--objects` cost at the default rate, as ratios of runs that take turns.

CPU time includes memtraffic's own. Elapsed time means something only on an idle machine.
"""

import argparse
import resource
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import support

Command = Sequence[str | Path]


class Case(NamedTuple):
    name: str
    command: Command
    limit: float | None
    """The most that --objects may add to the time; None for a case that only shows the worst."""


def native_cases(folder: Path) -> list[Case]:
    programs = support.ROOT / "tests/attribution"
    for name in ("nine_to_one", "rough_host"):
        flags = ["-O2", "-fno-omit-frame-pointer", "-D_GNU_SOURCE", "-pthread", "-w"]
        subprocess.run(["cc", *flags, programs / f"{name}.c", "-o", folder / name, "-ldl"], check=True)
    objects = "for _ in range(40): sorted({str(i): [i] * 80 for i in range(20000)})"
    return [
        Case("reading two arrays", [folder / "nine_to_one", "400"], 0.05),
        Case("Python making lists", [sys.executable, "-c", objects], 0.05),
        Case("only malloc and free", [folder / "rough_host", "small"], None),
    ]


def timed(command: Command) -> tuple[float, float]:
    """Elapsed and CPU seconds."""
    before, start = resource.getrusage(resource.RUSAGE_CHILDREN), time.perf_counter()
    subprocess.run(command, check=True, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    elapsed, after = time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN)
    return elapsed, after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def measure(case: Case, rounds: int) -> None:
    ratios: dict[str, list[list[float]]] = {"--stacks": [], "--objects": []}
    for _ in range(rounds):
        alone = timed(case.command)
        for flag, found in ratios.items():
            recorded = timed([support.MEMTRAFFIC, "record", flag, "-o", "-", "--", *case.command])
            found.append([with_us / without - 1 for with_us, without in zip(recorded, alone, strict=True)])
    for flag, found in ratios.items():
        elapsed, cpu = (statistics.median(column) for column in zip(*found, strict=True))
        spread = f"{min(one[1] for one in found):+.1%} to {max(one[1] for one in found):+.1%}"
        verdict = f"  over the limit of {case.limit:.0%}" if case.limit and elapsed > case.limit else ""
        print(
            f"{case.name:22} {flag:10} elapsed {elapsed:+7.1%}  CPU {cpu:+7.1%} ({spread}){verdict}",
            flush=True,
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=9)
    rounds = parser.parse_args().rounds
    with tempfile.TemporaryDirectory() as folder:
        for case in native_cases(Path(folder)):
            measure(case, rounds)


if __name__ == "__main__":
    main()
