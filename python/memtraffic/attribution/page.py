"""The HTML report's section: flame graphs and tables."""

import html
import zlib
from collections import Counter
from collections.abc import Iterator
from importlib import resources

from memtraffic.attribution import stacks, views, writers
from memtraffic.attribution.profile import Measure, Profile
from memtraffic.labels import printable

_NARROWEST = 0.002
_DEEPEST = 48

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
    paths = Counter({("[all]", *names): weight for names, weight in stacks.by_names(profile, view).items()})
    return f'<div class="flames">{"".join(_boxes(paths, paths.total(), profile.measure, 0))}</div>'


def _table(table: views.Table, top: int) -> str:
    classes = [' class="number"' if column.side == "r" else "" for column in writers.columns(table)]
    rows = []
    for number, row in enumerate(writers.cells(table, top)):
        tag = "td" if number else "th"
        rows.append(
            "".join(f"<{tag}{kind}>{_text(cell)}</{tag}>" for kind, cell in zip(classes, row, strict=True))
        )
    return f"<table>{''.join(f'<tr>{row}</tr>' for row in rows)}</table>"


def _part(table: views.Table, graph_view: str, top: int) -> Iterator[str]:
    yield f"<h2>{_text(writers.title(table))}</h2>"
    yield f'<p class="note">{"<br>".join(map(_text, writers.summary(table)))}</p>'
    for advice in table.advice:
        yield f'<p class="advice"><b>{_text(advice.site)}</b>: {_text(advice.text)}.</p>'
    if table.rows:
        yield _flame_graph(table.profile, graph_view) + _table(table, top)


def section(profile: Profile, top: int) -> str:
    files = resources.files(__package__)
    table = views.table(profile, "function")
    parts = list(_part(table, "function", top))
    if profile.has_sites:
        table = views.table(profile, "site")
        parts += _part(table, "access", top)
    parts += [f'<p class="note">{_text(note.text)}</p>' for note in writers.notes(table)]
    style, script = (files.joinpath(name).read_text(encoding="utf-8") for name in ("flames.css", "flames.js"))
    return f'<style>{style}</style><div class="causes">{"".join(parts)}</div><script>{script}</script>'
