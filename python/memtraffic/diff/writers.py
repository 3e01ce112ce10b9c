"""A comparison as text, Markdown, HTML or JSON."""

import dataclasses
import json
import math
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import groupby

from memtraffic.diff.compare import Change
from memtraffic.diff.sides import Side
from memtraffic.diff.threshold import Check
from memtraffic.labels import printable, size_label, spoken
from memtraffic.markup import amount, document, note, section, table, tag
from memtraffic.result import Json
from memtraffic.tables import Table, markdown_table, markdown_text, text_table

_ALIGNMENT = "lllrrrrll"


@dataclass
class Comparison:
    before: str
    after: str
    changes: list[Change]
    warnings: list[str]
    checks: list[Check]
    by: Table | None = None
    """Where the change came from."""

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
    figures = text_table(_rows(comparison), _ALIGNMENT) if comparison.changes else ""
    parts = [title, figures, lines(_remarks(comparison))]
    if by := comparison.by:
        parts += [lines([f"{by.title}:"]), text_table(by.rows, by.alignment), lines(by.notes)]
    return "\n".join(filter(None, [*parts, lines(_outcomes(comparison))]))


def as_markdown(comparison: Comparison) -> str:
    title = f"### Memory traffic: {markdown_text(comparison.before)} to {markdown_text(comparison.after)}\n"
    outcomes = "".join(f"- **{markdown_text(text.strip())}**\n" for text in _outcomes(comparison))
    remarks = "".join(f"- {markdown_text(text)}\n" for text in _remarks(comparison))
    figures = markdown_table(_rows(comparison), _ALIGNMENT) if comparison.changes else ""
    parts = [title, outcomes, figures, remarks]
    if by := comparison.by:
        notes = "".join(f"- {markdown_text(text)}\n" for text in by.notes)
        parts += [f"#### {markdown_text(by.title)}\n", markdown_table(by.rows, by.alignment), notes]
    return "\n".join(filter(None, parts))


def as_html(comparison: Comparison) -> Iterator[bytes]:
    def row(change: Change) -> list[str]:
        _, source, figure, _, _, percent, noise, verdict, quality = _row(change)
        sizes = (
            amount(_whole_bytes(side), side.quality if side else "unavailable")
            for side in (change.before, change.after)
        )
        style = verdict.removesuffix("?") if change.pair else "unknown"
        return [
            f"{source} {figure}",
            *sizes,
            tag("span", percent, class_=style),
            noise,
            tag("span", verdict, class_=style),
            quality,
        ]

    title = tag(
        "h1", "Memory traffic: ", tag("code", comparison.before), " to ", tag("code", comparison.after)
    )
    styles = {"FAILED": "failed", "Passed": "passed", "Warning": "warning"}
    messages = [*_outcomes(comparison), *_remarks(comparison)]
    notices = (
        tag("p", text, class_=styles[word]) for text in messages if (word := text.partition(":")[0]) in styles
    )
    headings = ["Figure", "Before", "After", "Change", "Noise", "Verdict", "Quality"]
    tables = [
        section(
            "The whole run" if region is None else f"Per {region}",
            table([headings, *map(row, changes)], "lrrrrll"),
        )
        for region, changes in groupby(comparison.changes, lambda change: change.subject.region)
    ]
    if comparison.changes and comparison.changes[0].subject.region is None:
        tables.append(tables.pop(0))  # what a token or a frame moves comes first
    if by := comparison.by:
        tables.append(section(by.title, table(by.rows, by.alignment), *map(note, by.notes)))
    remarks = (note(text) for text in messages if text.partition(":")[0] not in styles)
    name = f"memtraffic: {comparison.before} to {comparison.after}"
    return document(name, [tag("header", title, *notices), *tables, *remarks])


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
    document: Json = {
        "format": "memtraffic.diff",
        "version": 1,
        "before": comparison.before,
        "after": comparison.after,
        "changes": [_change_json(change) for change in comparison.changes],
        "warnings": comparison.warnings,
        "thresholds": [dataclasses.asdict(check) for check in comparison.checks],
    }
    if comparison.by:
        document["by"] = comparison.by.json
    return json.dumps(document, indent=2) + "\n"
