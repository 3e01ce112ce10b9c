"""What a trace adds to a recording, whatever its format. Times are on the recording's boot clock."""

from array import array
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from memtraffic.lines import Unfinished
from memtraffic.result import DIRECTIONS, Direction, Unavailable


class Remark(NamedTuple):
    code: str
    text: str
    directions: tuple[Direction, ...] = DIRECTIONS


class Instances:
    """Those of one region, packed, since a long trace has millions."""

    def __init__(self) -> None:
        self.pids, self.tids, self.starts, self.ends = array("q"), array("q"), array("q"), array("q")
        self.remarks: list[Remark] = []

    def add(self, pid: int, tid: int, start_ns: int, end_ns: int) -> None:
        self.pids.append(pid)
        self.tids.append(tid)
        self.starts.append(start_ns)
        self.ends.append(end_ns)

    def __len__(self) -> int:
        return len(self.starts)

    def __iter__(self) -> Iterator[tuple[int, int, int, int]]:
        """In the order of their starts."""
        order = sorted(range(len(self)), key=self.starts.__getitem__)
        return ((self.pids[i], self.tids[i], self.starts[i], self.ends[i]) for i in order)

    def total_ns(self) -> int:
        return sum(self.ends) - sum(self.starts)


@dataclass
class Row:
    """A counter of the trace. `totals` has the reads, the writes and their total, or None for an unknown."""

    engine: str
    point: str
    method: str
    resolution_ns: int
    times: list[int]
    totals: list[list[int] | None]
    remarks: list[Remark]


@dataclass
class Trace:
    regions: dict[str, Instances] = field(default_factory=dict)
    unfinished: list[Unfinished] = field(default_factory=list)
    rows: list[Row] = field(default_factory=list)
    unavailable: list[Unavailable] = field(default_factory=list)
    warnings: list[Remark] = field(default_factory=list)

    def doubt_regions(self, remark: Remark) -> None:
        for instances in self.regions.values():
            instances.remarks.append(remark)
