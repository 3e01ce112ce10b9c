"""--threshold: how much a figure may rise before the comparison fails."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from memtraffic.diff.compare import Change, was_stopped
from memtraffic.errors import UsageError
from memtraffic.result import DIRECTIONS, Result

_WITHIN = "within the threshold"
_INCOMPLETE = {"cut_short": "a recording was cut short", "interrupted": "a run was interrupted"}
# The notes of docs/numbers.md that tell of bytes which one run lost, and another need not.
_LOSSES = {
    *("user_mode_only", "counter_stuck", "counters_starved"),
    *("cpu_offline", "cpu_without_pmu", "threads_missed"),
    *("counter_reset", "poll_late", "wrap_missed", "switch_turned_off"),
    *("reads_saturated", "writes_saturated", "sample_failed", "protected_mode", "reader_changed"),
    *("absurd_count", "channel_left_out", "ports_missing", "events_lost"),
    *("cores_missing", "metric_missing", "samples_missing", "helper_died", "data_missing"),
    *("read_failed", "no_readings", "markers_lost"),
}
_FORM = "write it as 5%, cpu.read=5% or token:cpu.read=5%"


@dataclass
class Threshold:
    spec: str
    percent: float
    region: str | None = None
    source: str | None = None  # None: the total of every source, in the whole run and in every region
    direction: str = "total"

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
        region, colon, figure = target.removesuffix("<").rpartition(":")
        source, _, direction = figure.strip().lower().partition(".")
        if not source or direction not in ("", *DIRECTIONS):
            raise UsageError(f"--threshold '{spec}' names no source's read, write or total: {_FORM}")
        return Threshold(
            spec, float(number[1]), region.strip() if colon else None, source, direction or "total"
        )

    def covered(self, changes: list[Change], before: Result) -> list[Change]:
        if self.source is not None:
            named = (self.region, self.source, self.direction)
            return [change for change in changes if (change.region, change.source, change.direction) == named]
        regions = {None, *(region.name for region in before.regions)}  # a new one has nothing to be held to
        with_total = {change.source for change in changes if change.direction == "total"}
        return [
            change
            for change in changes
            if change.region in regions and (change.direction == "total" or change.source not in with_total)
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


def _hidden_rise(change: Change, before: Result, after: Result) -> str | None:
    """Why the figures could look better than the truth."""
    assert change.before and change.after
    old, new = change.before.quality, change.after.quality
    if old != new and (new == "lower_bound" or old == "upper_bound"):
        return f"it is {old} before and {new} after, which can hide a rise"
    # A figure that is an estimate or a lower bound anyway keeps its quality when more goes missing.
    lost = _LOSSES & (change.after.note_codes - change.before.note_codes)
    if lost and new in ("estimated", "lower_bound"):
        return f"bytes went uncounted only after ({', '.join(sorted(lost))}), which can hide a rise"
    for warning in before.warnings + after.warnings:
        if warning.code in _INCOMPLETE:
            return _INCOMPLETE[warning.code]
    if change.region is None and was_stopped(after) and not was_stopped(before):
        return "the command ran to its end before, and --duration stopped it after"
    if after.exit_status and after.exit_status != before.exit_status:
        return f"the command failed with status {after.exit_status}"
    return None


def _judge(threshold: Threshold, change: Change, before: Result, after: Result) -> tuple[bool, str]:
    if change.percent is None:
        return False, f"cannot pass: the figure is {change.obstacle}"
    over = change.percent > threshold.percent
    rise = "rose from nothing" if change.pair and not change.pair[0] else f"rose {change.percent:.4g}%"
    if over and change.verdict != "noise":
        return False, f"{rise}, and {threshold.percent:g}% is allowed"
    if reason := _hidden_rise(change, before, after):
        return False, f"cannot pass: {reason}"
    if over:
        return True, f"{rise}, but that is within the noise; more runs would tell"
    return True, _WITHIN


def check(threshold: Threshold, changes: list[Change], before: Result, after: Result) -> Iterator[Check]:
    covered = threshold.covered(changes, before)
    if not covered:
        yield Check(threshold.spec, None, False, "cannot pass: neither run has such a figure")
    for change in covered:
        yield Check(threshold.spec, change.label, *_judge(threshold, change, before, after))
