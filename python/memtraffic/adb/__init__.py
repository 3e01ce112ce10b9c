"""Running the device verbs on a phone, through the user's own adb."""

from memtraffic.adb.device import AdbError, Device
from memtraffic.adb.verbs import main

__all__ = ["AdbError", "Device", "main"]
