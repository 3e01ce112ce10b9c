"""`--adb record --objects --app`: copies the JVMTI agent into the app and attaches it.

Only the shell may attach an agent, and memtraffic runs as the app. So we choose the address at which they
will meet, attach first, and leave the agent to wait for the recording.
"""

import os
import secrets
from collections.abc import Callable
from itertools import pairwise
from pathlib import Path

from memtraffic import native
from memtraffic.adb.device import Device
from memtraffic.adb.discovery import AdbError

AGENT_VARIABLE = "MEMTRAFFIC_JAVA_AGENT"
LIBRARY = "libmemtraffic-jvmti.so"

# An app may run code only from its own folder. A loaded copy must not change, so we rename over it.
_COPY = """mkdir -p code_cache && cd code_cache &&
{ cmp -s "$1" "$2" || { cp -f "$1" "$2.new" && chmod 500 "$2.new" && mv -f "$2.new" "$2"; }; } && pwd"""


def _value_of(flag: str, options: list[str]) -> str | None:
    joined = [word.removeprefix(f"{flag}=") for word in options if word.startswith(f"{flag}=")]
    apart = [value for word, value in pairwise(options) if word == flag]
    return next(iter(joined + apart), None)


def _find_library() -> Path:
    named = os.environ.get(AGENT_VARIABLE)
    path = Path(named).expanduser() if named else native.folder("android") / LIBRARY
    if not path.is_file():
        raise AdbError(f"there is no {path}: build the agent with the NDK, and name it in {AGENT_VARIABLE}")
    return path


def _processes(device: Device, package: str) -> list[str]:
    """An app's processes are named PACKAGE or PACKAGE:SUFFIX."""
    rows = (line.split() for line in device.run(["ps", "-A", "-o", "PID,NAME"]).splitlines())
    return [row[0] for row in rows if len(row) == 2 and row[1].partition(":")[0] == package]


def _attach(device: Device, package: str, address: str) -> None:
    library = _find_library()
    if not (pids := _processes(device, package)):
        raise AdbError("it is not running")
    pushed = device.push(library, LIBRARY)
    folder = device.run(["run-as", package, "sh", "-c", _COPY, "sh", pushed, LIBRARY]).strip()
    for pid in pids:
        device.run(["cmd", "activity", "attach-agent", pid, f"{folder}/{LIBRARY}=address={address}"])


def attach_to_app(device: Device, verb: str, options: list[str], say: Callable[[str], None]) -> list[str]:
    """The options to add to the verb's. An app is recorded even without the agent."""
    package = _value_of("--app", options)
    if verb != "record" or "--objects" not in options or not package:
        return []
    address = f"memtraffic-agents-{secrets.token_hex(8)}/{secrets.token_hex(8)}"
    try:
        _attach(device, package, address)
    except AdbError as error:
        say(f"cannot attach the Java agent to {package}: {error}")
    if _value_of("--object-size", options):
        say("--object-size does not reach an app's agent, which follows every object from 12 KiB")
    return [f"--agent-address={address}"]
