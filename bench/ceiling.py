"""The ceiling beside likwid-bench's loads, and three loops' shares of it. Run it on an idle machine."""

import json
import os
import re
import subprocess
import tempfile
from pathlib import Path

from cost import MEMTRAFFIC, PROGRAMS, show, show_ratio

ROUNDS = 3
CPUS = len(os.sched_getaffinity(0))


def output_of(*command: str | Path) -> str:
    return subprocess.run(command, capture_output=True, text=True).stdout


def calibrate(file: Path) -> tuple[list[int], int]:
    """Bytes a second on all cores and on one, and the bytes of the array that was read."""
    file.unlink(missing_ok=True)
    ((number, unit),) = re.findall(r"how fast ([\d.]+) ([MG])B", output_of(MEMTRAFFIC, "calibrate", "--save"))
    saved = dict(re.findall(r"(\w+) = (\d+)", file.read_text()))
    rates = [int(saved[key]) for key in ("ceiling_bytes_per_s", "one_core_bytes_per_s")]
    return rates, round(float(number) * {"M": 1e6, "G": 1e9}[unit])


def likwid(kernel: str, size: int, threads: int) -> float:
    """Bytes a second, or 0 if this processor cannot run the kernel."""
    report = output_of("likwid-bench", "-t", kernel, "-i", "20", "-W", f"N:{size // 10**6}MB:{threads}")
    rate = re.search(r"^MByte/s:\s+([\d.]+)", report, re.M)
    return float(rate[1]) * 1e6 if rate else 0


def against_likwid(file: Path) -> None:
    kernels = re.findall(r"^(\w*load\w*) - ", output_of("likwid-bench", "-a"), re.M)
    ours, theirs = [], []
    for _ in range(ROUNDS):
        rates, size = calibrate(file)
        ours.append(rates)
        theirs += [[(likwid(kernel, size, threads), kernel) for threads in (CPUS, 1)] for kernel in kernels]
    for column, where in enumerate((f"{CPUS} cores", "one core")):
        rate, kernel = max(row[column] for row in theirs)
        best = max(row[column] for row in ours)
        show_ratio(f"ceiling on {where} / likwid-bench's {kernel}", best, rate, ">= 0.95", "GB/s", 1e9)


def shares(file: Path) -> None:
    aims = {"four_rows": "0.8-1.05", "one_row": "0.8-1.05", "compute": "< 0.25"}
    rounds = []
    for _ in range(2 * ROUNDS + 1):
        _, size = calibrate(file)
        flags = ["--source", "none", "--json", "-o", "-", *(f"--expect={region}={size}" for region in aims)]
        result = output_of(MEMTRAFFIC, "stat", *flags, PROGRAMS / "loops", str(CPUS), str(size))
        rounds.append(json.loads(result)["expectations"])
    for runs in zip(*rounds, strict=True):
        found = sorted(runs, key=lambda run: run["ceiling_share"])[ROUNDS]
        detail = f"{found['implied_bytes_per_s'] / 1e9:.3g} GB/s, {found['ceiling_verdict']}"
        show(
            f"{found['region']} on every core / ceiling",
            found["ceiling_share"],
            aims[found["region"]],
            detail,
        )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        os.environ["MEMTRAFFIC_CALIBRATION"] = f"{folder}/calibration"
        for part in (against_likwid, shares):
            part(Path(folder) / "calibration")
