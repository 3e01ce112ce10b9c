"""Perfetto traces and Chrome-format profiles as regions and rows of a recording. See docs/traces.md.

    packets, perfetto    the file, and what its packets hold      chrome     JSON profiles
    ftrace, atrace       markers, paired into sections            overlay    adding them to a recording
    frames               surfaces and their frames                capture    perfetto on a phone
    *_counters           gpu.counters and linux.perf as rows      session    one run with --frames

Only the options are here, since loading Perfetto's protos takes longer than most reports.
"""

import argparse
import contextlib
import re

from memtraffic import progress
from memtraffic.errors import UsageError
from memtraffic.recording import Recording
from memtraffic.traces.request import BusWidth, Request, parse_skips

_MAX_CPUS = 4096


def _pids(text: str) -> list[int]:
    if not re.fullmatch(r"[0-9]{1,10}([,\s]+[0-9]{1,10})*", text.strip()):
        raise argparse.ArgumentTypeError(f"'{text}' is not a list of process ids")
    return [int(word) for word in re.findall("[0-9]+", text)]


def _bus_width(text: str) -> BusWidth:
    cpus = r"[0-9]{1,4}(?:-[0-9]{1,4})?"
    match = re.fullmatch(rf"(?:({cpus}(?:,{cpus})*)=)?([0-9]{{1,4}}(?:\.[0-9]+)?)B?", text.replace(" ", ""))
    if not match or not float(match[2]):
        raise argparse.ArgumentTypeError(f"'{text}' is not a number of bytes, such as 16 or 4-7=32")
    runs = [[int(end) for end in run.split("-")] for run in match[1].split(",")] if match[1] else []
    if any(not run[0] <= run[-1] < _MAX_CPUS for run in runs):
        raise argparse.ArgumentTypeError(f"'{match[1]}' is not a list of CPUs, such as 0-3,7")
    return BusWidth(float(match[2]), [cpu for run in runs for cpu in range(run[0], run[-1] + 1)])


def add_arguments(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("traces")
    add = group.add_argument
    add(
        "--trace",
        action="append",
        default=[],
        help="a Perfetto trace or Chrome-format profile of the same run",
    )
    add("--pid", type=_pids, metavar="PID,...", help="take these processes' sections, not the recording's")
    add("--app", metavar="PACKAGE", help="likewise, by the name of an Android app")
    add("--surface", metavar="TEXT", help="take the frames of the surface whose name holds this")
    add("--skip", action="append", metavar="[NAME=]N", help="leave out the trace's first N instances")
    add("--trace-start", type=int, metavar="NS", help="the time from which a JSON profile counts")
    add("--bus-width", type=_bus_width, action="append", metavar="[CPUS=]BYTES", help="of a linux.perf count")


def lay_over(loaded: object, args: argparse.Namespace) -> None:
    """Adds what the options ask for to the file that `report` has loaded."""
    if not args.trace:
        options = ("pid", "app", "surface", "skip", "trace_start", "bus_width")
        if given := [option for option in options if getattr(args, option) is not None]:
            raise UsageError(f"--{given[0].replace('_', '-')} goes with --trace")
        return
    if not isinstance(loaded, Recording):
        raise UsageError(f"{args.file} is a result, which has only totals; --trace needs 'memtraffic record'")
    from memtraffic.traces import overlay

    widths = sorted(args.bus_width or [], key=lambda width: bool(width.cpus))
    skips = parse_skips(args.skip or [])
    request = Request(args.pid or (), args.app, args.surface, args.trace_start, widths, skips)
    for name in args.trace:
        with progress.showing(f"reading {name}") if progress.is_large(name) else contextlib.nullcontext():
            overlay.lay_over(loaded, name, request)
    overlay.warn_of_unused_skips(loaded, request)
