"""The tables of `report --by`."""

from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterator
from dataclasses import dataclass
from typing import NamedTuple, TypeVar

from memtraffic.attribution.advice import Advice, advise
from memtraffic.attribution.names import site_names
from memtraffic.attribution.profile import KERNEL, Access, Frame, Measure, Profile, Site, acting_frame
from memtraffic.attribution.reads import shares_of_reads
from memtraffic.attribution.tensor_groups import group_of
from memtraffic.errors import MemtrafficError
from memtraffic.result import Json

Key = TypeVar("Key", bound=Hashable)

ALLOCATED = Measure(
    "allocated_bytes", "bytes", "estimated", "large blocks are all recorded, and small ones sampled"
)


@dataclass
class Table:
    """Every row has `weight` and `share`, and rows are in order of any `share_of_reads`, then of weight."""

    view: str
    profile: Profile
    measure: Measure
    rows: list[Json]
    advice: list[Advice]
    grouping: str | None = None

    @property
    def total(self) -> int:
        return sum(row["weight"] for row in self.rows)

    @property
    def instances(self) -> int:
        return self.profile.region.instances if self.profile.region else 1

    @property
    def has_reads(self) -> bool:
        """Whether shares of what is read were worked out from those of time."""
        return any(row.get("share_of_reads") for row in self.rows)

    def short_site(self, site: str) -> str:
        return next((str(row["short_site"]) for row in self.rows if row.get("site") == site), site)

    @property
    def unplaced_share(self) -> float | None:
        """None where nothing is placed: in another view, or with no samples."""
        if self.view not in ("site", "access", "tensor") or not self.total:
            return None
        return float(sum(row["weight"] for row in self.rows if row["kind"] == "unplaced") / self.total)


class Names(NamedTuple):
    """Of sites. The short ones are for people, and lack the arguments of C++ functions."""

    full: dict[Site, str]
    short: dict[Site, str]


def _groups(profile: Profile, key: Callable[[Access], Key]) -> Iterator[tuple[Key, Counter[Access], Json]]:
    groups: dict[Key, Counter[Access]] = defaultdict(Counter)
    for access, weight in profile.weights.items():
        groups[key(access)][access] = weight
    for name, members in groups.items():
        samples = None if profile.is_modelled else sum(profile.samples[access] for access in members)
        yield name, members, {"weight": members.total(), "samples": samples}


def _heaviest_frame(members: Counter[Access]) -> Frame:
    """The heaviest line of the heaviest function."""
    lines: Counter[Frame] = Counter()
    functions: Counter[str] = Counter()
    for access, weight in members.items():
        frame = acting_frame(access.stack)
        lines[frame] += weight
        functions[frame.function] += weight
    function = functions.most_common(1)[0][0]
    return next(frame for frame, _ in lines.most_common() if frame.function == function)


def _frame_fields(profile: Profile, frame: Frame) -> Json:
    return {
        "function": profile.name_of(frame),
        "short_function": profile.name_of(frame, short=True),
        "module": frame.module or None,
        "file": frame.file or None,
        "line": frame.line if frame.file and frame.line else None,
    }


def _function_key(access: Access) -> tuple[str, str, Frame | None]:
    """The kernel's work is split by who asked for it, as a page fault in a loop is that loop's doing."""
    frame = acting_frame(access.stack)
    asker = Frame(*acting_frame(access.stack[1:])[:2]) if frame == KERNEL and access.stack[1:] else None
    return frame.function, frame.module, asker


def _function_rows(profile: Profile) -> Iterator[Json]:
    for (_, _, asker), members, row in _groups(profile, _function_key):
        row |= _frame_fields(profile, _heaviest_frame(members))
        if asker:
            row["function"] += f" for {profile.name_of(asker)}"
            row["short_function"] += f" for {profile.name_of(asker, short=True)}"
        if profile.is_modelled:
            written = sum(profile.written[access] for access in members)
            row |= {"read_bytes": row["weight"] - written, "write_bytes": written}
        yield row


