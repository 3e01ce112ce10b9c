"""Whole stacks with their weights, for flame graphs and pprof."""

from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

from memtraffic.attribution import views
from memtraffic.attribution.profile import Access, Frame, Profile, Site, Stack
from memtraffic.labels import printable


class Path(NamedTuple):
    """`frames` are innermost first, with readable names. `access` is None for an allocation."""

    frames: Stack
    weight: int
    site: Site | None
    access: Access | None


def paths(profile: Profile, view: str) -> Iterator[Path]:
    """In a view of objects: the code that allocated, then the object, and under it the code that used it."""
    names = views.names_of(profile)

    def readable(stack: Stack) -> Stack:
        return tuple(frame._replace(function=profile.name_of(frame)) for frame in stack)

    def origin(site: Site | None) -> Stack:
        if site is None or view == "function":
            return ()
        name = names[site] if site.kind == "unplaced" else f"[{site.kind}: {names[site]}]"
        return (Frame(name), *(() if site.kind == "global" else readable(site.stack)))

    if view == "allocation":
        yield from (Path(origin(site), size, site, None) for site, size in views.allocated(profile).items())
        return
    for access, weight in profile.weights.items():
        used_by = () if view == "site" else readable(access.stack)
        yield Path(used_by + origin(access.site), weight, access.site, access)


def by_names(profile: Profile, view: str) -> Counter[tuple[str, ...]]:
    """Outermost first."""
    merged: Counter[tuple[str, ...]] = Counter()
    for path in paths(profile, view):
        merged[tuple(frame.function for frame in reversed(path.frames))] += path.weight
    return merged


def folded(profile: Profile, view: str) -> str:
    """The format has no place for a unit, so the root frame names the measure."""
    measure = views.ALLOCATED if view == "allocation" else profile.measure
    root = measure.name if measure.unit in ("bytes", "count") else f"{measure.name}_{measure.unit}"
    return "".join(
        f"{';'.join(printable(name).replace(';', ':') for name in (root, *names))} {weight}\n"
        for names, weight in sorted(by_names(profile, view).items())
        if weight
    )
