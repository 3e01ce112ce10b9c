"""The HTML report: one file that needs no network."""

import html
import shlex
from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime, timedelta, timezone
from importlib import resources

import msgspec

from memtraffic import __version__
from memtraffic.labels import SECOND, cpu_list, printable, rate_label, size_label, spoken, time_label
from memtraffic.recording import Recording, Span
from memtraffic.report import charts
from memtraffic.result import DIRECTIONS, Figure, Note, Quality, Region, Result, SourceFigure

PLACES = {
    "core_bus": "at the cores' bus",
    "cluster_exit": "leaving the CPU cluster",
    "gpu_bus": "at the GPU's bus",
    "npu_bus": "at the NPU's bus",
    "system_cache": "at the system cache",
    "dram": "at the memory controller",
    "model": "in a cache model",
}
SCOPES = {"process": "this program", "system": "whole system"}
SIGNS = {"lower_bound": "≥ ", "upper_bound": "≤ ", "estimated": "≈ ", "modelled": "≈ "}
POLICY = "default-src 'none'; script-src 'unsafe-inline'; style-src 'unsafe-inline'; img-src data: blob:"


class Html(str):
    """Markup. Any other string is text, and is escaped on its way into a tag."""


def tag(name: str, *children: str, **attributes: object) -> Html:
    """An attribute's name loses a trailing underscore, and has hyphens for the others."""
    shown = "".join(
        f' {k.rstrip("_").replace("_", "-")}="{html.escape(str(v))}"' for k, v in attributes.items()
    )
    inner = "".join(child if isinstance(child, Html) else html.escape(printable(child)) for child in children)
    return Html(f"<{name}{shown}>{inner}</{name}>")


def _row(cell: str, cells: Sequence[str], text_columns: int, **attributes: object) -> Html:
    kinds = ("text" if i < text_columns else "number" for i in range(len(cells)))
    return tag(
        "tr", *(tag(cell, one, class_=kind) for one, kind in zip(cells, kinds, strict=True)), **attributes
    )


def _table(headings: Sequence[str], rows: Iterable[Sequence[str]], text_columns: int) -> Html:
    body = [_row("td", row, text_columns) for row in rows]
    return tag("table", _row("th", headings, text_columns), *body) if body else Html()


def _section(title: str, *children: str) -> Html:
    return tag("section", tag("h2", title), *children) if any(children) else Html()


def _amount(count: int | None, quality: Quality) -> Html:
    if count is None:
        return tag("span", "n/a", class_="note")
    return tag("span", SIGNS.get(quality, "") + size_label(count), title=f"{count:,} bytes, {quality}")


def _amounts(figure: Figure) -> list[Html]:
    return [_amount(figure.of(direction), figure.quality.of(direction)) for direction in DIRECTIONS]


def _place(source: SourceFigure) -> str:
    return f"{PLACES.get(source.point, source.point)}, {SCOPES.get(source.scope, source.scope)}"


def _card(name: str, place: str, figure: Figure, duration_ns: int) -> Html:
    rows = []
    for direction, amount in zip(DIRECTIONS, _amounts(figure), strict=True):
        quality = figure.quality.of(direction)
        rate = "" if quality in ("modelled", "unavailable") else rate_label(figure.of(direction), duration_ns)
        badge = tag("span", spoken(quality), class_=f"quality {quality}")
        rows.append(_row("td", [direction, amount, rate, badge], 1, class_=direction))
    return tag(
        "div", tag("h3", name, " ", tag("span", place, class_="note")), tag("table", *rows), class_="card"
    )


def _cards(result: Result) -> Html:
    cards = [_card(source.name, _place(source), source, result.duration_ns) for source in result.sources]
    if result.unattributed:
        cards.append(
            _card("unattributed", result.unattributed.method, result.unattributed, result.duration_ns)
        )
    return tag("div", *cards, class_="cards")


