"""The HTML report's tables: regions, checks, details and methods."""

import shlex
from collections import defaultdict
from collections.abc import Iterator

from memtraffic import ceiling
from memtraffic.doubts import quality_of
from memtraffic.labels import SECOND, event_place, rate_label, size_label, spoken, time_label
from memtraffic.markup import SIGNS, Html, amount, marked, note, section, table, tag
from memtraffic.report.first_screen import short_command
from memtraffic.report.text import LEADING, marked_ratios, some_names
from memtraffic.result import DIRECTIONS, Event, Expectation, Figure, InstanceTime, Region, Result


def _amounts(figure: Figure) -> list[Html]:
    return [amount(figure.of(direction), figure.quality.of(direction)) for direction in DIRECTIONS]


def _count(region: Region) -> str:
    others = ((region.unfinished, "unfinished"), (region.skipped, "skipped"))
    return f"{region.count:,}" + "".join(f" + {count:,} {word}" for count, word in others if count)


def _share(share: float | None) -> str:
    return "n/a" if share is None else f"{share:.0%}"


def _instance_rows(region: Region) -> Iterator[list[str]]:
    for figure in region.sources:
        each = figure.per_instance
        yield [
            region.name,
            figure.name,
            _count(region),
            *(
                amount(each.bytes(d, statistic), quality_of(figure.instance_doubts(d)))
                for d, statistic in LEADING
            ),
            time_label(region.time.mean_ns if region.time else None),
            marked(rate_label(figure.total_bytes, region.duration_ns), figure.quality.total),
            marked(_share(figure.ceiling_share), figure.quality.of(ceiling.rate_direction(figure))),
        ]


def _time_row(region: Region) -> list[str]:
    times = [*vars(region.time or InstanceTime()).values(), region.duration_ns]
    return [region.name, _count(region), *map(time_label, times)]


def regions(result: Result) -> Html:
    if not result.sources:
        headings = ["Region", "Count", "Mean", "Median", "p95", "Worst", "Sum"]
        return section("Regions", table([headings, *map(_time_row, result.regions)], "lrrrrrr"))
    if not result.regions:
        return Html()
    each = [
        [
            "Region",
            "Source",
            "Count",
            "Read",
            "Written",
            "p95 read",
            "p95 written",
            "Worst total",
            "Time",
            "Rate",
        ]
    ]
    each[0].append("Of ceiling")
    each += [row for region in result.regions for row in _instance_rows(region)]
    sums = [["Region", "Source", "Sum read", "Sum written", "Sum total", "Sum of time"]]
    for region in result.regions:
        sums += [
            [region.name, one.name, *_amounts(one), time_label(region.duration_ns)] for one in region.sources
        ]
    if result.is_modelled:
        each, sums = [row[:-3] for row in each], [row[:-1] for row in sums]
    elif not result.ceiling:
        each = [row[:-1] for row in each]
    summed = tag("summary", "Sums over all instances"), table(sums, "ll".ljust(len(sums[0]), "r"))
    return section(
        "Regions",
        table(each, "ll".ljust(len(each[0]), "r")),
        tag("details", *summed),
        remark="per instance; read and written are means",
    )


def _expectation_row(result: Result, one: Expectation) -> list[str]:
    ratios = marked_ratios(result, one, "{:.2f}x")
    return [
        one.region or "(whole run)",
        one.source or "",
        size_label(one.expected_bytes),
        *ratios,
        rate_label(one.implied_bytes_per_s, SECOND),
        _share(one.ceiling_share),
    ]


def checks(result: Result) -> Html:
    budgets = ([one.spec, "passed" if one.passed else "FAILED", one.verdict] for one in result.budgets)
    headings = ["Region", "Source", "Expected", "Read", "Written", "Total", "Implied rate", "Of ceiling"]
    return section(
        "Budgets and expectations",
        table([["Budget", "", "Verdict"], *budgets], "lll"),
        table([headings, *(_expectation_row(result, one) for one in result.expectations)], "llrrrrrr"),
    )


def _event_cells(event: Event) -> list[str]:
    value = "n/a" if event.value is None else SIGNS.get(event.quality, "") + f"{round(event.value, 2):,.15g}"
    place = event_place(event.source, event.cpus, event.tid)
    return [event.name, place, spoken(event.quality), f"{value} {event.unit or ''}".strip()]


def _run_row(number: int, run: Result, shown: Result) -> list[str]:
    figures = {source.name: source for source in run.sources}
    cells = [
        cell
        for source in shown.sources
        for cell in (_amounts(figures[source.name])[:2] if source.name in figures else ["n/a", "n/a"])
    ]
    left_out = ", left out" * (number > (shown.runs or 0))
    return [f"{number}{left_out}", "n/a" if run.exit_status is None else str(run.exit_status), *cells]


def details(result: Result) -> Html:
    moved = ["Read", "Written", "Total"]
    parts = ([source.name, part.label, *_amounts(part)] for source in result.sources for part in source.parts)
    idle = (
        [one.name, time_label(one.idle.duration_ns), *_amounts(one.idle)]
        for one in result.sources
        if one.idle
    )
    in_regions = ([region.name, *_event_cells(event)] for region in result.regions for event in region.events)
    runs = [
        ["Run", "Status", *(f"{one.name} {word}" for one in result.sources for word in ("read", "written"))]
    ]
    runs += [_run_row(number, run, result) for number, run in enumerate(result.each_run, 1)]
    return section(
        "Details",
        table(runs, "l".ljust(len(runs[0]), "r")),
        table([["Source", "Part", *moved], *parts], "llrrr"),
        table([["Source", "Idle before the run", *moved], *idle], "llrrr"),
        table([["Event", "On", "Quality", "Value"], *map(_event_cells, result.events)], "lllr"),
        table([["Region", "Event", "On", "Quality", "Over all instances"], *in_regions], "llllr"),
    )


def _notes_of(result: Result, number: int) -> Iterator[Html]:
    """A note that many regions share is given once."""
    source = result.sources[number]
    regions_of: dict[tuple[str, str], list[str]] = defaultdict(
        list, {(n.code, n.text): [] for n in source.notes}
    )
    own = set(regions_of)
    for region in result.regions:
        for key in {(one.code, one.text): None for one in region.sources[number].notes}:
            regions_of[key] += [] if key in own else [region.name]
    for (code, text), names in regions_of.items():
        yield tag("li", f"{some_names(names)}: " * bool(names), text, " ", tag("code", code))


def methods(result: Result) -> Html:
    entries = []
    for number, source in enumerate(result.sources):
        entries += [tag("dt", source.name), tag("dd", source.method, tag("ul", *_notes_of(result, number)))]
    for entry in (entry for entry in result.unavailable if entry.matters):
        fix = f" Fix: {entry.fix}" if entry.fix else ""
        entries += [tag("dt", entry.name), tag("dd", f"Unavailable: {entry.reason}.{fix}", class_="note")]
    advice = (
        "Each source counts at its own point of the memory system, so their figures must not be added. "
        "≤ marks an upper bound, ≥ a lower bound, and ≈ an estimate."
    )
    if result.is_modelled:
        advice += " The cache model slows the program down, so there are no times or rates."
    command = shlex.join(result.command)
    whole = tag("details", tag("summary", "The whole command"), tag("code", command))
    shortened = short_command(result.command) != command
    return section(
        "How it was measured",
        note(advice) if result.sources else "",
        tag("dl", *entries) if entries else "",
        whole if shortened else "",
    )
