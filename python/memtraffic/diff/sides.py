"""One result's side of a comparison: each figure over all the runs that enter it."""

import statistics
from collections.abc import Iterator
from dataclasses import dataclass, field

from memtraffic.doubts import DIRECTIONS, Doubt, Quality, ordered, quality_of
from memtraffic.notes import FigureNote, instance_causes
from memtraffic.result import Region, RegionFigure, Result, SourceFigure
from memtraffic.specs import Subject

Place = tuple[str | None, str]  # a region or the whole run, and a source
_Found = tuple[SourceFigure, Region | None, SourceFigure | RegionFigure]


@dataclass
class Side:
    """`values` has each run's figure, which for a region is that of one instance. It is empty if unknown."""

    where: tuple[str, str, str | None]
    doubts: tuple[Doubt, ...] = ("unknown",)
    values: list[float] = field(default_factory=list)
    causes: dict[Doubt, set[str]] = field(default_factory=dict)
    """The codes of the notes that give each doubt."""
    error: float = 0
    """The most that a percentile may be off, as a fraction."""

    @property
    def bytes(self) -> float | None:
        return statistics.median_low(self.values) if self.values else None

    @property
    def quality(self) -> Quality:
        return quality_of(self.doubts)


def _places(run: Result) -> dict[Place, _Found]:
    places: dict[Place, _Found] = {(None, source.name): (source, None, source) for source in run.sources}
    for region in run.regions:
        for source, figure in zip(run.sources, region.sources, strict=True):
            places[region.name, source.name] = source, region, figure
    return places


def _notes(found: _Found) -> list[FigureNote]:
    source, region, figure = found
    return [note for note in source.notes if not note.passing] + figure.notes if region else source.notes


class Sides:
    def __init__(self, result: Result) -> None:
        self._median_run = _places(result)
        self._runs = [_places(run) for run in result.each_run[: result.runs]]

    def subjects(self) -> Iterator[Subject]:
        places = dict.fromkeys(place for run in [self._median_run, *self._runs] for place in run)
        return (Subject(*place, direction) for place in places for direction in DIRECTIONS)

    def _value(self, found: _Found, subject: Subject) -> float | None:
        _, region, figure = found
        moved = figure.of(subject.direction)
        if moved is None or region is None or isinstance(figure, SourceFigure):
            return moved
        if subject.statistic is None:
            return moved / region.count if region.count else None
        return figure.per_instance.bytes(subject.direction, subject.statistic)

    def side(self, subject: Subject) -> Side | None:
        place, direction = (subject.region, subject.source), subject.direction
        every = [run[place] for run in [self._median_run, *self._runs] if place in run]
        if not every:
            return None
        source, region, figure = every[0]
        side = Side((source.point, source.scope, source.mode))
        doubts = ordered(doubt for _, _, each in every for doubt in each.doubts.of(direction))
        values = [self._value(found, subject) for found in (every[1:] or every)]
        # Without the runs themselves only the whole run's values serve: each run had its own count.
        if not self._runs and not region and figure.repeat and (spread := figure.repeat.of(direction)):
            values = [*spread.values]
        if "unknown" in doubts or None in values or len(every) <= len(self._runs):
            return side
        side.doubts, side.values = doubts, [value for value in values if value is not None]
        for note in (note for found in every for note in _notes(found)):
            for doubt in note.doubts.of(direction):
                side.causes.setdefault(doubt, set()).add(note.code)
        for doubt, code in instance_causes(
            (note for _, _, each in every for note in each.notes if region), subject.statistic is None
        ):
            side.doubts = ordered([*side.doubts, doubt])
            side.causes.setdefault(doubt, set()).add(code)
        if subject.statistic in ("median", "p95"):
            side.error = max(each.percentile_error for _, _, each in every if isinstance(each, RegionFigure))
        return side
