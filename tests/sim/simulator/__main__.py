"""Runs a command on a simulated device, with the terminal's own streams."""

import argparse
import json
import signal
import subprocess
import sys

import support

from .description import device_names
from .device import device


def option(text):
    name, _, value = text.partition("=")
    return name, json.loads(value)


def build_launcher():
    """`make` alone builds none of the tests' programs."""
    launcher = support.program("launcher")
    if not launcher.exists():
        launcher.parent.mkdir(parents=True, exist_ok=True)
        source = support.ROOT / "tests/programs/launcher.c"
        subprocess.run(["cc", "-D_GNU_SOURCE", "-o", launcher, source], check=True)


def main():
    parser = argparse.ArgumentParser(prog="python -m sim.simulator", description=__doc__)
    parser.add_argument("-o", dest="options", action="append", type=option, default=[], metavar="NAME=JSON")
    parser.add_argument("device", help=f"a folder, or one of: {', '.join(device_names())}")
    parser.add_argument("command", nargs="+")
    arguments = parser.parse_args()
    build_launcher()
    simulated = device(arguments.device, **dict(arguments.options))
    run = simulated.start_program(*arguments.command, capture=False)
    # The terminal signals the command too, and it needs its supervisor until it has finished.
    for number in (signal.SIGINT, signal.SIGQUIT, signal.SIGHUP):
        signal.signal(number, signal.SIG_IGN)
    signal.signal(signal.SIGTERM, lambda number, _: run.signal(number))
    status = run.wait(timeout=None).status
    return status if status >= 0 else 128 - status


sys.exit(main())
