"""Whole stacks with their weights, for flame graphs and pprof."""

from collections import Counter
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from memtraffic.attribution import views
from memtraffic.attribution.profile import Access, Frame, Profile, Site, Stack
from memtraffic.attribution.tensor_groups import group_of
from memtraffic.labels import printable


class Path(NamedTuple):
    """`frames` are innermost first, with readable names. `access` is None for an allocation."""

    frames: Stack
    weight: int
    site: Site | None
    access: Access | None


def paths(profile: Profile, view: str, grouping: str | None, short: bool = False) -> Iterator[Path]:
    """In a view of objects: the code that allocated, then the object, and under it the code that used it."""
    names = views.names_of(profile)

    def readable(stack: Stack) -> Stack:
        return tuple(frame._replace(function=profile.name_of(frame, short)) for frame in stack)

    def origin(site: Site | None) -> Stack:
        if site is None or view == "function":
            return ()
        name = (names.short if short else names.full)[site]
        name = name if site.kind == "unplaced" else f"[{site.kind}: {name}]"
        return (Frame(name), *(() if site.kind == "global" else readable(site.stack)))

    def within(access: Access) -> Stack:
        if view == "tensor" and access.tensor:
            return (Frame(f"[tensor: {group_of(access.tensor.name, grouping)}]"),)
        return () if view in ("site", "tensor") else readable(access.stack)

    if view == "allocation":
        yield from (Path(origin(site), size, site, None) for site, size in views.allocated(profile).items())
        return
    for access, weight in profile.weights.items():
        yield Path(within(access) + origin(access.site), weight, access.site, access)


def by_names(found: Iterable[Path]) -> Counter[tuple[str, ...]]:
    """Outermost first."""
    merged: Counter[tuple[str, ...]] = Counter()
    for path in found:
        merged[tuple(frame.function for frame in reversed(path.frames))] += path.weight
    return merged


def folded(profile: Profile, view: str, grouping: str | None) -> str:
    """The format has no place for a unit, so the root frame names the measure."""
    measure = views.ALLOCATED if view == "allocation" else profile.measure
    root = measure.name if measure.unit in ("bytes", "count") else f"{measure.name}_{measure.unit}"
    return "".join(
        f"{';'.join(printable(name).replace(';', ':') for name in (root, *names))} {weight}\n"
        for names, weight in sorted(by_names(paths(profile, view, grouping)).items())
        if weight
    )
