"""A result as text, laid out as `stat` does it. A test holds the two together."""

from collections import defaultdict
from collections.abc import Iterator

from memtraffic import ceiling
from memtraffic.doubts import quality_of
from memtraffic.labels import (
    MARKS,
    SECOND,
    event_place,
    marked_size,
    printable,
    rate_label,
    size_label,
    spoken,
    time_label,
)
from memtraffic.result import (
    DIRECTIONS,
    Direction,
    Event,
    Expectation,
    Figure,
    InstanceTime,
    Part,
    Qualities,
    Region,
    Repeat,
    Result,
    Statistic,
)
from memtraffic.tables import text_table

MAX_COMMAND_BYTES = 71
_MOST_NAMES = 3
LEADING: list[tuple[Direction, Statistic]] = [
    ("read", "mean"),
    ("write", "mean"),
    ("read", "p95"),
    ("write", "p95"),
    ("total", "max"),
]
"""What a table of regions says of one instance."""


def _rate(figure: Figure, duration_ns: int) -> str:
    return "n/a" if figure.quality.total == "modelled" else rate_label(figure.total_bytes, duration_ns)


def _quality(quality: Qualities) -> str:
    if quality.read != quality.write:
        return spoken(f"{quality.read} / {quality.write}")
    return spoken(
        quality.read
        if quality.read != "unavailable" or quality.total == "unavailable"
        else f"{quality.total}, no split"
    )


def _sizes(figure: Figure) -> list[str]:
    return [marked_size(figure.of(direction), figure.quality.of(direction)) for direction in DIRECTIONS]


def _figure_row(name: str, figure: Figure, duration_ns: int, where: str = "") -> list[str]:
    return [name, *_sizes(figure), _rate(figure, duration_ns), where, _quality(figure.quality)]


def _part_name(part: Part) -> str:
    place = "".join(
        f" {word} {number}" for word, number in (("cpu", part.cpu), ("tid", part.tid)) if number is not None
    )
    return f" {place} {part.label}"


def _sources(result: Result) -> str:
    rows = [["source", "read", "written", "total", "rate", "where", "quality"]]
    for source in result.sources:
        rows.append(
            _figure_row(source.name, source, result.duration_ns, f"{spoken(source.point)}, {source.scope}")
        )
        rows += [_figure_row(_part_name(part), part, result.duration_ns) for part in source.parts]
        if idle := source.idle:
            rows.append(_figure_row(f"  idle, {time_label(idle.duration_ns)}", idle, idle.duration_ns))
    if rest := result.unattributed:
        whole = (one.point for one in result.sources if rest.method.startswith(f"{one.name} "))
        where = f"{spoken(next(whole, 'dram'))}, system"
        rows.append(_figure_row("unattributed", rest, result.duration_ns, where))
    return text_table(rows, "lrrrrll")


def _mean_time(result: Result, region: Region) -> str:
    return time_label(region.time.mean_ns if region.time and not result.is_modelled else None)


def _instances(result: Result) -> str:
    rows = [["per instance", "count", "time", "source"]]
    rows[0] += ["read", "written", "p95 read", "p95 written", "worst total", "rate"]
    for region in result.regions:
        for i, figure in enumerate(region.sources):
            which = [""] * 3 if i else [region.name, str(region.count), _mean_time(result, region)]
            sizes = (
                marked_size(figure.per_instance.bytes(*one), quality_of(figure.instance_doubts(one[0])))
                for one in LEADING
            )
            rows.append([*which, figure.name, *sizes, _rate(figure, region.duration_ns)])
    return text_table(rows, "lrrlrrrrrr")


def _sums(result: Result) -> str:
    rows = [["sum of instances", "time", "source", "read", "written", "total"]]
    for region in result.regions:
        time = time_label(region.duration_ns if region.count and not result.is_modelled else None)
        for i, figure in enumerate(region.sources):
            rows.append([*(["", ""] if i else [region.name, time]), figure.name, *_sizes(figure)])
    return text_table(rows, "lrlrrr")


def _times(result: Result) -> str:
    rows = [["per instance", "count", "time", "median", "p95", "worst", "sum"]]
    for region in result.regions:
        times = [*vars(region.time or InstanceTime()).values(), region.duration_ns if region.count else None]
        rows.append([region.name, str(region.count), *map(time_label, times)])
    return text_table(rows, "lrrrrrr")


def _events(title: str, events: list[Event]) -> str:
    return text_table([[title, "on", "count", "", ""], *map(_event_row, events)], "llrll")


def _event_row(event: Event) -> list[str]:
    place = event_place(event.source, event.cpus, event.tid)
    count = (
        "n/a" if event.value is None else f"{event.value:.2f}" if event.count is None else str(event.count)
    )
    remarks = []
    if event.time_running_ns < event.time_enabled_ns and event.value is not None:
        share = 100 * event.time_running_ns / event.time_enabled_ns
        remarks.append(f"ran {share:.1f}% of the time; ~{event.value:.0f} if scaled.")
    if event.quality != "measured":
        remarks.append(f"{spoken(event.quality)}: {event.note or 'no reason given'}.")
    return [event.name, place, count, event.unit or "", " ".join(remarks)]


def _spread_row(name: str, repeat: Repeat | None) -> list[str]:
    spreads = (repeat.of(direction) if repeat else None for direction in DIRECTIONS)
    return [
        name,
        *(
            f"{size_label(s.median)} ({size_label(s.min)} to {size_label(s.max)})" if s else "n/a"
            for s in spreads
        ),
    ]


