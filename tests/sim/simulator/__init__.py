"""Runs unmodified programs on a simulated phone or PC. See tests/sim/README.md."""

from .descriptors import Handle
from .device import Device, device
from .faults import Fault
from .linux import refuse
from .runs import play, player
from .seccomp import BLOCK
from .traffic import Traffic

__all__ = ["BLOCK", "Device", "Fault", "Handle", "Traffic", "device", "play", "player", "refuse"]
