"""Reads a profile in Chrome's JSON format, as ONNX Runtime and PyTorch write it."""

import json
import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from datetime import datetime, timezone
from itertools import pairwise
from typing import Annotated, BinaryIO, NamedTuple

import msgspec

from memtraffic.errors import MemtrafficError, UsageError
from memtraffic.labels import SECOND, time_label
from memtraffic.lines import Unfinished
from memtraffic.recording import Recording
from memtraffic.traces.request import Processes, Request
from memtraffic.traces.trace import Instances, Remark, Trace

MAX_BYTES = 2 * 10**9
_MS = SECOND // 1000
_ZONE_STEP_NS, _ZONE_STEPS = 15 * 60 * SECOND, range(-14 * 4, 12 * 4 + 1)
# ONNX Runtime names its file by the local time at which it starts, and keeps this many events at most.
_ONNX_NAME = re.compile(r"(\d{4}-\d\d-\d\d_\d\d-\d\d-\d\d)_(\d{3})\.json(\.gz)?$", re.IGNORECASE)
_ONNX_MAX_EVENTS = 1_000_000
_WELL_PLACED_NS = 50 * _MS  # an instance this long is off by 2% when its start is off by 1 ms

# A float cannot hold a calendar time to the nanosecond, so whole numbers stay whole.
_RANGE = msgspec.Meta(ge=-9 * 10**15, le=9 * 10**15)
Microseconds = Annotated[int, _RANGE] | Annotated[float, _RANGE]


class _Event(msgspec.Struct, gc=False):
    ph: str = ""
    name: str = ""
    pid: int | str = 0
    tid: int | str = 0
    ts: Microseconds | None = None
    dur: Microseconds = -1  # Chrome leaves it out of an event that had not ended


class _Profile(msgspec.Struct):
    events: list[_Event] = msgspec.field(name="traceEvents")
    base_ns: int = msgspec.field(name="baseTimeNanoseconds", default=0)


class _Section(NamedTuple):
    name: str
    pid: int
    tid: int
    start_ns: int
    end_ns: int | None


def _load(stream: BinaryIO, name: str) -> _Profile:
    data = stream.read(MAX_BYTES + 1)
    if len(data) > MAX_BYTES:
        raise MemtrafficError(f"{name} is longer than {MAX_BYTES:,} bytes, the limit for a JSON profile")
    try:
        text = data.decode(json.detect_encoding(data), errors="backslashreplace").strip()
        del data
        if text.startswith("[") and not text.endswith("]"):  # the format lets a writer leave it open
            text = text.removesuffix(",") + "]"
        loaded = msgspec.json.decode(text, type=_Profile | list[_Event], strict=False)
    except (msgspec.DecodeError, RecursionError) as error:
        raise MemtrafficError(f"{name} is not a whole profile in Chrome's JSON format: {error}") from error
    return loaded if isinstance(loaded, _Profile) else _Profile(loaded)


def _id(value: int | str) -> int:
    """PyTorch has words here for what is no process or thread."""
    number = int(value) if isinstance(value, int) or re.fullmatch(r"[0-9]{1,18}", value) else 0
    return number if 0 < number < 2**63 else 0


def _sections(events: list[_Event]) -> Iterator[_Section]:
    stacks: dict[tuple[int | str, int | str], list[_Section]] = defaultdict(list)
    for event in sorted((e for e in events if e.ts is not None and _id(e.pid)), key=lambda e: e.ts or 0):
        start = round((event.ts or 0) * 1000)
        section = _Section(event.name or "(no name)", _id(event.pid), _id(event.tid), start, None)
        if event.ph == "X":
            yield section._replace(end_ns=start + round(event.dur * 1000)) if event.dur >= 0 else section
        elif event.ph == "B":
            stacks[event.pid, event.tid].append(section)
        elif event.ph == "E" and (stack := stacks[event.pid, event.tid]):
            yield stack.pop()._replace(end_ns=start)
    for stack in stacks.values():
        yield from stack


