"""Running the device verbs on a phone, through the user's own adb."""

from memtraffic.adb.device import Device
from memtraffic.adb.discovery import AdbError
from memtraffic.adb.verbs import main

__all__ = ["AdbError", "Device", "main"]
