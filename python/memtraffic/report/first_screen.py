"""The top of the HTML report: what ran, what went wrong, and the answer."""

import shlex
from collections.abc import Iterator, Sequence
from pathlib import PurePosixPath

from memtraffic import ceiling
from memtraffic.doubts import Quality, quality_of
from memtraffic.labels import SECOND, rate_label, size_label, spoken, time_label
from memtraffic.markup import Html, amount, badge, joined, marked, note, section, table, tag
from memtraffic.notes import BIASES
from memtraffic.result import DIRECTIONS, Direction, Figure, Region, RegionFigure, Result, SourceFigure
from memtraffic.tables import Table

_PLACES = {
    "core_bus": "at the cores' bus",
    "cluster_exit": "leaving the CPU cluster",
    "gpu_bus": "at the GPU's bus",
    "npu_bus": "at the NPU's bus",
    "memory_bus": "on the memory bus",
    "system_cache": "at the system cache",
    "dram": "at the memory controller",
    "model": "in a cache model",
}
_SCOPES = {"process": "this program", "system": "whole system"}
WORDS: dict[Direction, str] = {"read": "read", "write": "written", "total": "total"}
_TITLE_LENGTH = 60
_MOST_WARNINGS = 4


def main_region(result: Result, asked: str | None = None) -> Region | None:
    """The one that was asked for, or tokens, or frames, or else the longest of those that repeat."""
    finished = [region for region in result.regions if region.count]
    return max(
        finished,
        key=lambda one: (
            one.name == asked,
            one.name == "token",
            one.name == "frame",
            one.count > 1,
            one.duration_ns,
        ),
        default=None,
    )


def short_command(command: Sequence[str]) -> str:
    whole = shlex.join(command)
    if len(whole) > _TITLE_LENGTH:
        whole = shlex.join([PurePosixPath(command[0]).name, *command[1:]])
    return whole if len(whole) <= _TITLE_LENGTH else whole[: _TITLE_LENGTH - 1] + "…"


def _losses(result: Result, region: Region | None) -> list[str]:
    """Those of the whole run, or those that touch a region."""
    found = []
    for row, source in enumerate(result.sources):
        notes = source.notes
        if region:
            notes = [one for one in notes if not one.passing] + region.sources[row].notes
        doubts = (region.sources[row] if region else source).doubts
        for one in notes:
            if one.code not in BIASES and any("low" in (one.doubts & doubts).of(d) for d in DIRECTIONS):
                found.append(f"{source.name} missed some bytes: {one.text}")
    return found


def _warnings(result: Result, region: Region | None) -> Iterator[str]:
    yield from (warning.text for warning in result.warnings)
    if result.exit_status:
        yield f"the command ended with status {result.exit_status}"
    yield from (f"budget {one.spec} is broken: {one.verdict}" for one in result.budgets if not one.passed)
    said = [warning.text for warning in result.warnings]  # lost markers are a warning and a note
    yield from (loss for loss in _losses(result, region) if not loss.endswith(tuple(filter(None, said))))


def heading(result: Result, region: Region | None, when: str = "") -> Html:
    device = result.device
    facts = [device.model, device.machine, device.kernel and f"Linux {device.kernel}", when]
    if result.range:
        facts.append(
            f"from {result.range.from_ns / SECOND:g} s to {result.range.to_ns / SECOND:g} s of the run"
        )
    elif not result.is_modelled:
        facts.append(time_label(result.duration_ns))
    facts.append(f"median of {result.runs} runs" if result.runs else None)
    command = [" of ", tag("code", short_command(result.command))] if result.command else []
    warnings = [tag("p", text, class_="warning") for text in _warnings(result, region)]
    if rest := warnings[_MOST_WARNINGS:]:
        warnings[_MOST_WARNINGS:] = [tag("details", tag("summary", f"{len(rest)} more"), *rest)]
    return tag(
        "header", tag("h1", "Memory traffic", *command), note(" · ".join(filter(None, facts))), *warnings
    )


def _card(name: str, place: str, *children: str) -> Html:
    return tag("div", tag("h3", name, " ", tag("span", place, class_="note")), *children, class_="card")


def _place(source: SourceFigure) -> str:
    mode = ", user mode" * (source.mode == "user")
    return (
        f"{_PLACES.get(source.point, spoken(source.point))}, {_SCOPES.get(source.scope, source.scope)}{mode}"
    )


def _large(direction: Direction, count: float | None, quality: Quality, remark: str) -> Html:
    return tag(
        "div",
        tag("div", WORDS[direction], " ", badge(quality), class_=f"direction {direction}"),
        tag("div", amount(count, quality), class_="large"),
        note(remark),
    )


