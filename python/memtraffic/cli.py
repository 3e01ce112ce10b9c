"""The `memtraffic` command: workstation verbs run here, and device verbs in the native program."""

import gc
import importlib
import os
import signal
import sys
from pathlib import Path
from typing import NoReturn

from memtraffic import __version__, native
from memtraffic.errors import EXIT_USAGE, MemtrafficError, UsageError
from memtraffic.labels import printable

DEVICE_VERBS = ("stat", "record", "top", "doctor", "list", "calibrate")
WORKSTATION_VERBS = ("report", "diff")

HELP = """\
Usage: memtraffic [--adb[=SERIAL] [--root] [--push FILE]] VERB [OPTIONS]

Measures the bytes that the CPU, GPU and NPU read from and write to memory.

On this machine, or with --adb on a phone:
  stat       count the bytes that a command, a process or the system moves
  record     record a timeline, and optionally what causes the traffic
  top        watch the rates live
  doctor     show what can be measured here, and how to unblock the rest
  list       list the raw events and the free counters
  calibrate  check the counters against known traffic

On saved runs:
  report     show or export a recording or a result
  diff       compare two runs

  --adb[=SERIAL]  run the verb on the phone that adb sees, or on the one named
  --root          run it there through su
  --push FILE     send a file or folder that the command needs; may be repeated

With --adb, --frames traces the frames of any app, debuggable or not, and
--surface TEXT chooses among its surfaces.

Examples:
  memtraffic --adb stat --tokens --push model.gguf -- ./llama-bench -m model.gguf
  memtraffic --adb stat --app com.example.game --frames --duration 10
  memtraffic record -o run.jsonl -- ./bench
  memtraffic report run.jsonl -o run.html

'memtraffic VERB --help' gives a verb's options, and --version the version.
"""


def exec_native(args: list[str]) -> NoReturn:
    program = native.host_program()
    # The measured command must not inherit what Python changed at start-up: two ignored signals, and
    # LC_CTYPE where the locale was C.
    if sys.platform != "win32":
        signal.signal(signal.SIGPIPE, signal.SIG_DFL)
        signal.signal(signal.SIGXFSZ, signal.SIG_DFL)
    original = Path("/proc/self/environ").read_bytes().split(b"\0")
    environment = dict(entry.split(b"=", 1) for entry in original if entry.find(b"=") > 0)
    os.execve(program, [str(program), *args], environment)


def split_phone_options(args: list[str]) -> tuple[dict[str, str], list[str]]:
    """The --adb and --root that come before the verb, with their values, and the rest. A --push there
    joins the verb's own options."""
    options, pushes = {}, []
    while args and (args[0] == "--root" or args[0].partition("=")[0] in ("--adb", "--push")):
        word, *args = args
        if word == "--adb=":
            raise UsageError("--adb= has no serial after it; 'adb devices' lists them")
        if word == "--push" and args:
            word = f"--push={args.pop(0)}"
        name, _, value = word.partition("=")
        if name == "--push":
            pushes.append(word)
        else:
            options[name] = value
    if pushes and "--adb" not in options:
        raise UsageError("--push goes with --adb")
    if "--root" in options and "--adb" not in options:
        raise UsageError("--root goes with --adb; on this machine, use sudo")
    return options, [args[0], *pushes, *args[1:]] if args else []


def run(args: list[str]) -> int:
    options, args = split_phone_options(args)
    if not args:
        sys.stderr.write(HELP)
        return EXIT_USAGE
    verb = args[0]
    if verb in ("--help", "-h", "help"):
        sys.stdout.write(HELP)
        return 0
    if verb in ("--version", "-V"):
        print(f"memtraffic {__version__}")
        return 0
    if verb in WORKSTATION_VERBS:
        if options:
            raise UsageError(f"'{verb}' reads files on this machine, so leave out --adb")
        gc.disable()  # it would walk a long recording's lists again and again, and find nothing
        os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # or importing NumPy sets every core spinning
        return int(importlib.import_module(f"memtraffic.{verb}").main(args[1:]))
    if verb not in DEVICE_VERBS:
        hint = (
            f"a serial is written --adb={verb}" if options.get("--adb") == "" else "see 'memtraffic --help'"
        )
        raise UsageError(f"unknown verb '{verb}'; {hint}")
    if args[1:] and args[1].partition("=")[0] in ("--adb", "--root"):
        raise UsageError(f"{args[1]} goes before the verb, as in 'memtraffic --adb {verb} ...'")
    if not options:
        exec_native(args)
    from memtraffic import adb

    return adb.main(options["--adb"] or None, "--root" in options, args)


def complain(message: str, status: int) -> int:
    for line in f"memtraffic: {message}".split("\n"):
        print(printable(line), file=sys.stderr)
    return status


def main() -> int:
    try:
        status = run(sys.argv[1:])
        sys.stdout.flush()
        return status
    except MemtrafficError as error:
        return complain(str(error), error.exit_status)
    except MemoryError as error:
        error.__traceback__ = None  # its frames hold what filled the memory
        text = "this machine ran out of memory: record a shorter run, or with a longer --period or --interval"
        return complain(text, MemtrafficError.exit_status)
    except KeyboardInterrupt:
        return 128 + signal.SIGINT
    except OSError as error:
        # Python flushes again at exit, and would report the same failure as a traceback.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        if isinstance(error, BrokenPipeError):
            return 141  # as if by SIGPIPE, which Windows lacks
        where = f"{error.filename}: " if error.filename else ""
        return complain(f"{where}{error.strerror or error}", MemtrafficError.exit_status)