def _named_starts(name: str) -> list[int]:
    """The calendar times that the file's name may stand for, one for each time zone."""
    match = _ONNX_NAME.search(name)
    try:
        local = datetime.strptime(match[1] if match else "", "%Y-%m-%d_%H-%M-%S")
    except ValueError:
        return []
    assert match
    start = int(local.replace(tzinfo=timezone.utc).timestamp()) * SECOND + int(match[2]) * _MS + _MS // 2
    return [start + step * _ZONE_STEP_NS for step in _ZONE_STEPS]


def _may_have_slept(recording: Recording) -> bool:
    longest = SECOND + 2 * recording.header.interval_ns
    return any(b - a > longest for source in recording.sources for a, b in pairwise(source.times))


def _place(
    name: str, base_ns: int, first: int, last: int, recording: Recording, request: Request
) -> tuple[int, str]:
    """What to add to the profile's times, and what told us: a profile does not name its clock."""
    header = recording.header

    def fits(offset: int) -> bool:
        return first + offset <= recording.end_ns and last + offset >= recording.start_ns

    origin = base_ns if request.start_ns is None else request.start_ns
    # Times that count from the profile's own start would pass for a monotonic clock just after a boot.
    if request.start_ns is not None or base_ns or first > 10 * SECOND:
        for clock, at_start in (("realtime", header.realtime), ("monotonic", header.monotonic)):
            if at_start is not None and fits(offset := origin + header.boottime - at_start):
                return offset, clock
    if request.start_ns is None and header.realtime is not None:
        offsets = [start + header.boottime - header.realtime for start in _named_starts(name)]
        if len(found := list(filter(fits, offsets))) == 1:
            return found[0], "name"
    if request.start_ns is not None:
        raise UsageError(
            f"with --trace-start {request.start_ns}, {name} does not fall in the recording, which began at "
            f"{header.realtime} ns on the calendar clock and at {header.monotonic} ns on the monotonic one"
        )
    raise MemtrafficError(
        f"{name} does not fall in the recording on any clock. If its times count from its own start, give "
        "that with --trace-start NS: in ONNX Runtime it is session.get_profiling_start_time_ns()"
    )


def _add_doubts(trace: Trace, clock: str, recording: Recording) -> None:
    if clock == "monotonic" and _may_have_slept(recording):
        text = "the device may have slept, and the profile's clock stands still meanwhile"
        trace.doubt_regions(Remark("clock_uncertain", text))
    text = "the file's name places the profile only to about 1 ms; --trace-start places it exactly"
    for instances in trace.regions.values() if clock == "name" else ():
        if instances.total_ns() < len(instances) * _WELL_PLACED_NS:
            instances.remarks.append(Remark("clock_uncertain", text))


def read(stream: BinaryIO, name: str, recording: Recording, request: Request) -> Trace:
    profile = _load(stream, name)
    sections = list(_sections(profile.events))
    if not sections:
        raise MemtrafficError(f"{name} has no events with a duration")
    processes = Processes(Counter(section.pid for section in sections))
    pids = processes.measured(recording, request)
    if not pids:
        raise processes.none_measured(name, recording, request)
    sections = [section for section in sections if section.pid in pids]
    first, last = min(s.start_ns for s in sections), max(s.end_ns or s.start_ns for s in sections)
    offset, clock = _place(name, profile.base_ns, first, last, recording, request)

    trace = Trace(defaultdict(Instances))
    for region, pid, tid, start, end in sections:
        if not recording.start_ns <= start + offset <= recording.end_ns:
            continue
        if end is None or end + offset > recording.end_ns:
            trace.unfinished.append(Unfinished(region, pid, tid, start + offset))
        else:
            trace.regions[region].add(pid, tid, start + offset, end + offset)
    _add_doubts(trace, clock, recording)
    if untimed := sum(event.ts is None and event.ph in ("X", "B", "E") for event in profile.events):
        trace.doubt_regions(Remark("markers_lost", f"events that have no time are left out: {untimed}"))
    if len(profile.events) == _ONNX_MAX_EVENTS:
        text = f"ONNX Runtime keeps a million events, which end {time_label(last - first)} into the profile"
        trace.doubt_regions(Remark("markers_lost", text))
    return trace
