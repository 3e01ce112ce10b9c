"""How near the ceiling a region runs, and what follows from that. docs/calibration.md has the rules.

src/result/ceiling_share.c does the same for `stat`, and a test holds the two together.
"""

import math
from collections.abc import Iterator
from typing import NamedTuple

from memtraffic.labels import MARKS, SECOND, size_label
from memtraffic.result import Ceiling, Direction, Expectation, Json, Region, RegionFigure, Result

# Shares of the ceiling, or of one core's.
_NEAR, _BEYOND, _FAR, _FAR_FROM_ONE_CORE = 0.8, 1.05, 0.25, 0.5
_CONCLUSIONS = {
    "at_limit": "; only fewer bytes will make it faster",
    "at_one_core_limit": (
        ", and about all that one core can; on one thread, only fewer bytes will make it faster"
    ),
    "not_limited": "; the memory's bandwidth is not what limits it",
    "above": "; over 100% is possible because some of these bytes come from a cache",
}
MODEL_HAS_NO_RATE = (
    "The model has no rate to compare with the ceiling; --source none with --expect gives one."
)


class Sentence(NamedTuple):
    region: str | None
    text: str
    share: float | None


def _verdict(ceiling: Ceiling, rate: float, at_least: bool, most_rate: float, on_cpu: bool) -> str | None:
    """The true rate is no lower than `rate` if `at_least`, and never higher than `most_rate`."""
    all_cores, one_core = ceiling.bytes_per_s, ceiling.one_core_bytes_per_s
    if ceiling.disturbed:
        return None
    if rate / all_cores > _BEYOND:
        return "above"
    if at_least and rate / all_cores >= _NEAR:
        return "at_limit"
    if at_least and on_cpu and _NEAR * one_core <= rate <= _BEYOND * one_core:
        return "at_one_core_limit"
    return "not_limited" if most_rate < min(_FAR * all_cores, _FAR_FROM_ONE_CORE * one_core) else None


def _fields(
    ceiling: Ceiling | None, rate: float | None, at_least: bool, most_rate: float, on_cpu: bool
) -> Json:
    if ceiling is None:
        return {}
    if rate is None:
        return {"ceiling_share": None, "ceiling_verdict": None}
    verdict = _verdict(ceiling, rate, at_least, most_rate, on_cpu)
    return {"ceiling_share": rate / ceiling.bytes_per_s, "ceiling_verdict": verdict}


def rate_direction(figure: RegionFigure) -> Direction:
    """Writes that may be clean evictions would double the rate of a loop that only reads."""
    writes_are_sure = not {"high", "unknown"} & set(figure.doubts.write)
    return "total" if writes_are_sure or figure.read_bytes is None else "read"


def _rate(region: Region, figure: RegionFigure) -> float | None:
    moved = figure.of(rate_direction(figure))
    if moved is None or not region.duration_ns or "modelled" in figure.doubts.of(rate_direction(figure)):
        return None
    return moved * SECOND / region.duration_ns


def _most_rate(result: Result, region: Region, row: int) -> float:
    """The engines share one memory, so it is idle only if all of them together leave it so."""
    own, engine = region.sources[row], result.sources[row].engine
    lacks_writes = own.read_bytes is not None and own.write_bytes is None
    if own.total_bytes is None or lacks_writes or set(own.doubts.total) - {"high"} or not region.duration_ns:
        return math.inf
    pairs = zip(result.sources, region.sources, strict=True)
    others = [figure for source, figure in pairs if source.engine != engine]
    if engine != "system" and any({"low", "unknown"} & set(one.doubts.total) for one in others):
        return math.inf
    return (own.total_bytes + sum(one.total_bytes or 0 for one in others)) * SECOND / region.duration_ns


def measured_share(result: Result, region: Region, row: int) -> Json:
    """The fields `ceiling_share` and `ceiling_verdict` of one figure, or none if there is no ceiling."""
    source, figure = result.sources[row], region.sources[row]
    beyond = next((one.read_bytes for one in region.sources if one.name == "cpu-exit"), None)
    came_from_cache = (
        source.point == "core_bus" and beyond is not None and beyond < (figure.read_bytes or 0) // 2
    )
    at_least = not (set(figure.doubts.of(rate_direction(figure))) - {"low"} or came_from_cache)
    most_rate = _most_rate(result, region, row)
    return _fields(result.ceiling, _rate(region, figure), at_least, most_rate, source.engine == "cpu")


def implied_share(result: Result, region_name: str | None, expected_bytes: int) -> Json:
    """An expectation's `implied_bytes_per_s`, and the fields that compare it with the ceiling."""
    region = next((one for one in result.regions if one.name == region_name and one.count), None)
    instance_ns = spacing_ns = result.duration_ns if region_name is None else 0
    if region and region.time:
        instance_ns, spacing_ns = region.time.mean_ns or 0, region.duration_ns // region.count
    rate = expected_bytes * SECOND / instance_ns if instance_ns and not result.is_modelled else None
    most_rate = expected_bytes * SECOND / spacing_ns if spacing_ns else math.inf
    return {"implied_bytes_per_s": rate and int(rate)} | _fields(result.ceiling, rate, True, most_rate, True)


def with_shares(result: Result) -> Result:
    """A result that was worked out from lines, with each region's share of the ceiling."""
    if result.ceiling is None:
        return result
    for region, its_json in zip(result.regions, result.json["regions"], strict=True):
        for row, figure in enumerate(its_json["sources"]):
            figure |= measured_share(result, region, row)
    return Result.from_json(result.json)


def _sentence(
    result: Result, region: str | None, rate: float, basis: str, of: RegionFigure | Expectation
) -> Sentence:
    mark = MARKS.get(of.quality.of(rate_direction(of)), "") if isinstance(of, RegionFigure) else ""
    text = f"{'the whole run' if region is None else region}: {mark}{size_label(int(rate))}/s {basis}"
    if result.ceiling is None or of.ceiling_share is None:
        text += "; after 'memtraffic calibrate --save' it is compared with what this device streams"
    else:
        text += f", {of.ceiling_share:.0%} of what this device streams"
        disturbed = ", but other work disturbed that measurement"
        text += disturbed if result.ceiling.disturbed else _CONCLUSIONS.get(of.ceiling_verdict or "", "")
    if (
        of.ceiling_verdict == "not_limited"
        and isinstance(of, RegionFigure)
        and result.source(of.name).engine != "system"
    ):
        text += ", unless an uncounted GPU or NPU does the work"
    return Sentence(region, text, of.ceiling_share)


def sentences(result: Result) -> Iterator[Sentence]:
    """One for each region's fastest row, and for each expectation that has no measured rate beside it."""
    measured: set[str | None] = {None} if result.sources else set()
    for region in result.regions:
        rates = [(rate, one) for one in region.sources if (rate := _rate(region, one)) is not None]
        measured |= {region.name} if rates else set()
        if rates and result.ceiling:
            # cpu-exit sees a part of what cpu does, so it can be higher only by error.
            rate, figure = max(rates, key=lambda pair: (pair[1].name != "cpu-exit", pair[0]))
            basis = f"({figure.name}{', read' * (rate_direction(figure) == 'read')})"
            yield _sentence(result, region.name, rate, basis, figure)
    for one in {(one.region, one.expected_bytes): one for one in result.expectations}.values():
        if one.implied_bytes_per_s is not None and one.region not in measured:
            basis = f"if it moves the expected {size_label(one.expected_bytes)}"
            yield _sentence(result, one.region, one.implied_bytes_per_s, basis, one)
