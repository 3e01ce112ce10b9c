"""The lines of a recording, as docs/recording-format.md describes them."""

from dataclasses import dataclass, field

import msgspec

from memtraffic.result import Count, Device, Json, Note, Qualities, Unavailable

FORMAT = "memtraffic"
VERSION = 1

Triple = tuple[Count | None, Count | None, Count | None]


@dataclass(kw_only=True)
class Header:
    command: list[str]
    pid: int | None
    device: Device = field(default_factory=Device)
    program: str | None = None
    boot_id: str | None = None
    boottime: Count
    monotonic: int | None = None
    realtime: int | None = None
    interval_ns: Count
    unavailable: list[Unavailable] = field(default_factory=list)


@dataclass(kw_only=True)
class SourceLine:
    id: int
    name: str
    engine: str
    point: str
    scope: str
    method: str
    resolution_ns: Count = 0
    late: bool = False


@dataclass
class QualityLine:
    source: Count
    quality: Qualities
    notes: list[Note]


@dataclass
class Unfinished:
    name: str
    pid: int
    tid: int
    t0: Count


@dataclass
class EndLine:
    t: Count
    result: Json


# Nearly every line is one of these two, so they are decoded straight from the text.


class SampleLine(msgspec.Struct, tag="sample", gc=False):
    t: Count
    v: list[Triple | None]


class RegionLine(msgspec.Struct, tag="region", gc=False):
    name: str
    pid: int
    tid: int
    t0: Count
    t1: Count
    origins: list[Triple | None] = msgspec.field(name="from")
    bytes: list[Triple | None]


BulkLine = SampleLine | RegionLine
