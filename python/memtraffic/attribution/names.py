"""Short names for sites."""

from collections import defaultdict
from collections.abc import Iterable

from memtraffic.attribution.profile import Frame, Profile, Site, short_module


def _place(profile: Profile, frame: Frame, short: bool) -> str:
    """Without a source file, `line` holds the address within the module."""
    if frame.module and not frame.file and frame.line:
        if frame.is_unnamed:
            return f"{short_module(frame.module) if short else frame.module}+{frame.line:#x}"
        return f"{profile.name_of(frame, short)} (at {frame.line:#x})"
    return profile.place_of(frame, short)


def _telling_depths(site: Site, rivals: list[Site]) -> list[int]:
    """The first frame, and each at which the site parts from others that were the same so far."""
    depths = [0]
    for depth in range(1, len(site.stack)):
        same = [rival for rival in rivals if rival.stack[depth : depth + 1] == site.stack[depth : depth + 1]]
        if len(same) < len(rivals):
            depths.append(depth)
        rivals = same
    return depths


def _contents(profile: Profile, site: Site) -> str:
    """The tensors in a block say more than the allocator's stack does."""
    first, *rest = profile.tensors.get(site) or [""]
    return f"{first} and {len(rest):,} more" if rest else first


def site_names(profile: Profile, sites: Iterable[Site], short: bool) -> dict[Site, str]:
    """As "make_buffer (io.c:9) < load (io.c:31)", with only the callers that tell two sites apart."""
    alike: dict[Site, list[Site]] = defaultdict(list)
    for site in set(sites):
        alike[site._replace(stack=site.stack[:1])].append(site)
    names = {}
    for rivals in alike.values():
        for site in rivals:
            depths = _telling_depths(site, rivals) if site.stack else []
            path = " < ".join(_place(profile, site.stack[depth], short) for depth in depths)
            what = site.name or (_contents(profile, site) if short else "")
            names[site] = " from ".join(filter(None, (what, path)))
    return names
