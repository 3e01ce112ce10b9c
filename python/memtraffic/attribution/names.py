"""Short names for sites."""

from collections import Counter

from memtraffic.attribution.profile import Frame, Profile, Site, short_module


def _place(profile: Profile, frame: Frame, short: bool) -> str:
    """Without a source file, `line` holds the address within the module."""
    if frame.module and not frame.file and frame.line:
        if frame.is_unnamed:
            return f"{short_module(frame.module) if short else frame.module}+{frame.line:#x}"
        return f"{profile.name_of(frame, short)} (at {frame.line:#x})"
    return profile.place_of(frame, short)


def _up_to(site: Site, depth: int) -> Site:
    return site._replace(stack=site.stack[:depth])


def _telling_depths(site: Site, alike: Counter[Site]) -> list[int]:
    """The first frame, and each at which the site parts from others that were the same so far."""
    counts = [alike[_up_to(site, depth + 1)] for depth in range(len(site.stack))]
    return [depth for depth, count in enumerate(counts) if not depth or count < counts[depth - 1]]


def _contents(profile: Profile, site: Site) -> str:
    """The tensors in a block say more than the allocator's stack does."""
    first, *rest = profile.tensors.get(site) or [""]
    return f"{first} and {len(rest):,} more" if rest else first


def site_names(profile: Profile, sites: set[Site], short: bool) -> dict[Site, str]:
    """As "make_buffer (io.c:9) < load (io.c:31)", with only the callers that tell two sites apart."""
    alike = Counter(_up_to(site, depth + 1) for site in sites for depth in range(len(site.stack)))
    names = {}
    for site in sites:
        path = " < ".join(_place(profile, site.stack[depth], short) for depth in _telling_depths(site, alike))
        what = site.name or (_contents(profile, site) if short else "")
        names[site] = " from ".join(filter(None, (what, path)))
    return names
