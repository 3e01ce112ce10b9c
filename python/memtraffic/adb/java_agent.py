"""`--adb record --objects --app`: copies the JVMTI agent into the app and attaches it.

Only the shell may attach an agent, and memtraffic runs as the app. So we choose the address at which they
will meet, attach first, and leave the agent to wait for the recording.
"""

import os
import secrets
from collections.abc import Callable
from pathlib import Path

from memtraffic import native
from memtraffic.adb import app
from memtraffic.adb.command_line import Options
from memtraffic.adb.device import Device
from memtraffic.adb.discovery import AdbError
from memtraffic.errors import MemtrafficError

AGENT_VARIABLE = "MEMTRAFFIC_JAVA_AGENT"
LIBRARY = native.JAVA_AGENT

# An app may run code only from its own folder. A loaded copy must not change, so we rename over it.
_COPY = """mkdir -p code_cache && cd code_cache &&
{ cmp -s "$1" "$2" || { cp -f "$1" "$2.new" && chmod 500 "$2.new" && mv -f "$2.new" "$2"; }; } && pwd"""


def _find_library(abi: str) -> Path:
    if named := os.environ.get(AGENT_VARIABLE):
        path = Path(named).expanduser()
        if not path.is_file():
            raise AdbError(f"there is no {path}, which {AGENT_VARIABLE} names")
        return path
    return native.find(abi, LIBRARY)


def _attach(device: Device, package: str, address: str) -> None:
    for process in app.own_processes(device, package):
        pushed = device.push(_find_library(process.abi), f"{process.abi}/{LIBRARY}")
        copy = [*app.run_as(package, process), "sh", "-c", _COPY, "sh", pushed, LIBRARY]
        agent = f"{device.run(copy).strip()}/{LIBRARY}=address={address}"
        device.run(["cmd", "activity", "attach-agent", str(process.pid), agent])


def attach_to_app(device: Device, verb: str, words: list[str], say: Callable[[str], None]) -> list[str]:
    """The options to add to the verb's. An app is recorded even without the agent."""
    options = Options(words)
    package = options.last("--app")
    if verb != "record" or not options.has("--objects") or not package:
        return []
    address = f"memtraffic-agents-{secrets.token_hex(8)}/{secrets.token_hex(8)}"
    try:
        _attach(device, package, address)
    except MemtrafficError as error:
        say(f"cannot attach the Java agent to {package}: {error}")
    if options.has("--object-size"):
        say("--object-size does not reach an app's agent, which follows every object from 12 KiB")
    return [f"--agent-address={address}"]
