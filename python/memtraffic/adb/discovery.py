"""Finding adb, and the one device that the user means."""

import os
import shutil
import subprocess

from memtraffic.errors import MemtrafficError


class AdbError(MemtrafficError):
    """adb or the phone did not do what was asked."""


def find_adb() -> str:
    sdks = (os.environ.get(name) for name in ("ANDROID_HOME", "ANDROID_SDK_ROOT"))
    folders = [os.environ.get("PATH", ""), *(os.path.join(sdk, "platform-tools") for sdk in sdks if sdk)]
    adb = shutil.which("adb", path=os.pathsep.join(folders))
    if adb is None:
        raise AdbError("adb is not on the PATH; install Android's platform tools, or set ANDROID_HOME")
    return adb


def run_adb(adb: str, *arguments: str) -> subprocess.CompletedProcess[str]:
    return subprocess.run(
        [adb, *arguments], stdin=subprocess.DEVNULL, capture_output=True, encoding="utf-8", errors="replace"
    )


def device_states(adb: str) -> dict[str, str]:
    listing = run_adb(adb, "devices")
    if listing.returncode:
        raise AdbError(f"'adb devices' failed: {listing.stderr.strip()}")
    rows = (line.partition("\t") for line in listing.stdout.splitlines())
    return {serial: state.strip() for serial, _, state in rows if state}


def _advice(state: str) -> str:
    if state in ("unauthorized", "authorizing"):
        return "has not authorised this computer; unlock it and accept the USB debugging prompt"
    if state in ("offline", "connecting"):
        return "is offline; plug it in again, or run 'adb reconnect offline'"
    if state.startswith("no permissions"):
        return "may not be opened by this user; add a udev rule for it, or join the plugdev group"
    return f"is in the state '{state}'; start Android on it"


def choose_device(adb: str, serial: str | None) -> str:
    """The serial of a device that is ready: the one given, ANDROID_SERIAL's, or the only one."""
    states = device_states(adb)
    serial = serial or os.environ.get("ANDROID_SERIAL")
    names = ", ".join(states)
    if not states:
        raise AdbError("no device is connected; plug in a phone and turn on USB debugging in its settings")
    if not serial and len(states) > 1:
        raise AdbError(f"several devices are connected ({names}); choose one with --adb=SERIAL")
    serial = serial or names
    if serial not in states:
        raise AdbError(f"the device {serial} is not connected; adb sees {names}")
    if states[serial] != "device":
        raise AdbError(f"the device {serial} {_advice(states[serial])}")
    return serial
