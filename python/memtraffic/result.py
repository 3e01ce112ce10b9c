"""A result as typed objects. The names are those of docs/results.md, and None is "unknown"."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Annotated, Any, Literal, Protocol, TypeVar

import msgspec

FORMAT = "memtraffic.result"
VERSION = 1

Json = dict[str, Any]
Count = Annotated[int, msgspec.Meta(ge=0)]
Direction = Literal["read", "write", "total"]
DIRECTIONS: tuple[Direction, ...] = ("read", "write", "total")
Quality = Literal["measured", "estimated", "lower_bound", "upper_bound", "modelled", "unavailable"]


class _Named(Protocol):
    name: str


N = TypeVar("N", bound=_Named)


def named(items: Sequence[N], name: str) -> N:
    for item in items:
        if item.name == name:
            return item
    raise KeyError(f"no '{name}' among: {', '.join(item.name for item in items)}")


@dataclass
class Qualities:
    read: Quality = "unavailable"
    write: Quality = "unavailable"
    total: Quality = "unavailable"

    def of(self, direction: Direction) -> Quality:
        return (self.read, self.write, self.total)[DIRECTIONS.index(direction)]

    def doubted(self, doubt: Literal["estimated", "lower_bound"]) -> "Qualities":
        """These qualities once the figures have one more flaw."""

        def worsen(quality: Quality) -> Quality:
            return quality if quality in ("unavailable", "modelled", "estimated") else doubt

        return Qualities(worsen(self.read), worsen(self.write), worsen(self.total))


def figure_json(moved: Sequence[int | None], quality: Qualities) -> Json:
    """The byte and quality fields. A figure is null exactly when its quality is "unavailable"."""
    figure: Json = {}
    words = {}
    for direction, count in zip(DIRECTIONS, moved, strict=True):
        words[direction] = "unavailable" if count is None else quality.of(direction)
        figure[f"{direction}_bytes"] = None if words[direction] == "unavailable" else count
    return figure | {"quality": words}


@dataclass
class Note:
    code: str
    text: str


@dataclass
class Unavailable:
    name: str
    reason: str
    fix: str | None = None
    matters: bool = True
    """False for hardware that nobody asked for and the device simply lacks."""


@dataclass(kw_only=True)
class Figure:
    read_bytes: Count | None
    write_bytes: Count | None
    total_bytes: Count | None
    quality: Qualities

    def of(self, direction: Direction) -> int | None:
        return (self.read_bytes, self.write_bytes, self.total_bytes)[DIRECTIONS.index(direction)]


@dataclass
class Spread:
    median: int | None
    min: int | None
    max: int | None
    values: list[int | None]


@dataclass
class Repeat:
    read: Spread | None = None
    write: Spread | None = None
    total: Spread | None = None

    def of(self, direction: Direction) -> Spread | None:
        return (self.read, self.write, self.total)[DIRECTIONS.index(direction)]


@dataclass(kw_only=True)
class Part(Figure):
    cpu: int | None
    tid: int | None
    label: str


@dataclass(kw_only=True)
class Idle(Figure):
    duration_ns: Count


@dataclass(kw_only=True)
class Unattributed(Figure):
    method: str


@dataclass(kw_only=True)
class SourceFigure(Figure):
    name: str
    engine: str
    point: str
    scope: str
    method: str
    notes: list[Note] = field(default_factory=list)
    parts: list[Part] = field(default_factory=list)
    idle: Idle | None = None
    repeat: Repeat | None = None


@dataclass(kw_only=True)
class RegionFigure(Figure):
    name: str
    median_bytes: Count | None
    p95_bytes: Count | None
    max_bytes: Count | None
    notes: list[Note] = field(default_factory=list)
    repeat: Repeat | None = None


@dataclass(kw_only=True)
class Region:
    name: str
    count: Count
    unfinished: Count
    duration_ns: Count
    median_ns: Count | None = None
    read_cost_ns: Count | None = None
    sources: list[RegionFigure]

    def source(self, name: str) -> RegionFigure:
        return named(self.sources, name)


@dataclass
class Expectation:
    region: str | None
    source: str
    expected_bytes: Count
    read_ratio: float | None
    write_ratio: float | None
    total_ratio: float | None


@dataclass
class Budget:
    spec: str
    limit_bytes: Count
    measured_bytes: Count | None
    passed: bool
    verdict: str


@dataclass(kw_only=True)
class Event:
    name: str
    source: str
    cpus: list[int]
    tid: int | None = None
    count: Count | None
    time_enabled_ns: Count
    time_running_ns: Count
    value: float | None
    unit: str | None = None
    quality: Quality
    note: str | None = None


@dataclass
class Device:
    model: str | None = None
    kernel: str | None = None
    machine: str | None = None


@dataclass
class Range:
    from_ns: Count
    to_ns: Count


@dataclass(kw_only=True)
class Result:
    command: list[str]
    exit_status: int | None
    duration_ns: Count
    device: Device = field(default_factory=Device)
    sources: list[SourceFigure]
    unavailable: list[Unavailable] = field(default_factory=list)
    regions: list[Region] = field(default_factory=list)
    warnings: list[Note] = field(default_factory=list)
    unattributed: Unattributed | None = None
    range: Range | None = None
    runs: int | None = None
    expectations: list[Expectation] = field(default_factory=list)
    budgets: list[Budget] = field(default_factory=list)
    events: list[Event] = field(default_factory=list)
    json: Json = field(default_factory=dict, init=False, repr=False)
    """The object that this was read from, with any fields of later releases."""

    def __post_init__(self) -> None:
        names = [source.name for source in self.sources]
        for region in self.regions:
            if [figure.name for figure in region.sources] != names:
                raise ValueError(f"region '{region.name}' does not have one figure for each source")

    def source(self, name: str) -> SourceFigure:
        return named(self.sources, name)

    def region(self, name: str) -> Region:
        return named(self.regions, name)

    @staticmethod
    def from_json(value: Json) -> "Result":
        """Raises msgspec.ValidationError, naming the field that is wrong."""
        result = msgspec.convert(value, Result)
        result.json = value
        return result
