"""A result as typed objects. The names are those of docs/results.md, and None is "unknown"."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Annotated, Any, Literal, Protocol, TypeVar

import msgspec

from memtraffic.doubts import DIRECTIONS as DIRECTIONS
from memtraffic.doubts import UNSTATED, Doubt, Doubts, named_by, ordered
from memtraffic.doubts import Direction as Direction
from memtraffic.doubts import Qualities as Qualities
from memtraffic.doubts import Quality as Quality
from memtraffic.notes import FigureNote, RunWarning, instance_causes, migrated
from memtraffic.notes import Note as Note

FORMAT = "memtraffic.result"
VERSION = 1

Json = dict[str, Any]
Count = Annotated[int, msgspec.Meta(ge=0)]
Statistic = Literal["mean", "median", "p95", "max"]
STATISTICS: tuple[Statistic, ...] = ("mean", "median", "p95", "max")


class _Named(Protocol):
    name: str


N = TypeVar("N", bound=_Named)


def named(items: Sequence[N], name: str) -> N:
    for item in items:
        if item.name == name:
            return item
    raise KeyError(f"no '{name}' among: {', '.join(item.name for item in items)}")


def figure_json(moved: Sequence[int | None], doubts: Doubts) -> Json:
    """The byte, quality and doubt fields. A figure is null exactly when it is "unknown"."""
    counts = dict(zip(DIRECTIONS, moved, strict=True))
    doubts |= Doubts.each(lambda direction: ["unknown"] if counts[direction] is None else [])
    figure: Json = {f"{d}_bytes": None if "unknown" in doubts.of(d) else counts[d] for d in DIRECTIONS}
    return figure | {"quality": vars(doubts.qualities), "doubts": {d: [*doubts.of(d)] for d in DIRECTIONS}}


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
    doubts: Doubts = UNSTATED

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
    mode: str | None = None
    notes: list[FigureNote] = field(default_factory=list)
    parts: list[Part] = field(default_factory=list)
    idle: Idle | None = None
    repeat: Repeat | None = None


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
    doubts: tuple[Doubt, ...] = ()
    note: str | None = None

    def __post_init__(self) -> None:
        self.doubts = ordered(self.doubts + named_by(self.quality))


@dataclass
class Statistics:
    """Bytes of one instance."""

    mean: Count | float | None
    median: Count | None
    p95: Count | None
    max: Count | None

    def of(self, statistic: Statistic) -> float | None:
        return (self.mean, self.median, self.p95, self.max)[STATISTICS.index(statistic)]


@dataclass(frozen=True)
class PerInstance:
    read: Statistics | None = None
    write: Statistics | None = None
    total: Statistics | None = None

    def of(self, direction: Direction) -> Statistics | None:
        return (self.read, self.write, self.total)[DIRECTIONS.index(direction)]

    def bytes(self, direction: Direction, statistic: Statistic = "mean") -> float | None:
        statistics = self.of(direction)
        return statistics.of(statistic) if statistics else None


_NOT_KEPT = PerInstance()


@dataclass
class InstanceTime:
    mean_ns: Count | None = None
    median_ns: Count | None = None
    p95_ns: Count | None = None
    max_ns: Count | None = None


@dataclass(kw_only=True)
class RegionFigure(Figure):
    name: str
    median_bytes: Count | None
    p95_bytes: Count | None
    max_bytes: Count | None
    per_instance: PerInstance = _NOT_KEPT
    percentile_error: float = 0
    ceiling_share: float | None = None
    ceiling_verdict: str | None = None
    notes: list[FigureNote] = field(default_factory=list)
    repeat: Repeat | None = None

    def instance_doubts(self, direction: Direction, shared_once: bool = False) -> tuple[Doubt, ...]:
        """All the doubts of one instance's bytes. `shared_once` is for the sum over the count."""
        further = (doubt for doubt, _ in instance_causes(self.notes, shared_once))
        doubts = {*self.doubts.of(direction), *further}
        if {"low", "high"} <= doubts:  # what may be wrong on both sides is no bound
            doubts.add("estimated")
        return ordered(doubts)


