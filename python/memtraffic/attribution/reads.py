"""From shares of time to shares of what is read, for a model whose samples are of a clock.

The weights' kernels read at one pace, so their time stands for bytes. Attention and the code between the
kernels compute far longer on each byte. Their data is fetched about once for each pass over the weights,
however long they then work on it, and the samples' addresses show how much of it is in use.
"""

import math
from collections import Counter, defaultdict

from memtraffic.attribution.profile import CORE_CACHE_BYTES, Access, Data, Profile, Site, Tensor
from memtraffic.attribution.tensor_groups import group_of, is_kv_cache

_GRANULE = 512  # llama.cpp uses at least this much of each row of its V cache
_LEAST_SHARE_OF_A_PACE = 0.05


def data_of(site: Site, tensor: Tensor | None) -> Data:
    """One tensor has too few samples, so those of a kind are taken together."""
    return Data(site, tensor and group_of(tensor.name, "kind"), bool(tensor and is_kv_cache(tensor.name)))


class Coverage:
    """How much of each piece of data is in use, from how often samples come back to the same places."""

    def __init__(self) -> None:
        self._visits: dict[tuple[Site, Tensor | None], Counter[int]] = defaultdict(Counter)

    def see(self, places: set[tuple[Site, Tensor | None, int]]) -> None:
        """The addresses of one sample."""
        for site, tensor, granule in {(site, tensor, at // _GRANULE) for site, tensor, at in places}:
            self._visits[site, tensor][granule] += 1

    def bytes_in_use(self) -> dict[Data, float]:
        """By Chao's estimate of the places that no sample fell on. Infinite if too few came back to tell."""
        places_by_visits: dict[Data, Counter[int]] = defaultdict(Counter)
        for (site, tensor), visits in self._visits.items():
            places_by_visits[data_of(site, tensor)].update(visits.values())
        found = {}
        for data, places in places_by_visits.items():
            once, twice = places[1], places[2]
            is_telling = twice > 1 or 2 * once < sum(visits * count for visits, count in places.items()) / 10
            unseen = once**2 / (2 * max(twice - 1, 1)) if is_telling else math.inf
            found[data] = _GRANULE * (places.total() + unseen)
        return found


def _time_for_a_byte(times: Counter[Data], sizes: Counter[Data]) -> float | None:
    """Of a pass over the weights. Experts and embeddings are only partly read, and so seem quicker."""
    large = [data for data in times if sizes[data] > CORE_CACHE_BYTES and not data.is_kv_cache]
    least = _LEAST_SHARE_OF_A_PACE * sum(times[data] for data in large)
    paces = {data: times[data] / sizes[data] for data in large if times[data] > least}
    whole = [data for data, pace in paces.items() if 2 * pace >= max(paces.values())]
    return sum(times[data] for data in whole) / sum(sizes[data] for data in whole) if whole else None


def shares_of_reads(profile: Profile) -> dict[Access, float]:
    """Of all that could be placed. It is empty unless the measure is time and large tensors were sampled."""
    if profile.measure.name != "memory_time":
        return {}
    placed = {
        access: data_of(access.site, access.tensor)
        for access, time in profile.weights.items()
        if time and access.site and access.site.kind != "unplaced"
    }
    times: Counter[Data] = Counter()
    for access, data in placed.items():
        times[data] += profile.weights[access]
    sizes: Counter[Data] = Counter()
    for site, tensors in profile.tensors.items():
        for name, size in tensors.items():
            sizes[data_of(site, Tensor(name, size))] += size
    if (pace := _time_for_a_byte(times, sizes)) is None:
        return {}

    def time_of_reading(data: Data) -> float:
        size = sizes[data] or profile.size_of(data.site) or math.inf
        is_weights = data.kind is not None and not data.is_kv_cache
        in_use = size if is_weights else min(size, profile.bytes_in_use.get(data, math.inf))
        is_read_once = data.is_kv_cache or in_use <= CORE_CACHE_BYTES
        return min(times[data], in_use * pace) if is_read_once else times[data]

    reading = {data: time_of_reading(data) for data in times}
    total = sum(reading.values())
    return {
        access: profile.weights[access] / times[data] * reading[data] / total
        for access, data in placed.items()
    }