def _heading(result: Result, when: str = "") -> Html:
    facts = [
        result.device.model,
        result.device.machine,
        result.device.kernel and f"Linux {result.device.kernel}",
    ]
    facts += [when, time_label(result.duration_ns)]
    if result.range:
        facts[-1] = (
            f"from {result.range.from_ns / SECOND:g} s to {result.range.to_ns / SECOND:g} s of the run"
        )
    facts.append(f"median of {result.runs} runs" if result.runs else None)
    facts.append(f"exit status {result.exit_status}" if result.exit_status else None)
    return tag(
        "header",
        tag(
            "h1",
            "Memory traffic",
            *([" of ", tag("code", shlex.join(result.command))] if result.command else []),
        ),
        tag("p", " · ".join(filter(None, facts)), class_="note"),
        *(tag("p", warning.text, class_="warning") for warning in result.warnings),
    )


def _region_rows(region: Region) -> Iterator[list[str]]:
    count = f"{region.count:,}" + (f" + {region.unfinished:,} unfinished" if region.unfinished else "")
    for i, figure in enumerate(region.sources):
        spread = (figure.median_bytes, figure.p95_bytes, figure.max_bytes)
        modelled = figure.quality.total == "modelled"
        yield [
            "" if i else region.name,
            figure.name,
            *(["", ""] if i else [count, time_label(region.median_ns)]),
            *_amounts(figure),
            "n/a" if modelled else rate_label(figure.total_bytes, region.duration_ns),
            *(_amount(moved, figure.quality.total) for moved in spread),
        ]


def _regions(result: Result) -> Html:
    headings = ["Region", "Source", "Count", "Median time", "Read", "Write", "Total", "Rate"]
    rows = (row for region in result.regions for row in _region_rows(region))
    table = _table([*headings, "Median", "p95", "Worst"], rows, 2)
    key = tag("p", "Median, p95 and worst are of one instance's reads plus writes.", class_="note")
    return Html(table and table + key)


def _checks(result: Result) -> Html:
    budgets = ([b.spec, "passed" if b.passed else "FAILED", b.verdict] for b in result.budgets)
    expectations = (
        [e.region or "(whole run)", e.source or "", size_label(e.expected_bytes)]
        + [
            "n/a" if ratio is None else f"{ratio:.2f}x"
            for ratio in (e.read_ratio, e.write_ratio, e.total_ratio)
        ]
        for e in result.expectations
    )
    return _section(
        "Budgets and expectations",
        _table(["Budget", "", "Verdict"], budgets, 3),
        _table(["Region", "Source", "Expected", "Read", "Write", "Total"], expectations, 2),
    )


def _details(result: Result) -> Html:
    parts = ([source.name, part.label, *_amounts(part)] for source in result.sources for part in source.parts)
    idle = (
        [
            source.name,
            time_label(source.idle.duration_ns),
            *_amounts(source.idle),
        ]
        for source in result.sources
        if source.idle
    )
    events = (
        [
            e.name,
            e.source,
            cpu_list(e.cpus),
            e.quality,
            "n/a" if e.value is None else f"{e.value:,.15g}",
        ]
        for e in result.events
    )
    return _section(
        "Details",
        _table(["Source", "Part", "Read", "Write", "Total"], parts, 2),
        _table(["Source", "Idle before the run", "Read", "Write", "Total"], idle, 2),
        _table(["Event", "Source", "CPUs", "Quality", "Value"], events, 4),
    )


def _note_item(note: Note, region: str = "") -> Html:
    return tag("li", region and f"{region}: ", note.text, " ", tag("code", note.code))


def _quality_notes(result: Result) -> Html:
    entries = []
    for source in result.sources:
        notes = [_note_item(note) for note in source.notes]
        for region in result.regions:
            own = (note for figure in region.sources if figure.name == source.name for note in figure.notes)
            notes += [_note_item(note, region.name) for note in own if note not in source.notes]
        entries += [tag("dt", source.name), tag("dd", source.method, tag("ul", *notes))]
    for entry in (entry for entry in result.unavailable if entry.matters):
        fix = f" Fix: {entry.fix}" if entry.fix else ""
        entries += [
            tag("dt", entry.name, class_="note"),
            tag("dd", f"Unavailable: {entry.reason}.{fix}", class_="note"),
        ]
    advice = (
        "Each source counts at its own point of the memory system, so their figures must not be added. "
        "≤ marks an upper bound, ≥ a lower bound, and ≈ an estimate or a model's figure."
    )
    return _section("How it was measured", tag("p", advice, class_="note"), tag("dl", *entries))


