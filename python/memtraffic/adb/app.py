"""A running app's processes, as src/cli/app.c chooses them."""

from dataclasses import dataclass

from memtraffic.adb.device import Device
from memtraffic.adb.discovery import AdbError

# AOSP's android_filesystem_config.h
_UIDS_OF_A_USER = 100_000
_APP_IDS = range(10_000, 20_000)  # isolated processes have others


@dataclass(frozen=True)
class Process:
    pid: int
    uid: int
    abi: str
    name: str

    @property
    def user(self) -> int:
        return self.uid // _UIDS_OF_A_USER


def processes(device: Device, package: str) -> list[Process]:
    """All that are named PACKAGE or PACKAGE:SUFFIX."""
    listing = device.run(["ps", "-A", "-o", "PID,PPID,UID,NAME"])
    rows = [row for row in map(str.split, listing.splitlines()[1:]) if len(row) == 4]
    zygotes_32 = {pid for pid, _, _, name in rows if name == "zygote"}  # the other is zygote64
    return [
        Process(int(pid), int(uid), "armv7" if parent in zygotes_32 else device.abi, name)
        for pid, parent, uid, name in rows
        if name.partition(":")[0] == package
    ]


def own_processes(device: Device, package: str) -> list[Process]:
    """Those that run-as can reach: of one user, the current one if there are several, and none isolated."""
    found = [each for each in processes(device, package) if each.uid % _UIDS_OF_A_USER in _APP_IDS]
    users = {each.user for each in found}
    if not users:
        raise AdbError("it is not running")
    current = device.shell("am get-current-user").stdout.strip() if len(users) > 1 else ""
    user = int(current) if current in map(str, users) else min(users)
    return [each for each in found if each.user == user]


def run_as(package: str, process: Process) -> list[str]:
    """The words that run a command as that process's app."""
    return ["run-as", package, *(["--user", str(process.user)] if process.user else [])]
