"""`diff --by`: which code or data a change came from."""

import math
from collections import defaultdict
from collections.abc import Hashable, Iterator
from dataclasses import asdict, dataclass

from memtraffic import tables
from memtraffic.attribution import views, writers
from memtraffic.attribution.profile import Measure, Profile
from memtraffic.errors import MemtrafficError
from memtraffic.labels import spoken
from memtraffic.result import Json

_DEVIATIONS = 2
_LABELS = ("function", "module", "site", "kind", "tensor")


@dataclass
class _Amount:
    """Of the rows that are one thing in both runs. `row` is the heaviest."""

    row: Json
    weight: float = 0


def _origin(row: Json) -> Hashable:
    """A site without its lines and addresses, which any edit or any run moves."""
    if row["kind"] == "mapping":
        return "mapping", row["size_bytes"]
    if row["kind"] == "file":
        return "file", row["site"].partition(" from ")[0].rpartition("/")[2]
    if not row["stack"]:
        return row["kind"], row["site"]
    class_name = row["site"].partition(" from ")[0] if row["kind"] == "object" else ""
    return row["kind"], class_name, tuple(_code(frame) for frame in row["stack"])


def _code(row: Json) -> str:
    """Two builds may have other file names. A stripped function is known only by an address, which moves."""
    name, module = row["short_function"], row["module"]
    return str(name.partition("+0x")[0] + "]" if module and f"[{module}+0x" in name else name)


def _site_keys(before: list[Json], after: list[Json]) -> dict[int, Hashable]:
    """Sites in the same functions pair up in the order of their lines, if both runs have as many."""
    alike: dict[Hashable, tuple[list[Json], list[Json]]] = defaultdict(lambda: ([], []))
    for side, rows in enumerate((before, after)):
        for row in rows:
            alike[_origin(row)][side].append(row)
    keys: dict[int, Hashable] = {}
    for origin, sides in alike.items():
        pair_up = len(sides[0]) == len(sides[1]) or not all(sides)
        for rows in sides:
            rows.sort(key=lambda row: ([frame["line"] or 0 for frame in row["stack"]], row["site"]))
            keys |= {id(row): (origin, rank * pair_up) for rank, row in enumerate(rows)}
    return keys


def _amounts(before: views.Table, after: views.Table) -> Iterator[dict[Hashable, _Amount]]:
    sites = [[row for row in one.rows if "site" in row and not row.get("tensor")] for one in (before, after)]
    keys = _site_keys(*sites)
    for table in (before, after):
        amounts: dict[Hashable, _Amount] = {}
        for row in table.rows:
            key = keys.get(id(row)) or row.get("tensor") or _code(row)
            amounts.setdefault(key, _Amount(row)).weight += row["weight"] / table.instances
        yield amounts


def _variance(table: views.Table, weight: float) -> float:
    """Of a count of samples, in which even none stands for about one. The model has none."""
    samples = table.profile.samples.total()
    each = table.total / samples / table.instances if samples else 0
    return each * max(weight, each)


def _require_comparable(before: Profile, after: Profile) -> None:
    first, second = (
        f"{spoken(one.measure.name)} ({one.measure.unit}, {one.measure.quality})" for one in (before, after)
    )
    if first != second:
        raise MemtrafficError(f"the first run has {first} and the second {second}: record both alike")
    for which, profile in (("first", before), ("second", after)):
        if not profile.weights:
            raise MemtrafficError(f"the {which} run has no samples there: record it with a shorter --period")


def _changes(before: views.Table, after: views.Table) -> Iterator[Json]:
    old, new = _amounts(before, after)
    for key, amount in (old | new).items():
        was, now = (side[key].weight if key in side else 0 for side in (old, new))
        noise = _DEVIATIONS * math.sqrt(_variance(before, was) + _variance(after, now))
        row = amount.row
        name = _code(row) if before.view == "function" else writers.data_name(row)
        labels = {label: row[label] for label in _LABELS if label in row}
        yield {"name": name, **labels, "before": was, "after": now, "change": now - was, "noise": noise}


def _cells(change: Json, measure: Measure) -> list[str]:
    amount = change["change"]
    sign = "-" if amount < 0 else "+" * (amount > 0)
    return [
        writers.clipped(change["name"], writers.LONGEST_SITE),
        measure.mark + measure.label(round(change["before"])),
        measure.mark + measure.label(round(change["after"])),
        measure.mark + sign + measure.label(round(abs(amount))),
        f"{measure.mark}{amount / change['before']:+.1%}" if change["before"] else "new",
        "within sampling noise" if change["noise"] and abs(amount) <= change["noise"] else "",
    ]


def _caveats(table: views.Table) -> list[str]:
    return [table.measure.caveat, *(note.text for note in writers.notes(table, shows_reads=False))]


def compare(before: views.Table, after: views.Table, top: int) -> tables.Table:
    _require_comparable(before.profile, after.profile)
    measure, region = after.measure, after.profile.region
    changes = sorted(_changes(before, after), key=lambda one: (-abs(one["change"]), one["name"]))
    shown = changes[:top]
    if rest := changes[top:]:
        sums = {key: sum(one[key] for one in rest) for key in ("before", "after", "change")}
        noise = math.hypot(*(one["noise"] for one in rest))
        shown.append({"name": f"({len(rest):,} more)", "noise": noise, **sums})
    rows = [[after.view, "before", "after", "change", "", ""], *(_cells(one, measure) for one in shown)]
    old, new = _caveats(before), _caveats(after)
    notes = [
        f"{'' if text in old and text in new else 'before: ' if text in old else 'after: '}{text}"
        for text in dict.fromkeys([*old, *new])
    ]
    title = f"{spoken(measure.name).capitalize()} by {writers.subject(after)}"
    whole = {
        "by": after.view,
        "group": after.grouping,
        "region": region and region.name,
        "measure": asdict(measure),
        "rows": changes,
        "notes": notes,
    }
    return tables.Table(title + (f", per {region.name}" if region else ""), rows, "lrrrrl", notes, whole)
