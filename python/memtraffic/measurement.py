"""Measures this process, from inside."""

import itertools
import platform
from collections.abc import Callable, Iterable, Iterator
from ctypes import c_void_p
from typing import TypeVar

from memtraffic import library as c
from memtraffic.doubts import Doubts
from memtraffic.errors import MemtrafficError
from memtraffic.library import check, found, library, text
from memtraffic.result import DIRECTIONS, STATISTICS, Json, Result, SourceFigure, figure_json

S = TypeVar("S", bound=c.Sized)


def _strings(struct: c.Sized, names: str) -> Json:
    return {name: text(getattr(struct, name)) for name in names.split()}


def _doubts(struct: c.Reading | c.Region | c.Note) -> Doubts:
    return Doubts.each(
        lambda d: [doubt for doubt, bit in c.DOUBT_BITS.items() if getattr(struct, f"{d}_doubts") & bit]
    )


def _figure(struct: c.Reading | c.Region) -> Json:
    return figure_json([getattr(struct, f"{d}_bytes") for d in DIRECTIONS], _doubts(struct))


def _listed(function: Callable[..., int], struct: S, *arguments: object) -> Iterator[S]:
    """The struct, filled with each item in turn of a list that the library gives by index."""
    for index in itertools.count():
        if not found(function(*arguments, index, struct)):
            return
        yield struct


def _notes(function: Callable[..., int], *arguments: object) -> list[Json]:
    return [
        _strings(note, "code text") | {"doubts": _doubts(note), "passing": bool(note.passing)}
        for note in _listed(function, c.Note(), *arguments)
    ]


def _source(session: c_void_p, index: int, reading: c.Reading) -> Json:
    notes = _notes(library().mtp_session_note, session, index)
    names = _strings(reading, "name engine point scope") | ({"mode": "user"} if reading.user_only else {})
    return names | _figure(reading) | {"method": text(reading.method), "notes": notes}


def _unavailable(session: c_void_p) -> Iterator[Json]:
    for entry in _listed(library().mtp_session_unavailable, c.Unavailable(), session):
        yield _strings(entry, "name reason") | {
            "fix": text(entry.fix) or None,
            "matters": bool(entry.matters),
        }


def _region_figure(session: c_void_p, index: int, source: int) -> Json:
    region = c.Region()
    check(library().mtp_session_region(session, index, source, region))
    figure = _figure(region)
    figure["per_instance"] = {
        d: None
        if figure[f"{d}_bytes"] is None
        else {name: getattr(getattr(region, f"{d}_per_instance"), name) for name in STATISTICS}
        for d in DIRECTIONS
    }
    for field in ("median_bytes", "p95_bytes", "max_bytes"):
        figure[field] = None if figure["total_bytes"] is None else getattr(region, field)
    notes = _notes(library().mtp_session_region_note, session, index, source)
    return figure | {"percentile_error": region.percentile_error, "notes": notes}


def _regions(session: c_void_p, names: list[str]) -> Iterator[Json]:
    region = c.Region()
    for index in itertools.count():
        if not found(library().mtp_session_region(session, index, 0, region)):
            return
        time = {
            f"{name}_ns": getattr(region.ns_per_instance, name) if region.count else None
            for name in STATISTICS
        }
        yield {
            "name": text(region.name),
            **{field: getattr(region, field) for field in ("count", "unfinished", "duration_ns")},
            "median_ns": time["median_ns"],
            "read_cost_ns": region.read_cost_ns if region.count else None,
            "time": time,
            "sources": [{"name": name} | _region_figure(session, index, i) for i, name in enumerate(names)],
        }


def _read(session: c_void_p) -> Result:
    sources = []
    reading = c.Reading()
    for index in range(library().mtp_session_source_count(session)):
        check(library().mtp_session_read(session, index, reading))
        sources.append(_source(session, index, reading))
    return Result.build(
        command=[],
        exit_status=None,
        duration_ns=library().mtp_session_elapsed_ns(session),
        device={"model": None, "kernel": platform.release(), "machine": platform.machine()},
        sources=sources,
        unavailable=list(_unavailable(session)),
        regions=list(_regions(session, [source["name"] for source in sources])),
    )


class Measurement:
    """What `measure` returns. Each `with` block starts again from zero."""

    def __init__(self, options: c.SessionOpts) -> None:
        self._options = options
        self._session = c_void_p()
        self._result: Result | None = None

    def __enter__(self) -> "Measurement":
        if self._session:
            raise MemtrafficError("this measurement is already running; call measure() for another")
        self._result = None
        check(library().mtp_session_open(self._options, self._session))
        try:
            check(library().mtp_session_start(self._session))
        except BaseException:
            self._close()
            raise
        return self

    def __exit__(self, *exception: object) -> None:
        try:
            check(library().mtp_session_stop(self._session))
            self._result = _read(self._session)
        finally:
            self._close()

    def _close(self) -> None:
        session, self._session = self._session, c_void_p()
        library().mtp_session_close(session)

    @property
    def result(self) -> Result:
        """The figures so far, or of the whole block once it has ended."""
        if self._session:
            return _read(self._session)
        if self._result is None:
            raise MemtrafficError("nothing was measured yet: use 'with memtraffic.measure() as m:'")
        return self._result

    def __getitem__(self, source: str) -> SourceFigure:
        return self.result.source(source)

    def __str__(self) -> str:
        from memtraffic.report.text import result_text

        return result_text(self.result)


def measure(
    sources: str | Iterable[str] | None = None,
    *,
    system_wide: bool = False,
    require: bool = False,
    unlock: bool = False,
    user_only: bool = False,
) -> Measurement:
    """Counts this process, its threads and its later children for the length of a `with` block.

    `sources` are source names or engines, such as "cpu,gpu"; by default, all that work. With `require`, each
    of them must work. `unlock` allows turning on the Adreno perfcounter switch for the block. `user_only`
    leaves kernel mode out of the CPU's figure on purpose. With "none", regions have only counts and times.
    """
    flags = c.SYSTEM_WIDE * system_wide | c.REQUIRE * require | c.UNLOCK * unlock | c.USER_ONLY * user_only
    options = c.SessionOpts(flags=flags)
    if sources is not None:
        options.sources = c.c_string(sources if isinstance(sources, str) else ",".join(sources))
    return Measurement(options)
