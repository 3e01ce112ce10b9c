"""Which part of a run a profile is of: a span of time, or the instances of a region."""

from bisect import bisect_right
from collections.abc import Iterable, Sequence

from memtraffic.errors import UsageError
from memtraffic.recording import Recording, Span
from memtraffic.result import Figure
from memtraffic.summary import summarize

_ALL_TIME = (0, 2**64)
_NAMES_LISTED = 10


class Spans:
    """Each includes both of its ends."""

    def __init__(self, spans: Iterable[Span]) -> None:
        self._starts: list[int] = []
        self._ends: list[int] = []
        for start, end in sorted(spans):
            if self._ends and start <= self._ends[-1]:
                self._ends[-1] = max(end, self._ends[-1])
            else:
                self._starts.append(start)
                self._ends.append(end)

    def __contains__(self, point: int) -> bool:
        index = bisect_right(self._starts, point)
        return index > 0 and point <= self._ends[index - 1]

    @property
    def bounds(self) -> Span:
        return self._starts[0], self._ends[-1]


def _instances(recording: Recording, name: str, span: Span | None) -> Sequence[int]:
    if name not in recording.regions:
        known = list(recording.regions)
        listed = ", ".join(known[:_NAMES_LISTED]) + " and more" * (len(known) > _NAMES_LISTED)
        hint = f"it has {listed}" if known else "record with --tokens, --frames or --region, or add markers"
        raise UsageError(f"{recording.path} has no finished instance of a region '{name}'; {hint}")
    if not (found := recording.regions[name].within(span)):
        raise UsageError(f"no instance of '{name}' lies wholly between --from and --to")
    return found


class Selection:
    """A region has the samples of every measured thread while an instance is open, as it has their bytes."""

    def __init__(
        self, recording: Recording, span: Span | None, region: str | None, instance: int | None
    ) -> None:
        self._recording, self.span, self.region, self.instance = recording, span, region, instance
        self._chosen: Sequence[int] = ()
        if region is None:
            self.times = self.times_alike = Spans([span or _ALL_TIME])
            return
        track, self._chosen = recording.regions.get(region), _instances(recording, region, span)
        assert track
        self.times = self.times_alike = Spans((track.starts[i], track.ends[i]) for i in self._chosen)
        """One instance has too few samples to show what its loops stream, so the others are looked at too."""
        if instance is not None:
            if instance > len(track):
                raise UsageError(
                    f"'{region}' has {len(track):,} instances, so there is no --instance {instance}"
                )
            if instance - 1 not in self._chosen:
                raise UsageError(f"instance {instance} of '{region}' does not lie between --from and --to")
            self._chosen = [instance - 1]
            self.times = Spans([(track.starts[instance - 1], track.ends[instance - 1])])

    @property
    def count(self) -> int:
        return len(self._chosen)

    def passes(self) -> tuple[str, int] | None:
        """The region that says how often the work was repeated, and its count."""
        if self.region is not None:
            return self.region, self.count
        counts = ((name, len(track.within(self.span))) for name, track in self._recording.regions.items())
        return max((one for one in counts if one[1]), key=lambda one: one[1], default=None)

    def figure(self, source: str) -> Figure | None:
        result = summarize(self._recording, self.span if self.instance is None else self.times.bounds)
        if self.region is None:
            return next((figure for figure in result.sources if figure.name == source), None)
        figures = (figure for one in result.regions if one.name == self.region for figure in one.sources)
        return next((figure for figure in figures if figure.name == source), None)

    def stretches(self, source: str) -> Spans:
        """The bytes of that source's running total that the instances cover."""
        assert self.region is not None
        track, number = self._recording.regions[self.region], self._recording.source(source).id
        origins, amounts = track.origins[number].column(2), track.bytes[number].column(2)
        known = ((origins[i], amounts[i]) for i in self._chosen)
        return Spans((start, start + size - 1) for start, size in known if start is not None and size)
