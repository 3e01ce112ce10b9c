"""The region `frame`: from one present of a surface to its next."""

import re
from itertools import pairwise
from typing import NamedTuple

from memtraffic.traces.gaps import Gaps
from memtraffic.traces.trace import Instances, Remark

REGION = "frame"
# A surface with under a tenth of the frames, such as a clock or a dialog, is not taken for the app's own.
_MINOR = 10
_LISTED = 6


class Surface(NamedTuple):
    """Before Android 12 the app's sections do not name the surface, and its thread stands for it."""

    pid: int
    name: str | None
    tid: int | None

    @property
    def label(self) -> str:
        return self.name or f"thread {self.tid}"

    @property
    def lineage(self) -> tuple[int, str]:
        """What stays when the surface is made anew, as on rotating the screen."""
        return self.pid, re.sub(r"\d+", "", self.label)


Presents = dict[Surface, list[tuple[int, int]]]  # the time and the thread of each


def listing(presents: Presents) -> str:
    busiest = sorted(presents, key=lambda surface: -len(presents[surface]))
    listed = [f"'{surface.label}' ({len(presents[surface])} presents)" for surface in busiest]
    return ", ".join(listed[:_LISTED]) + ", ..." * (len(listed) > _LISTED)


def matching(presents: Presents, text: str) -> Presents:
    """The surface of that very name, or else those whose names hold the text."""
    exact = {surface: times for surface, times in presents.items() if surface.label == text}
    return exact or {s: times for s, times in presents.items() if text.lower() in s.label.lower()}


def _busiest_lineage(presents: Presents) -> list[Surface]:
    """The surface with the most presents, and those that took its place or whose place it took."""
    spans = {surface: (min(times)[0], max(times)[0]) for surface, times in presents.items()}
    busiest, *others = sorted(presents, key=lambda surface: -len(presents[surface]))
    chosen = [busiest]
    for surface in others:
        first, last = spans[surface]
        apart = all(last < spans[one][0] or first > spans[one][1] for one in chosen)
        if apart and surface.lineage == busiest.lineage:
            chosen.append(surface)
    return chosen


def frames(presents: Presents, gaps: Gaps) -> Instances:
    """A frame that touches a gap is left out: with a present missing, two frames would pass for one."""
    instances = Instances()
    if not presents:
        return instances
    chosen = _busiest_lineage(presents)
    for surface in chosen:
        for (start, tid), (end, _) in pairwise(sorted(presents[surface])):
            if not gaps.touch(start, end):
                instances.add(surface.pid, tid, start, end)
    others = {surface: times for surface, times in presents.items() if surface not in chosen}
    if any(len(times) * _MINOR >= len(presents[chosen[0]]) for times in others.values()):
        text = (
            f"these are the frames of '{chosen[0].label}', which presented most, but the app also drew to "
            f"{listing(others)}; choose with --surface TEXT"
        )
        instances.remarks.append(Remark("several_surfaces", text))
    return instances
