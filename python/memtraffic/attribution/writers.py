"""A table as text, JSON or CSV."""

import json
import textwrap
from collections.abc import Callable, Iterator
from dataclasses import asdict
from pathlib import PurePosixPath
from typing import NamedTuple

from memtraffic.attribution.profile import Part, Profile
from memtraffic.attribution.tensor_groups import is_kv_cache
from memtraffic.attribution.views import Table
from memtraffic.labels import printable, size_label, spoken
from memtraffic.result import Json, Note
from memtraffic.tables import csv_text, text_table

_LONGEST_FUNCTION = 60
LONGEST_SITE = 90
_METHODS = {
    "event": "the event's own address",
    "exact": "the exact instruction",
    "before": "the instruction before the sampled one",
    "at": "the sampled instruction",
    "nearby": "an instruction nearby",
    "registers": "the only object that a register points into",
    "stream": "what the same loop streams",
}
_ABOUT_SAMPLES = ("not_bytes", "few_samples", "no_samples", "samples_lost", "throttled", "user_mode_only")
_NAME_TITLES = ("function", "site", "tensor")
_FRAME_KEYS = ["function", "module", "file", "line"]
_SITE_KEYS = ["site", "kind", "size_bytes", "allocations", "allocated_bytes", "sampled"]
_CSV_KEYS = {
    "function": ["samples", *_FRAME_KEYS, "read_bytes", "write_bytes"],
    "site": ["samples", *_SITE_KEYS, *_FRAME_KEYS],
    "access": ["samples", *_SITE_KEYS, *_FRAME_KEYS],
    "allocation": _SITE_KEYS,
    "tensor": ["samples", "tensor", "share_of_reads", "bytes_over_size", *_SITE_KEYS, *_FRAME_KEYS],
}


class Column(NamedTuple):
    title: str
    side: str
    cell: Callable[[Json], str]


def clipped(text: str, length: int) -> str:
    return text if len(text) <= length else f"{text[: length // 2 - 2]}...{text[-(length // 2) + 1 :]}"


def percent(share: float | None) -> str:
    return "n/a" if share is None else f"{100 * share:.1f}%"


def share_of_reads(rows: list[Json]) -> str:
    shares = [row["share_of_reads"] for row in rows if row["share_of_reads"] is not None]
    return f"~{percent(sum(shares))}" if shares else "n/a"


def _source(row: Json) -> str:
    name = PurePosixPath(row["file"] or "").name
    return f"{name}:{row['line']}" if row["line"] else name


def _function(row: Json) -> str:
    return clipped(row["short_function"], _LONGEST_FUNCTION)


def _user(row: Json) -> str:
    return f"{_function(row)} ({_source(row)})" if row["file"] else _function(row)


def _estimate(row: Json, figure: str) -> str:
    return f"~{figure}" if row["sampled"] else figure


def data_name(row: Json) -> str:
    """Among tensors, other data is in parentheses."""
    if "tensor" not in row or row["kind"] == "unplaced":
        return str(row["short_site"])
    return row["tensor"] or f"({row['short_site']})"


def columns(table: Table) -> list[Column]:
    first = [
        Column("of time" if table.has_reads else "share", "r", lambda row: percent(row["share"])),
        Column(spoken(table.measure.name), "r", lambda row: table.measure.label(row["weight"])),
    ]
    if table.instances > 1:
        first.append(Column("each", "r", lambda row: table.measure.label(round(row["weight_per_instance"]))))
    if table.view == "function":
        split = [
            Column("read", "r", lambda row: size_label(row["read_bytes"])),
            Column("written", "r", lambda row: size_label(row["write_bytes"])),
        ]
        return [
            *first,
            *(split if table.profile.is_modelled else []),
            Column("function", "l", _function),
            Column("source", "l", _source),
            Column("module", "l", lambda row: row["module"] or ""),
        ]
    size = Column(
        "size", "r", lambda row: _estimate(row, size_label(row["size_bytes"])) if row["size_bytes"] else ""
    )
    kind = Column("kind", "l", lambda row: row["kind"])
    site = Column("site", "l", lambda row: clipped(row["short_site"], LONGEST_SITE))
    if table.view == "allocation":
        count = Column("count", "r", lambda row: _estimate(row, f"{row['allocations']:,}"))
        return [*first, count, size._replace(title="peak"), kind, site]
    if table.view == "tensor":
        times = Column(
            "x size",
            "r",
            lambda row: "" if row["bytes_over_size"] is None else f"{row['bytes_over_size']:.2f}",
        )
        ratios = [times] if any(row["bytes_over_size"] is not None for row in table.rows) else []
        name = Column("tensor", "l", lambda row: row["tensor"] or clipped(data_name(row), _LONGEST_FUNCTION))
        reads = [Column("of reads", "r", lambda row: share_of_reads([row]))] if table.has_reads else []
        return [*reads, *first, size, *ratios, kind, name, Column("mostly used by", "l", _user)]
    return [
        *first,
        size,
        kind,
        site,
        Column("used by" if table.view == "access" else "mostly used by", "l", _user),
    ]


def scope(region: Part | None) -> str:
    if region is None:
        return ""
    if region.instance:
        return f", in instance {region.instance:,} of {region.name}"
    return f", in {region.instances:,} instance{'s' * (region.instances > 1)} of {region.name}"


