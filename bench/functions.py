"""What regions at functions cost, beside markers and beside a run without them. Run it on an idle machine."""

import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import real_programs
from cost import ENVIRONMENT, PROGRAMS, STAT, Command, show, show_ratio

ROUNDS = 15


def output(flags: list[str], command: Command, environment: dict[str, str]) -> str:
    words = [*STAT[:-1], *flags, "--", *command]
    return subprocess.check_output(words, env=ENVIRONMENT | environment, text=True, stderr=subprocess.DEVNULL)


def medians(text: str) -> list[float]:
    return [
        statistics.median(map(float, column))
        for column in zip(*map(str.split, text.splitlines()), strict=True)
    ]


def against_markers() -> None:
    program = PROGRAMS / "function_cost"
    hooked, marked = medians(output(["--region", "hooked"], [program, "hot"], {}))
    (cold,) = medians(output(["--region", "hooked"], [program, "cold"], {}))
    (bare,) = medians(subprocess.check_output([program, "bare"], text=True))
    show_ratio("region at a function / one made by markers", hooked, marked, "<= 6", "us", 1e3)
    show_ratio("two bare ptrace stops / the same", bare, marked, "", "us", 1e3)
    show("region at a function with cold caches, us", cold / 1e3, "", "")


def show_slowdown(what: str, rate: Callable[[list[str]], float], flag: str) -> None:
    turns = [(rate([]), rate([flag])) for _ in range(ROUNDS)]
    losses = [100 * (1 - hooked / plain) for plain, hooked in turns]
    low, middle, high = statistics.quantiles(losses)
    usual = statistics.median(plain for plain, _ in turns)
    detail = f"of {usual:.4g} a second; quartiles {low:.2g} and {high:.2g}"
    show(f"{what} lost with {flag}, %", middle, "< 1", detail)


def tokens() -> None:
    with tempfile.TemporaryDirectory() as folder:
        model = Path(folder) / "model.gguf"
        real_programs.write_model(model, layers=36)  # about the size of SmolLM2-135M
        command: Command = [
            real_programs.llama("llama-bench"),
            "-m",
            model,
            "-p",
            "0",
            "-n",
            "32",
            "-o",
            "json",
        ]
        command += ["-r", "3", "-t", str(os.cpu_count())]

        def rate(flags: list[str]) -> float:
            return float(json.loads(output(flags, command, real_programs.LLAMA_ENV))[0]["avg_ts"])

        show_slowdown("llama-bench's tokens", rate, "--tokens")


def frames() -> None:
    with real_programs.display() as display:

        def seconds(flags: list[str], count: int) -> float:
            start = time.perf_counter()
            output(flags, ["vkcube", "--c", str(count)], display)
            return time.perf_counter() - start

        # The difference of two lengths of run leaves start-up out.
        show_slowdown(
            "vkcube's frames", lambda flags: 300 / (seconds(flags, 310) - seconds(flags, 10)), "--frames"
        )


if __name__ == "__main__":
    for part in (against_markers, tokens, frames):
        if part.__name__ in sys.argv[1:] or len(sys.argv) == 1:
            part()
