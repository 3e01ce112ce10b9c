"""Lays a trace over a recording, which is then an ordinary recording with more rows and regions."""

import gzip
import io
import json
import zlib
from collections.abc import Collection
from itertools import count, repeat
from typing import BinaryIO, cast

from memtraffic import additions
from memtraffic.doubts import Doubts
from memtraffic.errors import MemtrafficError
from memtraffic.labels import time_label
from memtraffic.lines import SourceLine
from memtraffic.notes import DOUBTS_OF_CODE, FigureNote
from memtraffic.recording import Recording
from memtraffic.traces import chrome, frames, perfetto
from memtraffic.traces.packets import PACKET_TAG
from memtraffic.traces.request import Request
from memtraffic.traces.trace import Instances, Remark, Row, Trace

MAX_REGIONS = 10_000
_SAMPLES_IN_AN_INSTANCE = 3
_GZIP = b"\x1f\x8b"


def _is_json(head: bytes) -> bool:
    """A Perfetto trace begins with a line feed, and its next byte may well be a bracket."""
    text = head.decode(json.detect_encoding(head), errors="replace")
    return text.lstrip().startswith(("[", "{")) and all(c >= " " or c.isspace() for c in text)


def _read(
    stream: io.BufferedReader | gzip.GzipFile, name: str, recording: Recording, request: Request
) -> Trace:
    head = stream.peek(64)[:64]
    if _is_json(head):
        return chrome.read(cast(BinaryIO, stream), name, recording, request)
    if head.startswith(PACKET_TAG):
        return perfetto.read(cast(BinaryIO, stream), name, recording, request)
    raise MemtrafficError(
        f"{name} is neither a Perfetto trace nor a profile in Chrome's JSON format"
        if head
        else f"{name} is empty"
    )


def read(name: str, recording: Recording, request: Request) -> Trace:
    try:
        with open(name, "rb") as file:
            stream = gzip.GzipFile(fileobj=file) if file.peek(2).startswith(_GZIP) else file
            return _read(stream, name, recording, request)
    except (OSError, EOFError, zlib.error) as error:
        raise MemtrafficError(f"cannot read {name}: {getattr(error, 'strerror', None) or error}") from error
    except OverflowError as error:
        raise MemtrafficError(f"{name} is damaged: a number is out of range") from error


def _note(remark: Remark) -> FigureNote:
    doubts = Doubts.each(
        lambda direction: DOUBTS_OF_CODE[remark.code] if direction in remark.directions else ()
    )
    return FigureNote(remark.code, remark.text, doubts)


def _free_name(name: str, ending: str, taken: Collection[str]) -> str:
    names = (name + ending * times for times in count())
    return next(each for each in names if each not in taken)


def _add_row(recording: Recording, row: Row) -> None:
    """It has its engine's name, so a budget for "gpu" finds it and needs no other word."""
    name = _free_name(row.engine, "-trace", [source.name for source in recording.sources])
    line = SourceLine(
        id=0,
        name=name,
        engine=row.engine,
        point=row.point,
        scope="system",
        method=row.method,
        resolution_ns=row.resolution_ns,
        late=True,
    )
    reads, writes, totals = (column or repeat(None, len(row.times)) for column in row.totals)
    triples = list(zip(reads, writes, totals, strict=True))
    additions.add_source(recording, line, row.times, triples, [*map(_note, row.remarks)])
    for entries in (
        recording.header.unavailable,
        recording.saved_result and recording.saved_result.unavailable,
    ):
        if entries:
            entries[:] = [entry for entry in entries if entry.name != name]


def _rank_regions(trace: Trace) -> None:
    """The frames come first, and then whatever took longest."""
    order = sorted(trace.regions, key=lambda name: (name != frames.REGION, -trace.regions[name].total_ns()))
    if len(trace.regions) > MAX_REGIONS:
        text = (
            f"of the trace's {len(trace.regions):,} names, the {MAX_REGIONS:,} that took longest are regions"
        )
        trace.warnings.append(Remark("too_many_regions", text))
        kept = set(order[:MAX_REGIONS])
        trace.unfinished = [one for one in trace.unfinished if one.name in kept]
    trace.regions = {name: trace.regions[name] for name in order[:MAX_REGIONS]}


def _brevity(instances: Instances, interval_ns: int) -> list[Remark]:
    if instances.total_ns() >= len(instances) * _SAMPLES_IN_AN_INSTANCE * interval_ns:
        return []
    text = f"with a sample every {time_label(interval_ns)}, p95 and the worst are evened out"
    return [Remark("few_samples", text)]


def _warn(recording: Recording, warning: Remark) -> None:
    """A recording has one warning of each code."""
    earlier = recording.all_warnings().get(warning.code)
    additions.add_warning(
        recording, warning.code, f"{earlier.text}; {warning.text}" if earlier else warning.text
    )


def lay_over(recording: Recording, name: str, request: Request) -> None:
    """Adds the rows and regions of the trace in that file."""
    trace = read(name, recording, request)
    _rank_regions(trace)
    for row in trace.rows:
        _add_row(recording, row)
    recording.header.unavailable += trace.unavailable
    taken = set(recording.region_names())
    for region, instances in trace.regions.items():
        skip = request.skips.get(region, request.skips.get(None, 0))
        notes = [*map(_note, instances.remarks + _brevity(instances, recording.header.interval_ns))]
        additions.add_instances(recording, _free_name(region, " (trace)", taken), instances, notes, skip)
    for one in trace.unfinished:
        one.name = _free_name(one.name, " (trace)", taken)
        recording.unfinished.append(one)
    for warning in trace.warnings:
        _warn(recording, warning)


def warn_of_unused_skips(recording: Recording, request: Request) -> None:
    """A run of ours has skipped its markers' instances too, but a saved recording's are past skipping."""
    marked = [*recording.region_names(), *(one.name for one in recording.skipped)] if request.own else []
    skippable = {*recording.added_regions, *marked}
    for name in request.skips:
        if name is not None and name not in skippable:
            _warn(
                recording,
                Remark("skip_unused", f"--skip had no effect on '{name}': the trace has no such region"),
            )