def subject(table: Table) -> str:
    by = table.grouping or ("site" if table.view == "allocation" else table.view)
    return "kind of tensor" if by == "kind" else by


def title(table: Table) -> str:
    what = "reads and " * table.has_reads + spoken(table.measure.name)
    return f"{what.capitalize()} by {subject(table)}{scope(table.profile.region)}"


def _about_reads(profile: Profile) -> Note:
    taken = sum(n for one, n in profile.samples.items() if one.tensor and not is_kv_cache(one.tensor.name))
    return Note(
        "reads_from_time",
        "the share of reads is worked out from the time: the KV cache and small data count as one pass over "
        f"the part in use, at the pace of the weights. With {taken:,} samples of those, a share can be "
        f"off by {100 / taken**0.5:.1f} points",
    )


def notes(table: Table, shows_reads: bool = True) -> list[Note]:
    found = table.profile.notes
    if table.view == "allocation":
        found = [note for note in found if note.code not in _ABOUT_SAMPLES]
    if table.has_reads and shows_reads:
        found = [*(note for note in found if note.code != "kv_cache_time"), _about_reads(table.profile)]
    if any(row.get("sampled") for row in table.rows):
        text = "a site whose size is marked ~ makes small blocks, of which only some were followed"
        text += (
            ""
            if table.view == "allocation"
            else ", so its share is too low: record with a smaller --object-size"
        )
        found = [*found, Note("blocks_sampled", text)]
    return found


def summary(table: Table) -> Iterator[str]:
    profile, measure = table.profile, table.measure
    yield f"{measure.label(table.total if table.rows else None)} in all, {measure.caveat}"
    if table.view == "tensor" and table.total:
        in_tensors = sum(row["weight"] for row in table.rows if row["tensor"] is not None)
        yield f"{percent(in_tensors / table.total)} of that is in tensors; other data is in parentheses"
    if table.view == "allocation" or profile.is_modelled:
        return
    taken = sum(row["samples"] for row in table.rows if row["function"] != "[lost samples]")
    counts = (
        f"{taken:,} samples, {'some' if profile.lost_samples is None else f'{profile.lost_samples:,}'} lost"
    )
    yield (
        counts
        if table.view == "function"
        else f"{counts}; {percent(table.unplaced_share)} could not be placed"
    )
    if table.view != "function" and (placed := profile.address_methods.total()):
        common = [
            (method, count)
            for method, count in profile.address_methods.most_common()
            if 100 * count >= placed
        ]
        yield "addresses from " + ", ".join(
            f"{_METHODS[method]} ({count / placed:.0%})" for method, count in common
        )


def cells(table: Table, top: int) -> list[list[str]]:
    """The titles, the first rows, and one for all the rest."""
    shown = columns(table)
    rows = [[column.title for column in shown], *([c.cell(row) for c in shown] for row in table.rows[:top])]
    if rest := table.rows[top:]:
        weight = sum(row["weight"] for row in rest)
        last = [percent(weight / table.total if table.total else None), table.measure.label(weight)]
        last[:0] = [share_of_reads(rest)] if table.has_reads else []
        more = f"({len(rest):,} more)"
        rows.append(last + [more if column.title in _NAME_TITLES else "" for column in shown[len(last) :]])
    return rows


def _paragraph(text: str, lead: str = "  ") -> str:
    return (
        textwrap.fill(
            printable(text), 110, initial_indent=lead, subsequent_indent="    ", break_on_hyphens=False
        )
        + "\n"
    )


def text(table: Table, top: int) -> str:
    parts = [printable(title(table)) + "\n" + "".join(map(_paragraph, summary(table)))]
    if table.rows:
        parts.append(text_table(cells(table, top), "".join(column.side for column in columns(table))))
    if table.advice:
        parts.append(
            "Advice\n"
            + "".join(_paragraph(f"{table.short_site(one.site)}: {one.text}.") for one in table.advice)
        )
    if remarks := notes(table):
        parts.append("".join(_paragraph(note.text, "  note: ") for note in remarks))
    return "\n".join(parts)


def json_text(table: Table) -> str:
    whole = {
        "format": "memtraffic.profile",
        "version": 1,
        "by": table.view,
        "group": table.grouping,
        "region": table.profile.region and table.profile.region._asdict(),
        "measure": asdict(table.measure),
        "total": table.total if table.rows else None,
        "lost_samples": table.profile.lost_samples,
        "unplaced_share": table.unplaced_share,
        "address_methods": dict(table.profile.address_methods),
        "rows": table.rows,
        "advice": [one._asdict() for one in table.advice],
        "notes": [asdict(note) for note in notes(table)],
    }
    return json.dumps(whole, indent=2) + "\n"


def csv(table: Table) -> str:
    keys = [
        "share",
        "weight",
        *_CSV_KEYS[table.view],
        *(["weight_per_instance"] if table.profile.region else []),
    ]
    measure = table.measure
    rows = ([measure.name, measure.unit, measure.quality, *map(row.get, keys)] for row in table.rows)
    return csv_text([["measure", "unit", "quality", *keys], *rows])