def _spreads(result: Result) -> str:
    rows = [["whole runs: median (range)", "read", "written", "total"]]
    rows += [_spread_row(source.name, source.repeat) for source in result.sources]
    for region in result.regions:
        rows += [_spread_row(f"{region.name}: {figure.name}", figure.repeat) for figure in region.sources]
    return text_table(rows, "llll")


def _judged_figure(result: Result, expected: Expectation) -> Figure | None:
    try:
        return (result.region(expected.region) if expected.region else result).source(expected.source or "")
    except KeyError:
        return None


def marked_ratios(result: Result, expected: Expectation, form: str) -> list[str]:
    """Reads, writes and their total over what was expected, each with the mark of its quality."""
    figure = _judged_figure(result, expected)
    ratios = zip((expected.read_ratio, expected.write_ratio, expected.total_ratio), DIRECTIONS, strict=True)
    return [
        "n/a" if figure is None or ratio is None else MARKS.get(figure.quality.of(d), "") + form.format(ratio)
        for ratio, d in ratios
    ]


def _expectation_row(result: Result, expected: Expectation) -> list[str]:
    name = size_label(expected.expected_bytes) + (f" per {expected.region}" if expected.region else "")
    if expected.source is not None and _judged_figure(result, expected) is None:
        name += " (no such region)"
    return [name, expected.source or "", *marked_ratios(result, expected, "{:.3f}")]


def some_names(names: list[str]) -> str:
    more = len(names) - _MOST_NAMES
    return ", ".join(names[:_MOST_NAMES]) + f" and {more} more" * (more > 0)


def _region_notes(result: Result) -> Iterator[str]:
    """A trace gives tens of regions with one note, which is then given once."""
    regions_with: dict[str, dict[str, None]] = defaultdict(dict)
    sources_with: dict[str, dict[str, None]] = defaultdict(dict)
    for region in result.regions:
        for figure in region.sources if region.count else []:
            for note in figure.notes:
                regions_with[note.text][region.name] = sources_with[note.text][figure.name] = None
    for region in result.regions:
        if region.skipped:
            yield f"{region.name}: {region.skipped} skipped as warm-up"
        if region.unfinished:
            yield f"{region.name}: {region.unfinished} unfinished, and left out"
        for figure in region.sources if region.count else []:
            for note in figure.notes:
                if len(names := regions_with[note.text]) <= _MOST_NAMES:
                    yield f"{region.name}, {figure.name}: {note.text}"
                elif sources := sources_with.pop(note.text, None):
                    yield f"{some_names([*names])} ({', '.join(sources)}): {note.text}"


def _notes(result: Result) -> Iterator[str]:
    for source in result.sources:
        yield f"{source.name}: {source.method}"
        yield from (f"  - {note.text}" for note in source.notes)
    if result.unattributed:
        yield f"unattributed: {result.unattributed.method}"
    yield from _region_notes(result)
    marked = {None, *(region.name for region in result.regions)}
    for one in result.expectations if not result.sources else []:
        if one.region not in marked:
            yield f"{one.region}: bytes were expected, and the program marked no such region"
    for entry in result.unavailable:
        if entry.matters:
            yield f"{entry.name} is unavailable: {entry.reason}"
            yield from [f"  fix: {entry.fix}"] if entry.fix else []
    yield from (f"warning: {warning.text}" for warning in result.warnings)
    for budget in result.budgets:
        yield f"budget {budget.spec} {'holds' if budget.passed else 'is BROKEN'}: {budget.verdict}"


def _title(result: Result) -> str:
    words = "".join(f" {word}" for word in result.command).encode()[:MAX_COMMAND_BYTES]
    command = words.decode(errors="ignore") + "..." * (len(words) == MAX_COMMAND_BYTES)
    title = f"Memory traffic{command and ' of'}{command} in {time_label(result.duration_ns)}"
    if result.range:
        title += f", from {result.range.from_ns / SECOND:.3f} s to {result.range.to_ns / SECOND:.3f} s"
    if result.exit_status:
        title += f", exit status {result.exit_status}"
    if result.runs:
        title += f", the median of {result.runs} runs"
    return f"{printable(title)}:\n"


def _sections(result: Result) -> Iterator[str]:
    yield _title(result)
    if result.sources:
        yield _sources(result)
    if result.regions:
        yield from [_instances(result), _sums(result)] if result.sources else [_times(result)]
    if result.is_modelled and result.ceiling and result.regions:
        yield f"  {ceiling.MODEL_HAS_NO_RATE}\n"
    if shares := [f"  {printable(sentence.text)}\n" for sentence in ceiling.sentences(result)]:
        yield "".join(shares)
    if result.events:
        yield _events("event", result.events)
    yield from (_events(f"sum in {region.name}", region.events) for region in result.regions if region.events)
    if result.sources and result.runs:
        yield _spreads(result)
    if result.expectations and result.sources:
        rows = [_expectation_row(result, expected) for expected in result.expectations]
        yield text_table([["measured / expected", "source", "read", "written", "total"], *rows], "llrrr")
    yield "".join(f"  {printable(line)}\n" for line in _notes(result))


def result_text(result: Result) -> str:
    return "\n".join(_sections(result))
