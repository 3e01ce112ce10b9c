"""ATrace's markers, paired into sections and presents.

A program writes `B|pid|name` to open a section on its thread and `E` to close the innermost one. `S` and
`F`, and `G` and `H`, open and close a section that may change threads, and match by a cookie.
"""

import re
from array import array
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable
from typing import NamedTuple

from perfetto.protos.perfetto.trace.perfetto_trace_pb2 import FtraceEvent

from memtraffic.lines import Unfinished
from memtraffic.recording import Span
from memtraffic.traces.frames import Presents, Surface
from memtraffic.traces.gaps import Gaps
from memtraffic.traces.trace import Instances

PRESENT = "queueBuffer"
# Within BufferQueueProducer::queueBuffer, ATRACE_BUFFER_INDEX writes the surface's name and the slot.
_BUFFER_INDEX = re.compile(r"(.+): \d+", re.DOTALL)
_BEGIN = re.compile(r"B\|(\d{1,9})\|(.*)", re.DOTALL)
_ASYNC = re.compile(r"([SFGH])\|(\d{1,9})\|(.*)\|(-?\d+)", re.DOTALL)
_NUMBER = re.compile(r"(?<![A-Za-z\d])\d+(?![A-Za-z\d])")
_LITERT_NODE = re.compile(r"@-?\d+/-?\d+$")
_MOST_NAMES_OF_A_SERIES = 16


class Marker(NamedTuple):
    kind: str  # B, E, S or F; empty for text that is none of these
    pid: int = 0
    name: str = ""
    cookie: tuple[str, str] = ("", "")


def _parse(written: str | bytes) -> Marker:
    """protobuf gives bytes for text that is not UTF-8, as when a long name was cut."""
    text = written.decode(errors="backslashreplace") if isinstance(written, bytes) else written
    text = text.rstrip("\n\0")
    if text == "E" or text.startswith("E|"):
        return Marker("E")
    if match := _BEGIN.fullmatch(text):
        return Marker("B", int(match[1]), match[2] or "(no name)")
    if match := _ASYNC.fullmatch(text):
        kind, pid, name, cookie = match.groups()
        track = name
        if kind in "GH":
            track, _, name = name.partition("|")
        return Marker("S" if kind in "SG" else "F", int(pid), name or track, (track, cookie))
    return Marker("")


class Markers:
    """Those of every process, packed by thread: a trace may name its processes only at its end."""

    def __init__(self) -> None:
        self._ids: dict[str | bytes, int] = {}
        self.table: list[Marker] = []
        self.threads: dict[int, array[int]] = defaultdict(lambda: array("q"))  # time, id, time, id, ...

    def add(self, events: Iterable[FtraceEvent], offset_ns: int) -> None:
        """Nearly all of a trace's reading time is spent here."""
        ids, threads = self._ids, self.threads
        for event in events:
            text = event.print.buf
            number = ids.get(text)
            if number is None:
                if not text or text[:2] == "C|":  # a counter has a new text for each value
                    continue
                number = ids[text] = len(self.table)
                self.table.append(_parse(text))
            threads[event.pid].fromlist([event.timestamp + offset_ns, number])

    def uses(self) -> Counter[int]:
        """How often each entry of the table was written."""
        uses: Counter[int] = Counter()
        for events in self.threads.values():
            uses.update(events[1::2])
        return uses

    def sections_by_pid(self) -> dict[int, int]:
        counts: Counter[int] = Counter()
        for number, uses in self.uses().items():
            if self.table[number].kind in ("B", "S"):
                counts[self.table[number].pid] += uses
        return counts


