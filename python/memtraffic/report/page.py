"""The HTML report: the answer first, then the charts, then the tables."""

import heapq
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta, timezone

import msgspec

from memtraffic.labels import SECOND
from memtraffic.markup import Html, asset, document, note, section, tag
from memtraffic.recording import Recording, Span
from memtraffic.report import first_screen, sections
from memtraffic.report.charts import chart_data
from memtraffic.result import Json, Region, Result
from memtraffic.tables import Table

MAX_DRAWN_REGIONS = 8
_SCRIPTS = ("figures", "viewport", "instances", "timeline", "main")
_NO_REGIONS = "For bytes per token or frame, measure with --tokens or --frames, or mark regions."


@dataclass
class Causes:
    """What attribution adds: short tables for the first screen, and the markup of its own section."""

    heaviest: Sequence[Table] = ()
    html: str = ""


def _page(
    result: Result, region: Region | None, causes: Causes, when: str, charts: list[Html], scripts: list[bytes]
) -> Iterator[bytes]:
    body = [
        first_screen.heading(result, region, when),
        first_screen.answer(result, region, causes.heaviest),
        "" if result.regions else note(_NO_REGIONS),
        *charts,
        first_screen.whole_run(result, region) if region else "",
        sections.regions(result),
        tag("section", Html(causes.html)) if causes.html else "",
        sections.checks(result),
        sections.details(result),
        sections.methods(result),
    ]
    return document(f"memtraffic: {first_screen.short_command(result.command) or 'report'}", body, scripts)


def result_page(result: Result, region: Region | None) -> Iterator[bytes]:
    return _page(result, region, Causes(), "", [], [])


def _started(recording: Recording) -> str:
    if not recording.header.realtime:
        return ""
    moment = datetime(1970, 1, 1, tzinfo=timezone.utc) + timedelta(
        seconds=recording.header.realtime // SECOND
    )
    return f"{moment:%Y-%m-%d %H:%M} UTC"


def _drawn_regions(recording: Recording, result: Result, main: Region | None) -> list[str]:
    """The main one, and then those that took longest, in the order of first use."""
    finished = [region for region in result.regions if region.count and region.name in recording.regions]
    longest = heapq.nlargest(MAX_DRAWN_REGIONS, finished, key=lambda one: (one is main, one.duration_ns))
    names = {region.name for region in longest}
    return [one.name for one in sorted(finished, key=lambda one: one is not main) if one.name in names]


def _chart(name: str, label: str) -> list[Html]:
    """A toolbar and a chart, which viewport.js brings to life."""
    actions = {
        "pan": ("Pan", "Dragging moves the chart, as it does with Shift"),
        "earlier": ("←", "Earlier (left arrow)"),
        "later": ("→", "Later (right arrow)"),
        "in": ("+", "Zoom in (+)"),
        "out": ("\N{MINUS SIGN}", "Zoom out (-)"),
        "all": ("All", "Show it all (0, or a double click)"),
    }
    buttons = (
        tag("button", text, data_action=key, title=tip, aria_label=tip)
        for key, (text, tip) in actions.items()
    )
    bar = tag("div", tag("div", class_="legend"), tag("div", *buttons, class_="buttons"), class_="toolbar")
    plot = tag("div", tag("div", class_="plot"), class_="chart", tabindex=0, role="group", aria_label=label)
    return [tag("div", bar, plot, id=name)]


def _chart_sections(data: Json, left_out: int) -> list[Html]:
    found = []
    if any(region["count"] > 1 for region in data["regions"]):
        choices = (
            tag("select", id="region", aria_label="Region"),
            tag("select", id="measure", aria_label="Source"),
        )
        beside = tag("div", tag("div", id="histogram"), tag("div", id="worst"), class_="beside")
        chart = _chart("instances", "Each instance, by its number")
        found.append(tag("section", tag("h2", "Each ", choices[0], " by ", choices[1]), *chart, beside))
    if data["timed"] and (data["regions"] or data["events"] or any(one["times"] for one in data["sources"])):
        remark = f"Drag over a stretch to zoom in{' and see its bytes' * bool(data['sources'])}."
        remark += f" The charts leave out the {left_out:,} regions that took least time." * bool(left_out)
        parts = (
            *_chart("timeline", "Rates over time"),
            tag("div", id="view", aria_live="polite"),
            tag("div", id="events"),
        )
        found.append(section("Timeline", *parts, remark=remark))
    return found


def recording_page(
    recording: Recording, span: Span | None, result: Result, region: Region | None, causes: Causes
) -> Iterator[bytes]:
    names = _drawn_regions(recording, result, region)
    data = chart_data(recording, span, names) | {"timed": not result.is_modelled}
    charts = _chart_sections(data, sum(one.count > 0 for one in result.regions) - len(names))
    scripts = []
    if charts:
        from plotly.offline import get_plotlyjs

        ours = "".join(asset(f"report/scripts/{name}.js") for name in _SCRIPTS)
        scripts = [
            b'<script type="application/json" id="data">',
            msgspec.json.encode(data).replace(b"<", b"\\u003c"),
            f"</script><script>{get_plotlyjs()}</script>".encode(),
            f'<script>(() => {{"use strict";\n{ours}}})();</script>'.encode(),
        ]
    return _page(result, region, causes, _started(recording), charts, scripts)