def _site_fields(profile: Profile, site: Site, names: Names) -> Json:
    made = profile.allocations.get(site)
    return {
        "site": names.full[site],
        "short_site": names.short[site],
        "kind": site.kind,
        "size_bytes": profile.size_of(site),
        "allocations": round(made.count) if made and made.bytes else None,
        "allocated_bytes": made.bytes if made and made.bytes else None,
        "sampled": bool(made and made.sampled),
        "stack": [_frame_fields(profile, frame) for frame in site.stack],
    }


def _site_rows(profile: Profile, names: Names, split_by_line: bool) -> Iterator[Json]:
    def key(access: Access) -> tuple[Site | None, Frame | None]:
        if not split_by_line:
            return access.site, None
        frame = acting_frame(access.stack)
        return access.site, frame._replace(line=frame.line if frame.file else 0, inlined=False)

    for (site, _), members, row in _groups(profile, key):
        assert site
        yield row | _site_fields(profile, site, names) | _frame_fields(profile, _heaviest_frame(members))


def _tensor_rows(profile: Profile, names: Names, grouping: str | None) -> Iterator[Json]:
    def key(access: Access) -> tuple[Site | None, str | None]:
        return access.site, access.tensor and group_of(access.tensor.name, grouping)

    sizes: Counter[tuple[Site, str]] = Counter()
    for holder, tensors in profile.tensors.items():
        for name, size in tensors.items():
            sizes[holder, group_of(name, grouping)] += size
    instances = profile.region.instances if profile.region and profile.measure.unit == "bytes" else None
    reads = shares_of_reads(profile)
    for (site, tensor), members, row in _groups(profile, key):
        assert site
        row |= {"tensor": tensor} | _site_fields(profile, site, names)
        if tensor is not None:
            row |= {"size_bytes": sizes[site, tensor] or None, "allocations": None, "allocated_bytes": None}
            row["sampled"] = False
        is_estimated = reads and site.kind != "unplaced"
        row["share_of_reads"] = sum(reads.get(access, 0) for access in members) if is_estimated else None
        known = instances and row["size_bytes"]
        row["bytes_over_size"] = row["weight"] / instances / row["size_bytes"] if known else None
        yield row | _frame_fields(profile, _heaviest_frame(members))


def allocated(profile: Profile) -> dict[Site, int]:
    if not profile.has_recorder:
        raise MemtrafficError("no recorder ran in the program, so there are no allocations: try --by site")
    return {site: made.bytes for site, made in profile.allocations.items() if made.bytes}


def names_of(profile: Profile) -> Names:
    sites = {*(access.site for access in profile.weights if access.site), *profile.allocations}
    return Names(site_names(profile, sites, short=False), site_names(profile, sites, short=True))


def table(profile: Profile, view: str, grouping: str | None = None) -> Table:
    names = names_of(profile)
    if view == "function":
        rows = list(_function_rows(profile))
    elif view == "allocation":
        rows = [
            {"weight": size} | _site_fields(profile, site, names) for site, size in allocated(profile).items()
        ]
    elif view == "tensor":
        rows = list(_tensor_rows(profile, names, grouping))
    else:
        rows = list(_site_rows(profile, names, split_by_line=view == "access"))
    total = sum(row["weight"] for row in rows)
    rows = [{"share": row["weight"] / total if total else None} | row for row in rows]
    if region := profile.region:
        rows = [row | {"weight_per_instance": row["weight"] / region.instances} for row in rows]
    rows.sort(
        key=lambda row: (
            -(row.get("share_of_reads") or 0),
            -row["weight"],
            row.get("tensor") or "",
            row.get("site", ""),
            row.get("function", ""),
        )
    )
    advice = [] if view == "function" else list(advise(profile, names.full))
    return Table(
        view, profile, ALLOCATED if view == "allocation" else profile.measure, rows, advice, grouping
    )
