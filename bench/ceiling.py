"""The ceiling that `calibrate` finds, beside likwid-bench's loads. Run it on an idle machine."""

import os
import re
import subprocess
import tempfile
from pathlib import Path

from cost import MEMTRAFFIC, show_ratio

ROUNDS = 3
CPUS = len(os.sched_getaffinity(0))


def calibrate(file: Path) -> tuple[int, int, str]:
    """Bytes a second on all cores and on one, and the size of the array."""
    file.unlink(missing_ok=True)
    environment = os.environ | {"MEMTRAFFIC_CALIBRATION": str(file)}
    output = subprocess.run(
        [MEMTRAFFIC, "calibrate", "--save"], env=environment, capture_output=True, text=True
    )
    saved = dict(re.findall(r"(\w+) = (\d+)", file.read_text()))
    ((number, unit),) = re.findall(r"how fast ([\d.]+) ([MG])B", output.stdout)
    size = f"{round(float(number) * (1000 if unit == 'G' else 1))}MB"
    return int(saved["ceiling_bytes_per_s"]), int(saved["one_core_bytes_per_s"]), size


def likwid(kernel: str, size: str, threads: int) -> float:
    """Bytes a second, or 0 if this processor cannot run the kernel."""
    command = ["likwid-bench", "-t", kernel, "-i", "20", "-W", f"N:{size}:{threads}"]
    rate = re.search(
        r"^MByte/s:\s+([\d.]+)", subprocess.run(command, capture_output=True, text=True).stdout, re.M
    )
    return float(rate[1]) * 1e6 if rate else 0


def against_likwid(file: Path) -> None:
    kernels = re.findall(
        r"^(\w*load\w*) - ", subprocess.check_output(["likwid-bench", "-a"], text=True), re.M
    )
    ours, theirs = [], []
    for _ in range(ROUNDS):
        *rates, size = calibrate(file)
        ours.append(rates)
        theirs += [
            [(likwid(kernel, str(size), threads), kernel) for threads in (CPUS, 1)] for kernel in kernels
        ]
    for column, where in enumerate((f"{CPUS} cores", "one core")):
        rate, kernel = max(row[column] for row in theirs)
        best = max(float(row[column]) for row in ours)
        show_ratio(f"ceiling on {where} / likwid-bench's {kernel}", best, rate, ">= 0.95", "GB/s", 1e9)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        against_likwid(Path(folder) / "calibration")
