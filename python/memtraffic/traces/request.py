"""What the user wants of a trace, and the choice of its processes."""

import re
from collections.abc import Collection, Iterable
from dataclasses import dataclass, field

from memtraffic.errors import MemtrafficError, UsageError
from memtraffic.recording import Recording

_LISTED = 8


@dataclass
class BusWidth:
    """The bytes that one count of a CPU's bus events stands for. No `cpus` means all of them."""

    bytes: float
    cpus: Collection[int] = ()
    origin: str = "--bus-width"
    guessed: bool = False


@dataclass
class Request:
    pids: Collection[int] = ()
    app: str | None = None
    surface: str | None = None
    start_ns: int | None = None
    bus_widths: list[BusWidth] = field(default_factory=list)
    skips: dict[str | None, int] = field(default_factory=dict)
    """Warm-up instances by region, and under None for all the others."""
    own: bool = False
    """We made the trace beside the recording. It is of that boot, and the run is kept even if it is empty."""


def parse_skips(specs: Iterable[str]) -> dict[str | None, int]:
    """[NAME=]N"""
    skips: dict[str | None, int] = {}
    for spec in specs:
        name, equals, number = (part.strip() for part in spec.rpartition("="))
        if not re.fullmatch("[0-9]{1,18}", number) or (equals and not name):
            raise UsageError(f"--skip '{spec}' is not a number of instances, such as 5 or frame=60")
        skips[name or None] = int(number)
    return skips


def _targets(recording: Recording) -> list[int]:
    """With -p, a command only sets the length of the run."""
    return recording.header.pids or [*filter(None, [recording.header.pid])]


@dataclass
class Processes:
    """What a trace tells of its processes."""

    sections: dict[int, int] = field(default_factory=dict)
    names: dict[int, str] = field(default_factory=dict)
    parents: dict[int, int] = field(default_factory=dict)

    def _descends(self, pid: int, ancestor: int) -> bool:
        seen = set()
        while pid != ancestor and pid in self.parents and pid not in seen:
            seen.add(pid)
            pid = self.parents[pid]
        return pid == ancestor

    def measured(self, recording: Recording, request: Request) -> set[int]:
        """The processes with sections that were asked for, or else that the recording measured."""
        if request.pids or request.app:
            named = {pid for pid, name in self.names.items() if name.partition(":")[0] == request.app}
            return self.sections.keys() & {*request.pids, *named}
        roots = _targets(recording)
        if not roots:
            return set(self.sections) if len(self.sections) == 1 else set()
        return {pid for pid in self.sections if any(self._descends(pid, root) for root in roots)}

    def none_measured(self, name: str, recording: Recording, request: Request) -> MemtrafficError:
        if not self.sections:
            return MemtrafficError(
                f"{name} has no sections and no counters that give bytes. For Android's frames, trace the "
                "event ftrace/print with the atrace category gfx"
            )
        busiest = sorted(self.sections, key=self.sections.__getitem__, reverse=True)
        listed = [f"{pid} ({self.names[pid]})" if pid in self.names else str(pid) for pid in busiest]
        others = ", ".join(listed[:_LISTED]) + ", ..." * (len(listed) > _LISTED)
        pids = request.pids or _targets(recording)
        wanted = request.app or ", ".join(map(str, pids))
        problem = (
            f"{name} has no sections of the process {wanted}"
            if wanted
            else "the recording does not say which process it measured"
        )
        return MemtrafficError(
            f"{problem}. The trace has sections of {others}: choose with --pid PID or --app PACKAGE"
        )
