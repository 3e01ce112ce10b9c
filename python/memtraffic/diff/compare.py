"""Pairs the figures of two results, and says what makes them hard to compare."""

import dataclasses
import math
import shlex
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from memtraffic.diff import noise
from memtraffic.diff.sides import Side, Sides
from memtraffic.labels import time_label
from memtraffic.notes import RunWarning
from memtraffic.result import DIRECTIONS, Region, Result, SourceFigure
from memtraffic.specs import Subject


@dataclass
class Change:
    subject: Subject
    before: Side | None
    after: Side | None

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
        """From repeated runs alone. One run's instances differ by design, as its KV cache grows."""
        if self.before and self.after and self.pair:
            return noise.margin(noise.of_runs(self.before.values), noise.of_runs(self.after.values))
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


def changes_between(before: Result, after: Result, also: Iterable[Subject] = ()) -> list[Change]:
    """The whole run first, and then each region's figures together. `also` names statistics to compare."""
    old, new = Sides(before), Sides(after)
    subjects = dict.fromkeys([*old.subjects(), *new.subjects(), *also])
    regions = {name: i for i, name in enumerate(dict.fromkeys([None, *(one.region for one in subjects)]))}
    sources = {name: i for i, name in enumerate(dict.fromkeys(one.source for one in subjects))}
    in_order = sorted(subjects, key=lambda one: (regions[one.region], sources[one.source]))
    paired = (Change(subject, old.side(subject), new.side(subject)) for subject in in_order)
    changes = [change for change in paired if change.before or change.after]
    # Some sources never have writes, or no split. That is no gap, as long as they have something.
    of_the_run = [change for change in changes if change.subject.region is None]
    working = {change.subject.source for change in of_the_run if not change.is_blank}
    lacking = {
        (c.subject.source, c.subject.direction)
        for c in of_the_run
        if c.is_blank and c.subject.source in working
    }
    return [change for change in changes if (change.subject.source, change.subject.direction) not in lacking]


def _source_warnings(before: SourceFigure, after: SourceFigure) -> Iterator[str]:
    for field in ("point", "scope", "method"):
        if (old := getattr(before, field)) != (new := getattr(after, field)):
            yield f"{before.name}: the {field} differs: '{old}' before, '{new}' after"
    if before.mode != after.mode:
        yield f"{before.name}: only one of the runs was measured with --user-only"
    for direction in DIRECTIONS:
        if (old := before.quality.of(direction)) != (new := after.quality.of(direction)):
            yield f"{before.name}: the quality of {direction} differs: {old} before, {new} after"


def _count_warnings(before: list[Region], after: list[Region]) -> Iterator[str]:
    counts = {region.name: region.count for region in before}
    for region in after:
        if counts.get(region.name, region.count) != region.count:
            yield f"{region.name}: {counts[region.name]} instances before, {region.count} after"


def failures_in(result: Result) -> list[int]:
    """The exit statuses other than 0, of all the runs that were made."""
    return sorted({run.exit_status for run in [result, *result.each_run] if run.exit_status})


def warnings_in(result: Result) -> list[RunWarning]:
    return [warning for run in [result, *result.each_run] for warning in run.warnings]


def _run_warnings(when: str, result: Result, other: Result) -> Iterator[str]:
    yield from (f"{when}: the command ended with status {status}" for status in failures_in(result))
    yield from dict.fromkeys(f"{when}: {warning.text}" for warning in warnings_in(result))
    if result.runs and not result.each_run:
        yield f"{when}: this result of an earlier release has the regions and doubts of its median run only"
    working = {source.name for source in other.sources}
    for entry in result.unavailable:
        if entry.name in working:
            yield f"{when}: {entry.name} was unavailable: {entry.reason}"


def was_stopped(result: Result) -> bool:
    return any(warning.code == "command_stopped" for warning in warnings_in(result))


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
