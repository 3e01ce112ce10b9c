"""Keeps tests from the machine's own adb. It would start a server that outlives them, and reach any phone
that is plugged in. Only the guest's fixture runs it, in a network namespace."""

import os
import shutil
from pathlib import Path

FOLDER = str(Path(__file__).parent)
# adb can neither connect to this nor start a server on it, so it stops an adb that is run by its full path.
NO_SERVER = {"ADB_SERVER_SOCKET": "refused-outside-the-guest"}


def install(environment):
    for name in ("ANDROID_HOME", "ANDROID_SDK_ROOT"):  # where the package looks after the PATH
        environment.pop(name, None)
    environment["PATH"] = os.pathsep.join([FOLDER, environment.get("PATH", os.defpath)])
    environment.update(NO_SERVER)


def real_adb():
    """None if it is not installed."""
    return shutil.which("adb", path=os.pathsep.join(each for each in os.get_exec_path() if each != FOLDER))
