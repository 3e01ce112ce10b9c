"""The lines of a recording, as docs/recording-format.md describes them."""

from dataclasses import dataclass, field
from typing import Literal

import msgspec

from memtraffic.doubts import UNSTATED, Doubts, Qualities
from memtraffic.notes import FigureNote
from memtraffic.result import Ceiling, Count, Device, Json, Unavailable

FORMAT = "memtraffic"
VERSION = 1

Triple = tuple[Count | None, Count | None, Count | None]


@dataclass(kw_only=True)
class Header:
    command: list[str]
    pid: int | None
    pids: list[int] = field(default_factory=list)
    device: Device = field(default_factory=Device)
    program: str | None = None
    boot_id: str | None = None
    boottime: Count
    monotonic: int | None = None
    realtime: int | None = None
    interval_ns: Count
    instance_notes: bool = False
    ceiling: Ceiling | None = None
    unavailable: list[Unavailable] = field(default_factory=list)


@dataclass(kw_only=True)
class SourceLine:
    id: int
    name: str
    engine: str
    point: str
    scope: str
    method: str
    mode: str | None = None
    resolution_ns: Count = 0
    late: bool = False


@dataclass
class QualityLine:
    source: Count
    quality: Qualities
    notes: list[FigureNote]
    doubts: Doubts = UNSTATED


@dataclass
class IncidentLine:
    source: Count
    code: str
    t0: Count
    t1: Count


@dataclass(kw_only=True)
class EventLine:
    id: int
    name: str
    source: str
    cpus: list[int] = field(default_factory=list)
    tid: int | None = None
    unit: str | None = None
    kind: Literal["total", "gauge", "derived"]


@dataclass
class Unfinished:
    name: str
    pid: int
    tid: int
    t0: Count


@dataclass
class Skipped(Unfinished):
    t1: Count


@dataclass
class EndLine:
    t: Count
    result: Json


# Nearly every line is one of these two, so they are decoded straight from the text.


class SampleLine(msgspec.Struct, tag="sample", gc=False):
    t: Count
    v: list[Triple | None]
    e: list[float | None] | None = None


class RegionLine(msgspec.Struct, tag="region", gc=False, omit_defaults=True):
    name: str
    pid: int
    tid: int
    t0: Count
    t1: Count
    origins: list[Triple | None] = msgspec.field(name="from")
    bytes: list[Triple | None]
    notes: list[list[str]] | None = None
    events: list[float | None] | None = None


BulkLine = SampleLine | RegionLine
