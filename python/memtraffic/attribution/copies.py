"""Finds this machine's copies of the files that were mapped. No name is better than another file's."""

from collections.abc import Iterator
from functools import cached_property
from pathlib import Path, PurePosixPath

from memtraffic.attribution.lines import Map, Pushed
from memtraffic.labels import SECOND
from memtraffic.recording import Recording


def file_name(mapping: Map) -> str:
    return PurePosixPath(mapping.path.removesuffix(" (deleted)")).name


def _started_here_at(recording: Recording) -> int | None:
    boot_id = Path("/proc/sys/kernel/random/boot_id")
    is_here = boot_id.exists() and boot_id.read_text().strip() == recording.header.boot_id
    return recording.header.realtime if is_here and recording.header.realtime else None


def _is_there(path: Path) -> bool:
    try:
        return path.is_file()
    except (OSError, ValueError):  # a folder that is closed to us, or no path at all
        return False


class Copies:
    def __init__(self, recording: Recording, symfs: list[Path], pushed: list[Pushed]) -> None:
        self._symfs = symfs
        self._pushed = {one.path: one for one in pushed}
        self._start_ns = recording.start_ns
        self._started_here_at = _started_here_at(recording)

    @cached_property
    def offered(self) -> list[Path]:
        return sorted(path for root in self._symfs for path in (root, *root.rglob("*")) if path.is_file())

    def _offered_for(self, mapping: Map) -> list[Path]:
        named = [path for path in self.offered if path.name == file_name(mapping)]
        return sorted(named, key=lambda path: not path.as_posix().endswith(mapping.path))

    def likely(self, mapping: Map) -> list[Path]:
        """Those with its name, whatever is in them."""
        pushed = self._pushed.get(mapping.path)
        paths = [Path(mapping.path.removesuffix(" (deleted)")), *([Path(pushed.origin)] if pushed else [])]
        return [*filter(_is_there, paths), *self._offered_for(mapping)]

    def trusted(self, mapping: Map) -> Iterator[Path]:
        """For a file with no build id: what the user offers, and then the very file that was used."""
        yield from self._offered_for(mapping)
        if mapping.elsewhere:
            return
        if (pushed := self._pushed.get(mapping.path)) and _is_there(origin := Path(pushed.origin)):
            if (origin.stat().st_size, origin.stat().st_mtime_ns) == (pushed.size, pushed.mtime_ns):
                yield origin
        elif self._started_here_at is not None and _is_there(path := Path(mapping.path)):
            mapped_at = self._started_here_at + max(mapping.t - self._start_ns, 0)
            if path.stat().st_ctime_ns <= mapped_at + SECOND // 1000:
                yield path
