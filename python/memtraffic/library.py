"""libmemtraffic through ctypes. The structs mirror include/memtraffic.h."""

import ctypes
import functools
from ctypes import POINTER, c_char_p, c_double, c_int32, c_size_t, c_uint32, c_uint64, c_void_p

from memtraffic import native
from memtraffic.doubts import Doubt
from memtraffic.errors import MemtrafficError

E_STATE, E_RANGE, E_LIMIT = -7, -8, -9
MAX_REGION_NAME = 255
DOUBT_BITS: dict[Doubt, int] = {"high": 1, "low": 2, "estimated": 4, "modelled": 8, "unknown": 16}
SYSTEM_WIDE, REQUIRE, UNLOCK, USER_ONLY = 1, 2, 4, 8


def _fields(kind: type, names: str) -> tuple[tuple[str, type], ...]:
    return tuple((name, kind) for name in names.split())


class Sized(ctypes.Structure):
    _fields_ = _fields(c_size_t, "size")

    def __init__(self, **values: object) -> None:
        super().__init__(size=ctypes.sizeof(self), **values)


class SessionOpts(Sized):
    _fields_ = (
        *_fields(c_char_p, "sources events"),
        *_fields(c_void_p, "on_tick user"),
        ("flags", c_uint32),
        ("pid", c_int32),
        ("period_ns", c_uint64),
    )


class Reading(Sized):
    _fields_ = (
        *_fields(c_char_p, "name engine point scope method"),
        *_fields(c_uint64, "duration_ns read_bytes write_bytes total_bytes"),
        *_fields(c_uint32, "read_quality write_quality total_quality note_count"),
        *_fields(c_uint32, "read_doubts write_doubts total_doubts user_only"),
    )


class Note(Sized):
    _fields_ = (
        *_fields(c_char_p, "code text"),
        *_fields(c_uint32, "read_doubts write_doubts total_doubts passing"),
    )


class Unavailable(Sized):
    _fields_ = (*_fields(c_char_p, "name reason fix"), ("matters", c_size_t))


class Statistics(ctypes.Structure):
    _fields_ = _fields(c_uint64, "mean median p95 max")


class Region(Sized):
    _fields_ = (
        ("name", c_char_p),
        *_fields(c_uint64, "count unfinished duration_ns read_bytes write_bytes total_bytes"),
        *_fields(c_uint64, "median_bytes p95_bytes max_bytes"),
        *_fields(c_uint32, "read_quality write_quality total_quality too_short"),
        *_fields(Statistics, "read_per_instance write_per_instance total_per_instance ns_per_instance"),
        ("read_cost_ns", c_uint64),
        ("percentile_error", c_double),
        *_fields(c_uint32, "read_doubts write_doubts total_doubts reserved"),
    )


_STATUS = ctypes.c_int
_SIGNATURES: dict[str, tuple[type | None, list[type]]] = {
    "mtp_last_error": (c_char_p, []),
    "mtp_session_open": (_STATUS, [POINTER(SessionOpts), POINTER(c_void_p)]),
    "mtp_session_start": (_STATUS, [c_void_p]),
    "mtp_session_stop": (_STATUS, [c_void_p]),
    "mtp_session_close": (None, [c_void_p]),
    "mtp_session_source_count": (c_size_t, [c_void_p]),
    "mtp_session_elapsed_ns": (c_uint64, [c_void_p]),
    "mtp_session_read": (_STATUS, [c_void_p, c_size_t, POINTER(Reading)]),
    "mtp_session_note": (_STATUS, [c_void_p, c_size_t, c_size_t, POINTER(Note)]),
    "mtp_session_unavailable": (_STATUS, [c_void_p, c_size_t, POINTER(Unavailable)]),
    "mtp_session_region": (_STATUS, [c_void_p, c_size_t, c_size_t, POINTER(Region)]),
    "mtp_session_region_note": (_STATUS, [c_void_p, c_size_t, c_size_t, c_size_t, POINTER(Note)]),
    "mtp_region_begin": (_STATUS, [c_char_p]),
    "mtp_region_end": (_STATUS, [c_char_p]),
    "mtp_mark": (_STATUS, [c_char_p]),
    "mtp_name_range": (_STATUS, [c_void_p, c_size_t, c_char_p]),
}


@functools.cache
def library() -> ctypes.CDLL:
    loaded = ctypes.CDLL(str(native.host_library()))
    for name, (result, arguments) in _SIGNATURES.items():
        function = getattr(loaded, name)
        function.restype, function.argtypes = result, arguments
    return loaded


def text(value: bytes | None) -> str:
    return (value or b"").decode(errors="backslashreplace")


def c_string(value: str) -> bytes:
    if "\0" in value:
        raise ValueError(f"{value!r} contains a NUL character")
    return value.encode()


def check(status: int) -> None:
    if status < 0:
        raise MemtrafficError(text(library().mtp_last_error()))


def found(status: int) -> bool:
    """False at the end of a list."""
    if status != E_RANGE:
        check(status)
    return status != E_RANGE
