"""One phone: running commands on it and putting files there."""

import shlex
import subprocess
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from memtraffic import native
from memtraffic.adb import transfer
from memtraffic.adb.discovery import AdbError, choose_device, device_states, find_adb, run_adb
from memtraffic.adb.transfer import OUR_FOLDER as OUR_FOLDER
from memtraffic.adb.transfer import WORKING_FOLDER as WORKING_FOLDER

_ANDROID_ABIS = {"arm64-v8a": "arm64", "armeabi-v7a": "armv7"}
# The others are uname's, for boards that run adbd on plain Linux.
_ABIS = {**_ANDROID_ABIS, "aarch64": "arm64", "armv8l": "armv7", "armv7l": "armv7"}
# How Magisk's su and that of AOSP's debug builds take a shell command.
_SU_FORMS = (("su", "-c"), ("su", "0", "sh", "-c"))
_PROBE_STATUS = 42


@dataclass(frozen=True)
class Device:
    adb: str
    serial: str
    abi: str = ""
    su: tuple[str, ...] = ()
    is_android: bool = True

    @classmethod
    def connect(cls, serial: str | None = None, *, root: bool = False) -> "Device":
        """With `root`, commands run as root from then on."""
        adb = find_adb()
        device = cls(adb, choose_device(adb, serial))
        device = device._identified()
        return replace(device, su=device._find_su()) if root else device

    def shell_command(self, script: str, *, terminal: bool = False) -> list[str]:
        """The local command that runs shell text on the phone."""
        if self.su:
            script = shlex.join(["exec", *self.su, script])
        return [self.adb, "-s", self.serial, "shell", *(["-t"] if terminal else []), script]

    def shell(self, script: str) -> subprocess.CompletedProcess[str]:
        """Runs shell text. The caller judges its status, but a lost phone is an error."""
        result = run_adb(*self.shell_command(script))
        if result.returncode:
            self.require_connection()
        return result

    def run(self, words: Sequence[str]) -> str:
        """Runs a command that must succeed, and returns its output. The words stay text."""
        result = self.shell(shlex.join(words))
        if result.returncode:
            raise AdbError(
                f"'{words[0]}' failed on {self.serial}: {(result.stderr or result.stdout).strip()}"
            )
        return result.stdout

    def is_connected(self) -> bool:
        return device_states(self.adb).get(self.serial) == "device"

    def require_connection(self) -> None:
        if not self.is_connected():
            raise AdbError(f"lost the connection to {self.serial}; check its cable")

    def push(self, local: Path, name: str) -> str:
        """Makes an executable copy of a file in our folder, unless it is there. Returns its path."""
        remote = f"{OUR_FOLDER}/{name}"
        transfer.send(self, [transfer.Copy.of(local, remote)])
        return remote

    def install(self) -> str:
        """Puts memtraffic's program on the phone, and returns its path."""
        return self.push(native.device_program(self.abi), "memtraffic")

    def _identified(self) -> "Device":
        probe = self.shell(f"getprop ro.product.cpu.abi 2>/dev/null || uname -m; exit {_PROBE_STATUS}")
        if probe.returncode == 0:
            raise AdbError(f"{self.serial} passes back no exit status; --adb needs Android 7 or later")
        if probe.returncode != _PROBE_STATUS:
            raise AdbError(f"cannot run a command on {self.serial}: {probe.stderr.strip()}")
        name = probe.stdout.strip()
        if name not in _ABIS:
            raise AdbError(
                f"{self.serial} is an '{name}' device; memtraffic has programs for arm64 and armv7"
            )
        return replace(self, abi=_ABIS[name], is_android=name in _ANDROID_ABIS)

    def _find_su(self) -> tuple[str, ...]:
        complaints = []
        for form in ((), *_SU_FORMS):
            answer = replace(self, su=form).shell("id -u")
            if answer.stdout.strip() == "0":
                return form
            complaints.append(answer.stderr.strip())
        raise AdbError(
            f"--root: su on {self.serial} gave no root shell ({complaints[1] or 'no reason given'}); "
            "allow the shell in the phone's root manager, or run 'adb root' on a debug build"
        )
