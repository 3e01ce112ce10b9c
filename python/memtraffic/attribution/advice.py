"""What to try, where the samples support it."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from memtraffic.attribution.profile import CORE_CACHE_BYTES, Frame, Profile, Site, acting_frame
from memtraffic.labels import size_label

_LEAST_SHARE = 0.05
_LEAST_SAMPLES = 20
_MANY_READS = 8
_MANY_ALLOCATIONS = 1000
_HIGH_TURNOVER = 10
_LEAST_CHURN_BYTES = 32_000_000
# Beyond the private caches of most cores, so that a stride through it is likely to cause traffic.
_LEAST_STRIDED_BYTES = 1_000_000


class Advice(NamedTuple):
    code: str
    site: str
    text: str


def _reread(profile: Profile, site: Site, weight: int) -> str | None:
    """Time cannot show it: cached data takes time too."""
    made = profile.allocations.get(site)
    size = max(made.bytes, made.peak_bytes) if made else profile.size_of(site)
    region, passes = profile.passes or ("", 1)
    if profile.measure.unit != "bytes" or not size:
        return None
    # Weights are read once for each token, so without a count of those their traffic says nothing.
    if not profile.passes and (site.kind == "file" or site in profile.tensors):
        return None
    held = profile.size_of(site) or size
    times = min(weight / size, weight / passes / held)
    if times < _MANY_READS:
        return None
    finding = f"its traffic is about {times:,.0f} times its {size_label(held if profile.passes else size)}"
    finding += f" in each {region}" if profile.passes else " over the whole run"
    if held <= CORE_CACHE_BYTES:
        return (
            f"{finding}, though it fits in a core's cache. Unless several cores write to it, the samples "
            "belong to other data that is used at the same time"
        )
    condition = "Do" if profile.passes else "If one step of the work reads it several times, do"
    return (
        f"{finding}. {condition} more with each part while it is cached: fuse the passes, work in blocks, "
        "or make the data smaller"
    )


def _strided(profile: Profile, site: Site, samples: int, strides: Counter[tuple[int, Frame]]) -> str | None:
    if 2 * strides.total() < samples or (profile.size_of(site) or 0) < _LEAST_STRIDED_BYTES:
        return None
    (stride, frame), _ = strides.most_common(1)[0]
    return (
        f"{profile.place_of(frame, short=True)} steps through it {stride:,} bytes at a time, and uses "
        "little of each cache line. Swap the loops, or change the layout"
    )


def advise(profile: Profile, names: dict[Site, str]) -> Iterator[Advice]:
    weights: Counter[Site] = Counter()
    samples: Counter[Site] = Counter()
    strides: dict[Site, Counter[tuple[int, Frame]]] = defaultdict(Counter)
    for access, weight in profile.weights.items():
        if access.site and access.site.kind != "unplaced":
            weights[access.site] += weight
            samples[access.site] += profile.samples[access]
            for stride, count in profile.strides.get(access, {}).items():
                strides[access.site][stride, acting_frame(access.stack)] += count
    for site, weight in weights.most_common():
        if weight < _LEAST_SHARE * weights.total() or samples[site] < _LEAST_SAMPLES:
            continue
        if text := _strided(profile, site, samples[site], strides[site]):
            yield Advice("large_stride", names[site], text)
        elif text := _reread(profile, site, weight):
            yield Advice("reread", names[site], text)
    allocated = sum(made.bytes for made in profile.allocations.values())
    for site, made in sorted(profile.allocations.items(), key=lambda item: -item[1].bytes):
        least = max(_HIGH_TURNOVER * made.peak_bytes, _LEAST_CHURN_BYTES, _LEAST_SHARE * allocated)
        if made.count >= _MANY_ALLOCATIONS and made.bytes >= least:
            text = f"about {made.count:,.0f} short-lived allocations, {size_label(made.bytes)} in all"
            yield Advice("short_lived", names[site], text + ". Allocate once, outside the loop, and reuse it")