def _region_names(markers: Markers, pids: Collection[int]) -> dict[int, str]:
    """The region of each marker that opens a section in these processes.

    Names that differ only in a serial number, as "Choreographer#doFrame 4711", are one region. A number
    that keeps coming back, as that of a layer, is no serial number.
    """
    uses, names = markers.uses(), {}
    series = defaultdict(list)
    for number, marker in enumerate(markers.table):
        if marker.kind in ("B", "S") and marker.pid in pids:
            names[number] = marker.name
            if not _LITERT_NODE.search(marker.name):
                series[_NUMBER.sub("N", marker.name)].append(number)
    for shared, numbers in series.items():
        distinct = len({names[number] for number in numbers})
        if distinct > _MOST_NAMES_OF_A_SERIES and sum(uses[number] for number in numbers) <= 2 * distinct:
            names.update(dict.fromkeys(numbers, shared))
    return names


class Sections:
    """The sections of some processes that lie within a span and touch no gap."""

    def __init__(self, markers: Markers, pids: Collection[int], span: Span, gaps: Gaps) -> None:
        self.regions: dict[str, Instances] = defaultdict(Instances)
        self.unfinished: list[Unfinished] = []
        self.presents: Presents = defaultdict(list)
        self._table, self._pids, self._span, self._gaps = markers.table, pids, span, gaps
        self._names = _region_names(markers, pids)
        self._async: list[tuple[int, int, int]] = []
        ours = {number for number, marker in enumerate(self._table) if marker.pid in pids}
        for tid, events in markers.threads.items():
            if not ours.isdisjoint(events[1::2]):
                self._pair_thread(tid, events[0::2], events[1::2])
        self._pair_async()

    def _close(self, number: int, tid: int, start: int, end: int | None) -> None:
        name = self._names.get(number)
        if name is None or not self._span[0] <= start <= self._span[1]:
            return
        pid = self._table[number].pid
        if end is not None and end <= self._span[1]:
            self.regions[name].add(pid, tid, start, end)
        else:
            self.unfinished.append(Unfinished(name, pid, tid, start))

    def _pair_thread(self, tid: int, times: "array[int]", numbers: "array[int]") -> None:
        """A thread's events come from several CPUs, each in a buffer of its own, and so out of order."""
        stack: list[tuple[int, int]] = []
        present_depth: int | None = None  # of the outer queueBuffer, while it is open
        surface: str | None = None
        gap_start, gap_end = self._gaps.after(-1)
        for i in sorted(range(len(times)), key=times.__getitem__):
            time, number = times[i], numbers[i]
            if time > gap_start:
                stack, present_depth = [], None
                gap_start, gap_end = self._gaps.after(time) if time >= gap_end else (gap_start, gap_end)
                if time > gap_start:
                    continue
            kind, pid, name, _ = self._table[number]
            if kind == "B":
                if present_depth is None:
                    if name == PRESENT:
                        present_depth, surface = len(stack), None
                elif surface is None and (named := _BUFFER_INDEX.fullmatch(name)):
                    surface = named[1]
                stack.append((time, number))
            elif kind == "E" and stack:
                start, opened = stack.pop()
                if present_depth is None:
                    self._close(opened, tid, start, time)
                elif present_depth == len(stack):
                    present_depth = None
                    self._present(self._table[opened].pid, tid, surface, start)
            elif kind in ("S", "F") and pid in self._pids:
                self._async.append((time, tid, number))
        for start, opened in stack[:present_depth]:
            if not self._gaps.touch(start, self._span[1]):
                self._close(opened, tid, start, None)

    def _present(self, pid: int, tid: int, surface: str | None, time: int) -> None:
        if pid in self._pids and self._span[0] <= time <= self._span[1]:
            self.presents[Surface(pid, surface, None if surface else tid)].append((time, tid))

    def _pair_async(self) -> None:
        opened = {}
        for time, tid, number in sorted(self._async):
            kind, pid, _, cookie = self._table[number]
            if kind == "S":
                opened[pid, cookie] = number, tid, time
            elif (begun := opened.pop((pid, cookie), None)) and not self._gaps.touch(begun[2], time):
                self._close(*begun, time)
        for begun in opened.values():
            if not self._gaps.touch(begun[2], self._span[1]):
                self._close(*begun, None)