@dataclass(kw_only=True)
class Region:
    name: str
    count: Count
    unfinished: Count
    skipped: Count = 0
    duration_ns: Count
    median_ns: Count | None = None
    read_cost_ns: Count | None = None
    time: InstanceTime | None = None
    sources: list[RegionFigure]
    events: list[Event] = field(default_factory=list)

    def __post_init__(self) -> None:
        """The first release kept only sums, and percentiles of the totals and of the time."""
        if self.time is None:
            self.time = InstanceTime(self.duration_ns // self.count if self.count else None, self.median_ns)
        for figure in self.sources:
            if figure.per_instance is _NOT_KEPT:
                figure.per_instance = PerInstance(*(self._from_sum(figure, d) for d in DIRECTIONS))

    def _from_sum(self, figure: RegionFigure, direction: Direction) -> Statistics | None:
        moved = figure.of(direction)
        if moved is None or not self.count:
            return None
        if direction == "total":
            return Statistics(moved // self.count, figure.median_bytes, figure.p95_bytes, figure.max_bytes)
        return Statistics(moved // self.count, None, None, None)

    def source(self, name: str) -> RegionFigure:
        return named(self.sources, name)


@dataclass
class Expectation:
    region: str | None
    source: str | None
    expected_bytes: Count
    read_ratio: float | None
    write_ratio: float | None
    total_ratio: float | None
    implied_bytes_per_s: Count | None = None
    ceiling_share: float | None = None
    ceiling_verdict: str | None = None


@dataclass
class Budget:
    spec: str
    limit_bytes: Count
    measured_bytes: Count | None
    passed: bool
    verdict: str


@dataclass
class Device:
    model: str | None = None
    kernel: str | None = None
    machine: str | None = None


@dataclass
class Ceiling:
    bytes_per_s: Annotated[int, msgspec.Meta(gt=0)]
    one_core_bytes_per_s: Count
    origin: str
    disturbed: bool = False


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
    ceiling: Ceiling | None = None
    sources: list[SourceFigure]
    unavailable: list[Unavailable] = field(default_factory=list)
    regions: list[Region] = field(default_factory=list)
    warnings: list[RunWarning] = field(default_factory=list)
    unattributed: Unattributed | None = None
    range: Range | None = None
    runs: int | None = None
    each_run: list["Result"] = field(default_factory=list)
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
        for source in self.sources:
            for figure in [source, *source.parts, *filter(None, [source.idle])]:
                figure.doubts = migrated(figure.doubts, figure.quality, source.notes)
        for region in self.regions:
            for source, figure in zip(self.sources, region.sources, strict=True):
                figure.doubts = migrated(figure.doubts, figure.quality, source.notes + figure.notes)
        if rest := self.unattributed:
            rest.doubts = migrated(rest.doubts, rest.quality, [])

    @property
    def is_modelled(self) -> bool:
        """Then its times are Valgrind's, which slows a program down many times over."""
        return any(source.point == "model" for source in self.sources)

    def source(self, name: str) -> SourceFigure:
        return named(self.sources, name)

    def region(self, name: str) -> Region:
        return named(self.regions, name)

    @staticmethod
    def from_json(value: Json) -> "Result":
        """Raises msgspec.ValidationError, naming the field that is wrong."""
        result = msgspec.convert(value, Result)
        result.json = value
        for run, its_json in zip(result.each_run, value.get("each_run", []), strict=True):
            run.json = its_json
        return result

    @staticmethod
    def build(**fields: object) -> "Result":
        """A result that Python has worked out. A field is plain JSON, or made of this module's classes."""
        fields = {"format": FORMAT, "version": VERSION, **fields}
        return Result.from_json(msgspec.json.decode(msgspec.json.encode(fields)))
