"""A comparison as text, Markdown or JSON."""

import dataclasses
import json
import math
from collections.abc import Iterator
from dataclasses import dataclass

from memtraffic.diff.compare import Change
from memtraffic.diff.sides import Side
from memtraffic.diff.threshold import Check
from memtraffic.labels import printable, size_label, spoken
from memtraffic.result import Json
from memtraffic.tables import markdown_table, markdown_text, text_table

_ALIGNMENT = "lllrrrrll"


@dataclass
class Comparison:
    before: str
    after: str
    changes: list[Change]
    warnings: list[str]
    checks: list[Check]

    @property
    def passed(self) -> bool:
        return all(check.passed for check in self.checks)


def _whole_bytes(side: Side | None) -> int | None:
    return None if side is None or side.bytes is None else round(side.bytes)


def _size(side: Side | None) -> str:
    return size_label(_whole_bytes(side))


def _percent(value: float | None, sign: str) -> str:
    if value is None or math.isinf(value):
        return "n/a"
    return f"{value:{sign}.{2 if 0 < abs(value) < 0.1 else 1}f}%"


def _row(change: Change) -> list[str]:
    noise = None if change.noise_bytes is None else change.share(change.noise_bytes)
    qualities = dict.fromkeys(side.quality for side in (change.before, change.after) if side)
    return [
        "(whole run)" if change.subject.region is None else change.subject.region,
        change.subject.source,
        " ".join(filter(None, [change.subject.direction, change.subject.statistic])),
        _size(change.before),
        _size(change.after),
        _percent(change.percent, "+"),
        _percent(noise, ""),
        change.verdict,
        spoken(", then ".join(qualities)),
    ]


def _rows(comparison: Comparison) -> list[list[str]]:
    rows = [["region", "source", "", "before", "after", "change", "noise", "verdict", "quality"]]
    previous = None
    for change in comparison.changes:
        row = _row(change)
        if previous and previous.subject.region == change.subject.region:
            row[:2] = ["", "" if previous.subject.source == change.subject.source else change.subject.source]
        rows.append(row)
        previous = change
    return rows


def _remarks(comparison: Comparison) -> Iterator[str]:
    if any(change.subject.region is not None for change in comparison.changes):
        yield "A region's figures are per instance: its sum over its count."
    if any(change.verdict.endswith("?") for change in comparison.changes):
        yield "?: one run on each side cannot tell a change from noise; measure with 'stat --repeat 5'."
    yield from (f"Warning: {warning}" for warning in comparison.warnings)


def _outcomes(comparison: Comparison) -> Iterator[str]:
    for check in comparison.checks:
        if not check.passed or check.doubtful:
            yield f"{'Warning' if check.passed else 'FAILED'}: {check.figure or check.spec} {check.verdict}"
    if comparison.checks and comparison.passed:
        yield f"Passed: {', '.join(dict.fromkeys(check.spec for check in comparison.checks))}"


def as_text(comparison: Comparison) -> str:
    def lines(texts: Iterator[str] | list[str]) -> str:
        return "".join(f"  {printable(text)}\n" for text in texts)

    title = lines([f"before: {comparison.before}", f"after:  {comparison.after}"])
    table = text_table(_rows(comparison), _ALIGNMENT)
    return "\n".join(filter(None, [title, table, lines(_remarks(comparison)), lines(_outcomes(comparison))]))


def as_markdown(comparison: Comparison) -> str:
    title = f"### Memory traffic: {markdown_text(comparison.before)} to {markdown_text(comparison.after)}\n"
    outcomes = "".join(f"- **{markdown_text(text.strip())}**\n" for text in _outcomes(comparison))
    remarks = "".join(f"- {markdown_text(text)}\n" for text in _remarks(comparison))
    return "\n".join(filter(None, [title, outcomes, markdown_table(_rows(comparison), _ALIGNMENT), remarks]))


def _change_json(change: Change) -> Json:
    return {
        "region": change.subject.region,
        "source": change.subject.source,
        "direction": change.subject.direction,
        "statistic": change.subject.statistic,
        "before_bytes": _whole_bytes(change.before),
        "after_bytes": _whole_bytes(change.after),
        "before_quality": change.before.quality if change.before else "unavailable",
        "after_quality": change.after.quality if change.after else "unavailable",
        "before_doubts": change.before.doubts if change.before else ["unknown"],
        "after_doubts": change.after.doubts if change.after else ["unknown"],
        "change_percent": None if change.percent == math.inf else change.percent,
        "noise_bytes": None if change.noise_bytes is None else round(change.noise_bytes),
        "verdict": change.verdict,
    }


def as_json(comparison: Comparison) -> str:
    document = {
        "format": "memtraffic.diff",
        "version": 1,
        "before": comparison.before,
        "after": comparison.after,
        "changes": [_change_json(change) for change in comparison.changes],
        "warnings": comparison.warnings,
        "thresholds": [dataclasses.asdict(check) for check in comparison.checks],
    }
    return json.dumps(document, indent=2) + "\n"