def _directions(figure: Figure) -> Sequence[Direction]:
    has_no_split = figure.read_bytes is None and figure.write_bytes is None and figure.total_bytes is not None
    return DIRECTIONS[2:] if has_no_split else DIRECTIONS[:2]


def _rate(figure: Figure, direction: Direction, duration_ns: int) -> str:
    has_rate = not {"modelled", "unknown"} & set(figure.doubts.of(direction))
    rate = marked(rate_label(figure.of(direction), duration_ns), figure.quality.of(direction))
    return rate if has_rate else ""


def _run_card(name: str, place: str, figure: Figure, duration_ns: int) -> Html:
    figures = (
        _large(d, figure.of(d), figure.quality.of(d), _rate(figure, d, duration_ns))
        for d in _directions(figure)
    )
    return _card(name, place, tag("div", *figures, class_="figures"))


def whole_run(result: Result, region: Region | None = None) -> Html:
    """Below a region's answer, it also tells of the losses that the region did not have."""
    cards = [_run_card(source.name, _place(source), source, result.duration_ns) for source in result.sources]
    if rest := result.unattributed:
        cards.append(_run_card("unattributed", rest.method, rest, result.duration_ns))
    title = "The whole range" if result.range else "The whole run"
    told = _losses(result, region)
    losses = (tag("p", text, class_="warning") for text in _losses(result, None) if text not in told)
    return section(title, *losses, tag("div", *cards, class_="cards") if cards else "")


def _instance_card(result: Result, region: Region, source: SourceFigure, figure: RegionFigure) -> Html:
    each = figure.per_instance
    figures = (
        _large(d, each.bytes(d), quality_of(figure.instance_doubts(d)), _rate(figure, d, region.duration_ns))
        for d in _directions(figure)
    )
    parts = [tag("div", *figures, class_="figures")]
    widest: Direction = "total" if each.total else "read"
    if region.count > 1 and each.bytes(widest, "max") is not None:
        quality = quality_of(figure.instance_doubts(widest))
        median, p95, worst = (amount(each.bytes(widest, one), quality) for one in ("median", "p95", "max"))
        parts.append(note(f"{WORDS[widest]}: median ", median, ", p95 ", p95, ", worst ", worst))
    parts += [note(one.text) for one in figure.notes if one.code == "instances_overlap"]
    return _card(source.name, _place(source), *parts)


def _share(result: Result, name: str | None) -> Html:
    """How near the limit a region, or the whole run, is."""
    limit, parts = result.ceiling, []
    for sentence in (one for one in ceiling.sentences(result) if one.region == name):
        parts.append(tag("p", sentence.text + ".", class_="sentence"))
        if sentence.share is not None:
            parts.append(tag("div", tag("div", style=f"width:{min(sentence.share, 1):.1%}"), class_="share"))
    if parts and limit:
        rates = size_label(limit.bytes_per_s), size_label(limit.one_core_bytes_per_s), limit.origin
        parts.append(note("The ceiling is {}/s, and {}/s on one core ({}).".format(*rates)))
    if parts:
        return tag("div", *parts, class_="card ceiling")
    if name is None or not result.sources:
        return Html()
    if result.is_modelled:
        return note(ceiling.MODEL_HAS_NO_RATE) if limit else Html()
    return (
        Html()
        if limit
        else note("To see how near the memory's limit this is, run 'memtraffic calibrate --save' first.")
    )


def _per_instance(result: Result, region: Region) -> Html:
    facts = [f"the mean of {region.count:,}" if region.count > 1 else "there was one"]
    if not result.is_modelled and region.time:
        facts.append(time_label(region.time.mean_ns) + " each" * (region.count > 1))
    facts += [f"{region.skipped:,} skipped as warm-up"] * bool(region.skipped)
    pairs = zip(result.sources, region.sources, strict=True)
    cards = [_instance_card(result, region, source, figure) for source, figure in pairs]
    content = tag("div", *cards, class_="cards") if cards else note("No source counted bytes.")
    return section(f"Per {region.name}", content, _share(result, region.name), remark=", ".join(facts))


def answer(result: Result, region: Region | None, heaviest: Sequence[Table] = ()) -> Html:
    """`heaviest` are short tables of the data and the code that moved most."""
    tops = []
    for one in heaviest:
        scope = "over the whole run" if region and not one.title.endswith(f" {region.name}") else ""
        tops.append(_card(one.title, scope, table(one.rows, one.alignment), *map(note, one.notes)))
    lead = _per_instance(result, region) if region else joined([whole_run(result), _share(result, None)])
    return joined([lead, tag("div", *tops, class_="cards heaviest") if tops else ""])
