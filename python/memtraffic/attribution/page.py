"""The HTML report's section: flame graphs and tables."""

import html
import zlib
from collections import Counter
from collections.abc import Iterator
from importlib import resources

from memtraffic import markup, tables
from memtraffic.attribution import stacks, views, writers
from memtraffic.attribution.profile import Measure, Profile
from memtraffic.labels import printable, spoken

_NARROWEST = 0.002
_DEEPEST = 150
_HEAVIEST = 3
_NOTABLY_UNPLACED = 0.1
# What holds for both cards is said once, under the code.
_CHANGE_THE_MEANING = {
    "code": ("not_bytes", "few_samples", "samples_lost", "throttled", "user_mode_only"),
    "data": ("reads_from_time", "kv_cache_time", "records_lost", "no_recorder", "blocks_sampled"),
}

Paths = Counter[tuple[str, ...]]


def _text(text: str) -> str:
    return html.escape(printable(text))


def _colour(name: str) -> str:
    """Code is warm, data is blue, and what has no name is grey."""
    spread = zlib.crc32(name.encode(errors="replace")) % 100
    if not name.startswith("["):
        return f"hsl({14 + spread // 3},90%,{72 + spread % 9}%)"
    return f"hsl({200 + spread // 5},75%,80%)" if ": " in name else "#d9dee5"


def _boxes(paths: Paths, total: int, measure: Measure, depth: int) -> Iterator[str]:
    """The children of one frame, side by side."""
    children: dict[str, Paths] = {}
    for names, weight in paths.items():
        if names:
            children.setdefault(names[0], Counter())[names[1:]] += weight
    for name, below in sorted(children.items(), key=lambda child: -child[1].total()):
        weight = below.total()
        if weight < _NARROWEST * total or not weight or depth == _DEEPEST:
            return
        tip = _text(f"{name}: {measure.label(weight)}, {weight / total:.1%}")
        yield f'<div class="frame" style="width:{100 * weight / paths.total():.3f}%">'
        yield f'<button title="{tip}" style="background:{_colour(name)}">{_text(name)}</button><div>'
        yield from _boxes(below, total, measure, depth + 1)
        yield "</div></div>"


def _flame_graph(profile: Profile, view: str) -> str:
    named = stacks.by_names(stacks.paths(profile, view, None, short=True))
    paths = Counter({("[all]", *names): weight for names, weight in named.items()})
    boxes = "".join(_boxes(paths, paths.total(), profile.measure, 0))
    hint = "Click a box to zoom in on it, and the bottom one to zoom out."
    return f'<p class="note">{hint}</p><div class="flames">{boxes}</div>'


def _table(table: views.Table, top: int) -> str:
    return markup.table(list(writers.cells(table, top)), "".join(one.side for one in writers.columns(table)))


def _part(table: views.Table, graph_view: str | None, top: int) -> Iterator[str]:
    yield f"<h2>{_text(writers.title(table))}</h2>"
    yield f'<p class="note">{"<br>".join(map(_text, writers.summary(table)))}</p>'
    for advice in table.advice if graph_view else ():
        yield f'<p class="advice"><b>{_text(table.short_site(advice.site))}</b>: {_text(advice.text)}.</p>'
    if table.rows:
        yield (_flame_graph(table.profile, graph_view) if graph_view else "") + _table(table, top)


def _heaviest(table: views.Table, what: str) -> tables.Table:
    region = table.profile.region
    measure = spoken(table.measure.name) + (f" per {region.name}" if region and region.instances > 1 else "")
    rows = [[what, "of reads" if table.has_reads else "share", measure]]
    for row in [row for row in table.rows if row.get("kind") != "unplaced"][:_HEAVIEST]:
        name = row["short_function"] if what == "code" else writers.data_name(row)
        share = (
            writers.share_of_reads([row])
            if table.has_reads
            else f"{table.measure.mark}{writers.percent(row['share'])}"
        )
        amount = table.measure.mark + table.measure.label(round(row["weight"] / table.instances))
        rows.append([writers.clipped(name, writers.LONGEST_SITE), share, amount])
    unplaced = table.unplaced_share or 0
    notes = [table.measure.caveat] * (what == "code")
    notes += [note.text for note in writers.notes(table) if note.code in _CHANGE_THE_MEANING[what]]
    notes += [f"{writers.percent(unplaced)} could not be placed"] * (unplaced >= _NOTABLY_UNPLACED)
    return tables.Table(f"Heaviest {what}{writers.scope(region)}", rows, "lrr", notes)


def parts(profile: Profile, top: int, grouping: str | None) -> tuple[list[tables.Table], str]:
    """The heaviest data and code, for the page's first screen, and the whole section."""
    code = views.table(profile, "function")
    sites = views.table(profile, "site") if profile.has_sites else None
    has_tensors = any(access.tensor for access in profile.weights)
    tensors = views.table(profile, "tensor", grouping or "kind") if has_tensors else None
    shown = [(tensors or sites, "data"), (code, "code")]
    heaviest = [_heaviest(table, what) for table, what in shown if table and table.rows]
    sections = [(tensors, None), (code, "function"), (sites, "access")]
    html_parts = [part for table, graph in sections if table for part in _part(table, graph, top)]
    notes = (note for table, _ in sections if table for note in writers.notes(table))
    texts = dict.fromkeys(note.text for note in notes if note.code != "no_tensors")
    return heaviest, _section([*html_parts, *(f'<p class="note">{_text(text)}</p>' for text in texts)])


def _section(parts: list[str]) -> str:
    files = resources.files(__package__)
    style, script = (files.joinpath(name).read_text(encoding="utf-8") for name in ("flames.css", "flames.js"))
    return f'<style>{style}</style><div class="causes">{"".join(parts)}</div><script>{script}</script>'
