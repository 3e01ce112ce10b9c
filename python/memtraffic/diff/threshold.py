"""--threshold: how much a figure may rise before the comparison fails."""

import re
import statistics
from collections.abc import Iterator
from dataclasses import dataclass, replace

from memtraffic.diff.compare import Change, failures_in, warnings_in, was_stopped
from memtraffic.diff.sides import Side
from memtraffic.doubts import Doubt
from memtraffic.errors import UsageError
from memtraffic.labels import spoken
from memtraffic.notes import BIASES
from memtraffic.result import Result
from memtraffic.specs import Subject

_WITHIN = "within the threshold"
_KILLED_BY_A_SIGNAL = 128  # then even the same status does not mean the same work
_FORM = "write it as 5%, cpu.read=5% or token:cpu.read.p95=5%"


@dataclass
class Threshold:
    spec: str
    percent: float
    subject: Subject | None = None  # None: the total of every source, in the whole run and in every region

    @staticmethod
    def parse(spec: str) -> "Threshold":
        target, _, limit = spec.rpartition("=")
        number = re.fullmatch(r"\+?(\d+\.?\d*|\.\d+)\s*(%?)", limit.strip())
        if not number:
            raise UsageError(f"--threshold '{spec}' has no percentage: {_FORM}")
        if not number[2]:
            raise UsageError(f"--threshold '{spec}' could be a percentage or a fraction: add a % sign")
        if not target:
            return Threshold(spec, float(number[1]))
        try:
            return Threshold(spec, float(number[1]), Subject.parse(target.removesuffix("<")))
        except ValueError as error:
            raise UsageError(f"--threshold '{spec}': {error}") from None

    def subject_in(self, before: Result, after: Result) -> Subject | None:
        """With the name of the row that its source stands for."""
        row = self.subject and self.subject.row_among(before.sources + after.sources)
        return replace(self.subject, source=row.name) if self.subject and row else self.subject

    def covered(self, changes: list[Change], before: Result, after: Result) -> list[Change]:
        if named := self.subject_in(before, after):
            return [change for change in changes if change.subject == named]
        regions = {
            None,
            *(c.subject.region for c in changes if c.before),
        }  # a new one has nothing to be held to
        with_total = {change.subject.source for change in changes if change.subject.direction == "total"}
        return [
            change
            for change in changes
            if (one := change.subject).region in regions
            and one.statistic is None
            and (one.direction == "total" or one.source not in with_total)
        ]


@dataclass
class Check:
    spec: str
    figure: str | None
    passed: bool
    verdict: str

    @property
    def doubtful(self) -> bool:
        return self.passed and self.verdict != _WITHIN


def _unshared(doubt: Doubt, side: Side, other: Side) -> str | None:
    """What gives one side this doubt, unless it is only biases that the other side has too."""
    if doubt not in side.doubts:
        return None
    codes = side.causes.get(doubt, set())
    shared = BIASES & other.causes.get(doubt, set()) if doubt in other.doubts else set()
    return (", ".join(sorted(codes - shared)) or None) if codes else "no reason given"


def _doubt_of_the_runs(change: Change, before: Result, after: Result) -> str | None:
    for when, result in (("before", before), ("after", after)):
        for warning in warnings_in(result):
            if {"low", "high", "unknown"} & set(warning.doubts or ()):
                return f"{when}, {warning.text or spoken(warning.code)}"
    # A game is always stopped, and each of its frames is whole.
    if change.subject.region is None and was_stopped(after) and not was_stopped(before):
        return "the command ran to its end before, and --duration stopped it after"
    for status in failures_in(after):
        if status > _KILLED_BY_A_SIGNAL or status not in failures_in(before):
            return f"the command failed with status {status}"
    return None


def _hidden_rise(change: Change, before: Result, after: Result) -> str | None:
    """Why the figures could look better than the truth."""
    assert change.before and change.after
    if reason := _doubt_of_the_runs(change, before, after):
        return reason
    if causes := _unshared("low", change.after, change.before):
        return f"the figure after may be too low ({causes}), which can hide a rise"
    if causes := _unshared("high", change.before, change.after):
        return f"the figure before may be too high ({causes}), which can hide a rise"
    return None


def _judge(threshold: Threshold, change: Change, before: Result, after: Result) -> tuple[bool, str]:
    if change.percent is None:
        return False, f"cannot pass: the figure is {change.obstacle}"
    assert change.before and change.after and change.pair
    old, new = change.pair
    allowed = 1 + threshold.percent / 100
    over = change.percent > threshold.percent
    rise = (
        f"rose {change.percent:{',.0f' if change.percent >= 1000 else '.4g'}}%"
        if old
        else "rose from nothing"
    )
    # With few runs the margin is wide enough to hold any rise, so it excuses none that half of the runs show.
    upper_median = statistics.median_high(change.after.values)
    beyond_every_run = upper_median > allowed * max(change.before.values)
    if over and (change.verdict != "noise" or beyond_every_run):
        return False, f"{rise}, and {threshold.percent:g}% is allowed"
    if beyond_every_run:
        return False, f"rose by more than {threshold.percent:g}% in half of the runs"
    if reason := _hidden_rise(change, before, after):
        return False, f"cannot pass: {reason}"
    if over:
        return True, f"{rise}, but that is within the noise; more runs would tell"
    error = change.before.error + change.after.error
    if error and new * (1 + change.after.error) > allowed * old * (1 - change.before.error):
        return False, f"cannot pass: the percentiles of so many instances may be off by {error:.1%} together"
    return True, _WITHIN


def check(threshold: Threshold, changes: list[Change], before: Result, after: Result) -> Iterator[Check]:
    covered = threshold.covered(changes, before, after)
    if not covered:
        yield Check(threshold.spec, None, False, "cannot pass: neither run has such a figure")
    for change in covered:
        yield Check(threshold.spec, str(change.subject), *_judge(threshold, change, before, after))
