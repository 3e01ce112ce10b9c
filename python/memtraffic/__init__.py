"""Bytes that the CPU, GPU and NPU read from and write to memory."""

import importlib
from typing import TYPE_CHECKING

from memtraffic.errors import MemtrafficError

if TYPE_CHECKING:
    from memtraffic.files import load, load_result
    from memtraffic.markers import mark, name_range, region
    from memtraffic.measurement import Measurement, measure
    from memtraffic.native import get_include
    from memtraffic.phone import Phone
    from memtraffic.recording import Recording
    from memtraffic.result import Result

__version__ = "0.1.0"
__all__ = [
    "Measurement",
    "MemtrafficError",
    "Phone",
    "Recording",
    "Result",
    "get_include",
    "load",
    "load_result",
    "mark",
    "measure",
    "name_range",
    "region",
]

# Imported at first use, so that the command reaches the native program without them.
_MODULE_OF = {
    "get_include": "native",
    "load": "files",
    "load_result": "files",
    "mark": "markers",
    "name_range": "markers",
    "region": "markers",
    "measure": "measurement",
    "Measurement": "measurement",
    "Phone": "phone",
    "Recording": "recording",
    "Result": "result",
}

if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        if name not in _MODULE_OF:
            raise AttributeError(f"module 'memtraffic' has no attribute '{name}'")
        return getattr(importlib.import_module(f"memtraffic.{_MODULE_OF[name]}"), name)

    def __dir__() -> list[str]:
        return sorted({*globals(), *__all__})
