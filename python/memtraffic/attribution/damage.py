"""What pyelftools raises for a damaged file, or for one that is newer than it is."""

import struct

from elftools.common.exceptions import DWARFError, ELFError
from elftools.construct import ConstructError

DAMAGE = (
    ELFError,
    DWARFError,
    ConstructError,
    struct.error,
    OSError,
    ValueError,
    LookupError,
    AssertionError,
    OverflowError,
    NotImplementedError,
)
