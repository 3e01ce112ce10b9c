"""A command that names a file on the workstation is pushed to the phone first."""

import os
import shlex
from pathlib import Path

from memtraffic.adb.device import Device
from memtraffic.errors import MemtrafficError

_ELF_ARM_MACHINES = (b"\x28\x00", b"\xb7\x00")  # EM_ARM and EM_AARCH64, little-endian
_WORKSTATION_FORMATS = (b"MZ", b"\xcf\xfa\xed\xfe", b"\xca\xfe\xba\xbe")  # PE, Mach-O, universal Mach-O


class ForeignProgramError(MemtrafficError):
    exit_status = 126  # as a shell says of a file that it cannot run


def _require_runnable(path: Path) -> None:
    with path.open("rb") as file:
        start = file.readline(256) + file.read(20)
    foreign_elf = start.startswith(b"\x7fELF") and start[18:20] not in _ELF_ARM_MACHINES
    if foreign_elf or start.startswith(_WORKSTATION_FORMATS):
        raise ForeignProgramError(f"{path} is not built for an Arm phone; cross-compile it, as with the NDK")
    if start.startswith(b"#!") and start.partition(b"\n")[0].endswith(b"\r"):
        raise ForeignProgramError(f"{path} has Windows line ends, which the phone's shell cannot run")


def on_phone(device: Device, program: str) -> str:
    """What to run there. As in a shell, a bare name is for the PATH, and the phone's own /bin/sh wins."""
    if not os.path.dirname(program) or not os.path.isfile(program):
        return program
    if program.startswith("/") and device.shell(f"test -e {shlex.quote(program)}").returncode == 0:
        return program
    path = Path(program)
    _require_runnable(path)
    return device.push(path, f"commands/{path.name}")
