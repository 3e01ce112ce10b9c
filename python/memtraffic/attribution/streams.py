"""Gives a loop's samples to the data that it streams, and not to the data that stays in the core's cache.

An interrupt lands on whichever load is near, so a lookup table would get the samples of the weights that it
is read beside. Which is which shows in how widely each function's addresses range over each site.
"""

from collections import Counter, defaultdict
from collections.abc import Hashable, Sequence
from typing import NamedTuple

from memtraffic.attribution.placing import NO_ADDRESS, Placement
from memtraffic.attribution.profile import CORE_CACHE_BYTES, Site
from memtraffic.attribution.tensor_groups import is_kv_cache

_GRANULE = 32 << 10
_CLEARLY_WIDER = 4
_NARROWEST_STREAM = 456 << 10  # the private cache of a middling core
_NEARBY_CODE = 64


class Spot(NamedTuple):
    """Where in the code a sample fell."""

    function: Hashable
    chunk: int

    @classmethod
    def of(cls, function: Hashable, ip: int) -> "Spot":
        return cls(function, ip // _NEARBY_CODE)


def _is_in_kv_cache(one: Placement) -> bool:
    """However small it is, the weights evict it between two tokens."""
    return one.tensor is not None and is_kv_cache(one.tensor.name)


class Streams:
    def __init__(self) -> None:
        self._granules: dict[tuple[Hashable, Site], set[int]] = defaultdict(set)
        self._sightings: Counter[tuple[Hashable, Site]] = Counter()
        self._decoded: set[tuple[Hashable, Site]] = set()
        self._pointed_at: dict[tuple[Spot, int, Site], set[int]] = defaultdict(set)

    def see(self, spot: Spot, found: Sequence[tuple[Placement, int]]) -> None:
        """What one sample shows, each with its address."""
        for one, address in found:
            self._granules[spot.function, one.site].add(address // _GRANULE)
            if one.register is None:
                self._decoded.add((spot.function, one.site))
            else:
                self._pointed_at[spot, one.register, one.site].add(address // _GRANULE)
        self._sightings.update({(spot.function, one.site) for one, _ in found})

    def _width(self, spot: Spot, site: Site) -> int:
        return len(self._granules.get((spot.function, site), ())) * _GRANULE

    def _stays_cached(self, spot: Spot, site: Site) -> bool:
        """A few samples of a large array are narrow too, but they do not come back to the same places."""
        width = self._width(spot, site)
        comes_back = self._sightings[spot.function, site] >= 2 * width // _GRANULE
        return site == NO_ADDRESS or (0 < width <= CORE_CACHE_BYTES and comes_back)

    def _motion(self, spot: Spot, one: Placement) -> float:
        """A register that is left over from other code keeps its value."""
        if one.register is None:
            return float("inf")
        return len(self._pointed_at.get((spot, one.register, one.site), ())) - 1

    def choose(self, spot: Spot, nearest: Placement, rivals: Sequence[Placement]) -> Placement:
        if not rivals or _is_in_kv_cache(nearest) or not self._stays_cached(spot, nearest.site):
            return nearest
        least = max(_NARROWEST_STREAM, _CLEARLY_WIDER * self._width(spot, nearest.site))
        streamed = (
            one
            for one in rivals
            if (self._width(spot, one.site) > least or _is_in_kv_cache(one))
            and (spot.function, one.site) in self._decoded
            and self._motion(spot, one) > 0
        )
        return max(streamed, key=lambda one: self._claim(spot, one), default=nearest)

    def _claim(self, spot: Spot, one: Placement) -> tuple[bool, int, float]:
        """A register may belong to an outer loop, so large data that is being read here comes before it."""
        width = self._width(spot, one.site)
        return one.register is None and width > CORE_CACHE_BYTES, width, self._motion(spot, one)
