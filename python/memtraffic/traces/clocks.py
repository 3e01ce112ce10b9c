"""A Perfetto trace's clock snapshots: other clocks as boot time, sleep, and which boot it was."""

from bisect import bisect_right
from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

from memtraffic.labels import SECOND
from memtraffic.lines import Header
from memtraffic.recording import Span

# Perfetto's ids, from protos/perfetto/common/builtin_clock.proto.
REALTIME, MONOTONIC, BOOTTIME = 1, 3, 6
# A snapshot reads its clocks one after another, and may be preempted between them.
_SHORTEST_SLEEP_NS = SECOND // 20
# No device restarts as quickly as this, and NTP seldom steps the calendar as far.
SAME_BOOT_NS = 5 * SECOND


class Sleep(NamedTuple):
    """The device was suspended for `length_ns`, somewhere between two snapshots."""

    after_ns: int
    before_ns: int
    length_ns: int


class Clocks:
    def __init__(self) -> None:
        self._snapshots: list[dict[int, int]] = []

    def add(self, snapshot: dict[int, int]) -> None:
        if BOOTTIME in snapshot:
            self._snapshots.append(snapshot)

    def _pairs(self, clock: int) -> list[tuple[int, int]]:
        return sorted((each[clock], each[BOOTTIME]) for each in self._snapshots if clock in each)

    def knows(self, clock: int) -> bool:
        return clock == BOOTTIME or bool(self._pairs(clock))

    def as_boot_time(self, clock: int, times: Sequence[int]) -> Sequence[int]:
        """Each time by the last snapshot before it."""
        if clock == BOOTTIME:
            return times
        pairs = self._pairs(clock)
        taken, offsets = [own for own, _ in pairs], [boot - own for own, boot in pairs]
        return [time + offsets[bisect_right(taken, time, 1) - 1] for time in times]

    def sleeps(self, header: Header, span: Span) -> list[Sleep]:
        """Those that may fall in the span. The monotonic clock stands still in them."""
        pairs = self._pairs(MONOTONIC)
        if header.monotonic is not None:
            pairs = sorted([*pairs, (header.monotonic, header.boottime)])
        steps = (Sleep(a[1], b[1], (b[1] - a[1]) - (b[0] - a[0])) for a, b in pairwise(pairs))
        return [
            step
            for step in steps
            if step.length_ns >= _SHORTEST_SLEEP_NS and step.after_ns < span[1] and step.before_ns > span[0]
        ]

    def boots_apart_ns(self, header: Header) -> int | None:
        """How far apart the trace and the recording put the boot on the calendar. A trace has no boot id."""
        if header.realtime is None:
            return None
        booted = header.realtime - header.boottime
        return min((abs(real - boot - booted) for real, boot in self._pairs(REALTIME)), default=None)
