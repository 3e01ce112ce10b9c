"""Pairs the figures of two results, and says what makes them hard to compare."""

import dataclasses
import math
import shlex
from collections.abc import Iterator
from dataclasses import dataclass

from memtraffic.diff import noise
from memtraffic.labels import time_label
from memtraffic.result import DIRECTIONS, Direction, Quality, Region, RegionFigure, Result, SourceFigure

Key = tuple[str | None, str, Direction]


@dataclass
class Side:
    """One run's figure: for a region, the mean of an instance."""

    bytes: float | None
    quality: Quality
    scatter: noise.Scatter | None
    where: tuple[str, str] | None
    note_codes: frozenset[str] = frozenset()


@dataclass
class Change:
    region: str | None
    source: str
    direction: Direction
    before: Side | None
    after: Side | None

    @property
    def label(self) -> str:
        """As --threshold names it."""
        return f"{'' if self.region is None else self.region + ':'}{self.source}.{self.direction}"

    @property
    def is_blank(self) -> bool:
        return all(side is None or side.bytes is None for side in (self.before, self.after))

    @property
    def obstacle(self) -> str | None:
        """Why there is no difference to give."""
        if self.before is None or self.after is None:
            return "only after" if self.before is None else "only before"
        if self.before.bytes is None or self.after.bytes is None:
            return "unavailable"
        return "not comparable" if self.before.where != self.after.where else None

    @property
    def pair(self) -> tuple[float, float] | None:
        before, after = (side.bytes if side else None for side in (self.before, self.after))
        return None if self.obstacle or before is None or after is None else (before, after)

    def share(self, amount: float) -> float:
        """Bytes as a percentage of the figure before."""
        assert self.pair
        return 100 * amount / self.pair[0] if self.pair[0] else math.inf if amount else 0

    @property
    def percent(self) -> float | None:
        return self.share(self.pair[1] - self.pair[0]) if self.pair else None

    @property
    def noise_bytes(self) -> float | None:
        if self.before and self.after and self.pair:
            return noise.margin(self.before.scatter, self.after.scatter)
        return None

    @property
    def verdict(self) -> str:
        if not self.pair:
            return self.obstacle or "unavailable"
        before, after = self.pair
        if before == after:
            return "same"
        word = "more" if after > before else "less"
        if self.noise_bytes is None:
            return f"{word}?"
        return "noise" if abs(after - before) <= self.noise_bytes else word


def _side(
    source: SourceFigure, figure: SourceFigure | RegionFigure, direction: Direction, count: int
) -> Side:
    where = source.point, source.scope
    moved = figure.of(direction)
    quality = figure.quality.of(direction)
    if moved is None or quality == "unavailable" or count == 0:
        return Side(None, "unavailable", None, where)
    scatter = None
    if spread := figure.repeat and figure.repeat.of(direction):
        moved = moved if spread.median is None else spread.median
        scatter = noise.of_runs([value / count for value in spread.values if value is not None])
    if scatter is None and isinstance(figure, RegionFigure):
        # Only the totals' spread is known, so each direction gets its share of it.
        scatter = noise.of_instances(figure.median_bytes, figure.p95_bytes, count)
        if scatter and figure.total_bytes:
            scatter.variance *= (moved / figure.total_bytes) ** 2
    codes = frozenset(note.code for note in source.notes + figure.notes)
    return Side(moved if count == 1 else moved / count, quality, scatter, where, codes)


def _sides(result: Result) -> dict[Key, Side]:
    sides: dict[Key, Side] = {}
    for source in result.sources:
        for direction in DIRECTIONS:
            sides[None, source.name, direction] = _side(source, source, direction, 1)
    for region in result.regions:
        for figure in region.sources:
            source = result.source(figure.name)
            for direction in DIRECTIONS:
                sides[region.name, source.name, direction] = _side(source, figure, direction, region.count)
    return sides


def changes_between(before: Result, after: Result) -> list[Change]:
    """The whole run first, and then each region's figures together."""
    old, new = _sides(before), _sides(after)
    regions = {name: i for i, name in enumerate(dict.fromkeys([None, *(key[0] for key in old | new)]))}
    keys = sorted(old | new, key=lambda key: regions[key[0]])
    changes = [Change(*key, old.get(key), new.get(key)) for key in keys]
    # Some sources never have writes, or no split. That is no gap, as long as they have something.
    working = {change.source for change in changes if change.region is None and not change.is_blank}
    lacking = {
        (c.source, c.direction) for c in changes if c.region is None and c.is_blank and c.source in working
    }
    return [change for change in changes if (change.source, change.direction) not in lacking]


def _source_warnings(before: SourceFigure, after: SourceFigure) -> Iterator[str]:
    for field in ("point", "scope", "method"):
        if (old := getattr(before, field)) != (new := getattr(after, field)):
            yield f"{before.name}: the {field} differs: '{old}' before, '{new}' after"
    for direction in DIRECTIONS:
        if (old := before.quality.of(direction)) != (new := after.quality.of(direction)):
            yield f"{before.name}: the quality of {direction} differs: {old} before, {new} after"


def _count_warnings(before: list[Region], after: list[Region]) -> Iterator[str]:
    counts = {region.name: region.count for region in before}
    for region in after:
        if counts.get(region.name, region.count) != region.count:
            yield f"{region.name}: {counts[region.name]} instances before, {region.count} after"


def _run_warnings(when: str, result: Result, other: Result) -> Iterator[str]:
    if result.exit_status:
        yield f"{when}: the command ended with status {result.exit_status}"
    yield from (f"{when}: {warning.text}" for warning in result.warnings)
    working = {source.name for source in other.sources}
    for entry in result.unavailable:
        if entry.name in working:
            yield f"{when}: {entry.name} was unavailable: {entry.reason}"


def was_stopped(result: Result) -> bool:
    return any(warning.code == "command_stopped" for warning in result.warnings)


def _length_warnings(before: Result, after: Result) -> Iterator[str]:
    """A command that runs to its end may take as long as it likes. Otherwise the totals follow the length."""
    chosen = any(not run.command or run.range or was_stopped(run) for run in (before, after))
    if chosen and not math.isclose(before.duration_ns, after.duration_ns, rel_tol=0.02):
        old, new = time_label(before.duration_ns), time_label(after.duration_ns)
        yield f"the lengths differ, and the whole run's figures are not rates: {old} before, {new} after"


def warnings_about(before: Result, after: Result) -> Iterator[str]:
    for field, old in dataclasses.asdict(before.device).items():
        if old != (new := getattr(after.device, field)):
            yield f"the devices differ: {field} '{old or 'unknown'}' before, '{new or 'unknown'}' after"
    if before.command != after.command:
        yield f"the commands differ: {shlex.join(before.command)} before, {shlex.join(after.command)} after"
    yield from _length_warnings(before, after)
    later = {source.name: source for source in after.sources}
    for source in before.sources:
        yield from _source_warnings(source, later.get(source.name, source))
    yield from _count_warnings(before.regions, after.regions)
    yield from _run_warnings("before", before, after)
    yield from _run_warnings("after", after, before)