def _distribution(recording: Recording, span: Span | None, region: Region, number: int) -> Iterator[Html]:
    for source in recording.sources:
        figure = region.source(source.name)
        if region.count < 2 or not figure.max_bytes:
            continue
        rows = [
            _row(
                "td",
                [
                    tag("button", f"#{one.number}", data_start=one.start_ns, data_end=one.end_ns),
                    f"{one.start_ns / SECOND:.3f} s",
                    time_label(one.end_ns - one.start_ns),
                    _amount(one.total_bytes, figure.quality.total),
                    f"{one.total_bytes / figure.median_bytes:.2f}x" if figure.median_bytes else "n/a",
                ],
                1,
            )
            for one in charts.heaviest(recording, region.name, source, span)
        ]
        yield tag(
            "div",
            tag("h3", region.name, " ", tag("span", f"{source.name}, bytes per instance", class_="note")),
            tag("div", class_="histogram", data_region=number, data_source=source.id),
            tag("table", _row("th", ["Worst", "At", "Took", "Total", "Of median"], 1), *rows),
            class_="card distribution",
        )


def _asset(name: str) -> Html:
    return Html(resources.files("memtraffic.report").joinpath(name).read_text(encoding="utf-8"))


def _document(result: Result, body: Iterable[str], scripts: Iterable[bytes] = ()) -> Iterator[bytes]:
    """In pieces, because the scripts can be tens of megabytes."""
    title = tag("title", f"memtraffic: {shlex.join(result.command) or 'report'}")
    yield f"""<!DOCTYPE html>
<html lang="en"><head><meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="{POLICY}">
{title}{tag("style", _asset("page.css"))}
""".encode()
    yield from scripts
    footer = tag("footer", f"memtraffic {__version__}", class_="note")
    main = tag("main", *body, _checks(result), _details(result), _quality_notes(result), footer)
    yield f"</head><body>{main}</body></html>\n".encode(errors="replace")


def result_page(result: Result) -> Iterator[bytes]:
    return _document(result, [_heading(result), _cards(result), _section("Regions", _regions(result))])


def _started(recording: Recording) -> str:
    if not recording.header.realtime:
        return ""
    moment = datetime(1970, 1, 1, tzinfo=timezone.utc) + timedelta(
        seconds=recording.header.realtime // SECOND
    )
    return f"{moment:%Y-%m-%d %H:%M} UTC"


def _timeline(has_content: bool, regions_drawn: int, result: Result) -> Html:
    hint = "Drag to zoom, and double-click to see it all."
    if regions_drawn < sum(region.count > 0 for region in result.regions):
        hint += f" The charts show the {regions_drawn} regions that took longest."
    if not has_content:
        return _section("Timeline", tag("p", "No source has rates over time.", class_="note"))
    return tag("section", tag("h2", "Timeline ", tag("span", hint, class_="note")), tag("div", id="timeline"))


def recording_page(recording: Recording, span: Span | None, result: Result, causes: str) -> Iterator[bytes]:
    """`causes` is the markup of the attribution section."""
    from plotly.offline import get_plotlyjs

    names = [name for name in charts.drawn_regions(result) if name in recording.regions]
    data = charts.chart_data(recording, span, names)
    distributions = [
        card
        for i, name in enumerate(names)
        for card in _distribution(recording, span, result.region(name), i)
    ]
    body = [
        _heading(result, _started(recording)),
        _cards(result),
        _timeline(bool(data["sources"]), len(names), result),
        _section("Regions", _regions(result), *distributions),
        tag("section", Html(causes)) if causes else "",
    ]
    scripts = [
        b'<script type="application/json" id="data">',
        msgspec.json.encode(data).replace(b"<", b"\\u003c"),
        f"</script><script>{get_plotlyjs()}</script><script>{_asset('page.js')}</script>".encode(),
    ]
    return _document(result, body, scripts)
