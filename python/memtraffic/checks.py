"""--expect and --budget on a result that is worked out here. A test holds it to src/result/checks_judge.c."""

import re
from dataclasses import dataclass

from memtraffic.ceiling import implied_share
from memtraffic.doubts import DIRECTIONS, Doubt, quality_of
from memtraffic.labels import size_label
from memtraffic.result import Budget, Figure, Json, Region, RegionFigure, Result
from memtraffic.specs import Subject

EXIT_OVER_BUDGET = 123
_AT_MOST, _AT_LEAST = ("<=", "<", "\N{LESS-THAN OR EQUAL TO}"), (">=", ">", "\N{GREATER-THAN OR EQUAL TO}")
_COMPARISON = re.compile(f"(.*)({'|'.join(_AT_MOST + _AT_LEAST)})", re.DOTALL)
_PLACES = {
    "mean": "per instance",
    "median": "in the median instance",
    "p95": "at p95",
    "max": "in the worst instance",
}


def _region(result: Result, name: str | None) -> Region | None:
    return next((region for region in result.regions if region.name == name), None)


def expectations_of(result: Result, name: str | None, expected: int) -> list[Json]:
    region = _region(result, name)
    count = region.count if region else name is None
    implied = implied_share(result, name, expected)

    def entry(source: str | None) -> Json:
        figure: Figure | None = (region or result).source(source) if source and count else None
        moved = {direction: figure.of(direction) if figure else None for direction in DIRECTIONS}
        ratios = {f"{d}_ratio": None if n is None else n / count / expected for d, n in moved.items()}
        return {"region": name, "source": source, "expected_bytes": expected, **ratios, **implied}

    return [entry(source.name) for source in result.sources] or [entry(None)]


def _doubts_of_run(result: Result) -> list[Doubt]:
    """A command that failed may have left work undone."""
    doubts = [doubt for warning in result.warnings for doubt in warning.doubts or ()]
    return [*doubts, "low"] if result.exit_status else doubts


@dataclass(frozen=True)
class _Limit:
    spec: str
    bytes: int
    subject: Subject
    at_most: bool
    strict: bool

    @staticmethod
    def of(budget: Budget) -> "_Limit":
        match = _COMPARISON.match(budget.spec)
        assert match
        figure, sign = match.groups()
        subject = Subject.parse(figure)
        return _Limit(budget.spec, budget.limit_bytes, subject, sign in _AT_MOST, sign in "<>")

    def _per_instance(self, figure: RegionFigure, count: int, moved: int) -> int:
        subject = self.subject
        if subject.statistic:
            error = figure.percentile_error if subject.statistic in ("median", "p95") else 0
            value = figure.per_instance.bytes(subject.direction, subject.statistic) or 0
            return round(value * (1 + error if self.at_most else 1 - error))
        # Rounded against the budget, so that a fraction of a byte cannot slip through.
        return moved // count + (self.at_most != self.strict and moved % count > 0)

    def _measure(self, result: Result) -> tuple[int, tuple[Doubt, ...]] | str:
        """The bytes and their doubts, or why there are none."""
        region, row = _region(result, self.subject.region), self.subject.row_among(result.sources)
        if self.subject.region and not region:
            return "the program marked no such region"
        if row is None:
            return "that source was not measured"
        figure = region.source(row.name) if region else row
        moved = figure.of(self.subject.direction)
        if moved is None:
            return "the figure is unavailable"
        doubts = figure.doubts.of(self.subject.direction)
        if region and isinstance(figure, RegionFigure):
            return self._per_instance(figure, region.count, moved), figure.instance_doubts(
                self.subject.direction, self.subject.statistic is None
            )
        return moved, doubts

    def judge(self, result: Result) -> Budget:
        found = self._measure(result)
        if isinstance(found, str):
            return Budget(self.spec, self.bytes, None, False, found)
        measured, doubts = found
        passed = not self.strict if measured == self.bytes else (measured < self.bytes) == self.at_most
        gap, region = abs(measured - self.bytes), _region(result, self.subject.region)
        verdict = size_label(measured) + (f" {_PLACES[self.subject.statistic or 'mean']}" if region else "")
        verdict += (
            f" ({quality_of(doubts)}) is {size_label(gap)} {'over' if measured > self.bytes else 'under'}"
        )
        verdict += " the limit" + (f" ({100 * gap / self.bytes:.1f}%)" if self.bytes else "")
        if region and region.unfinished:
            verdict += f", leaving out {region.unfinished} unfinished"
        if passed and ("low" if self.at_most else "high") in {*doubts, *_doubts_of_run(result)}:
            passed = False
            verdict += f", but the true figure may be {'higher' if self.at_most else 'lower'}"
            row = self.subject.row_among(result.sources)
            if self.at_most and row and any(note.code == "user_mode_only" for note in row.notes):
                verdict += "; kernel mode is refused here, so use --user-only to judge user mode alone"
        return Budget(self.spec, self.bytes, measured, passed, verdict)


def judged(result: Result, like: Result) -> Result:
    """The result with the expectations and budgets of another, in which the native program has read them."""
    expected = dict.fromkeys(
        (each.region, each.expected_bytes) for each in like.expectations + result.expectations
    )
    fields = {
        "expectations": [entry for pair in expected for entry in expectations_of(result, *pair)],
        "budgets": [_Limit.of(budget).judge(result) for budget in like.budgets],
    }
    given = {name: entries for name, entries in fields.items() if entries}
    return Result.build(**result.json | given) if given else result
