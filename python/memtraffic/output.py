"""Every file that the package writes for the user. It treats links as the native program does."""

import contextlib
import itertools
import os
import secrets
import sys
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import BinaryIO

from memtraffic.errors import MemtrafficError, UsageError

Content = str | bytes | Iterable[bytes]
_MAX_LINKS = 16


def _check_links(path: Path, depth: int = 0) -> None:
    """Every link on the way, and a pipe or device at its end, must be ours or root's."""
    if sys.platform == "win32" or depth == _MAX_LINKS:
        return
    for step in (path, *path.parents):
        is_link = step.is_symlink()
        if (is_link or (step == path and step.is_fifo())) and step.lstat().st_uid not in (0, os.geteuid()):
            raise MemtrafficError(f"will not write to {step}: it is another user's link or special file")
        if is_link:
            _check_links(step.parent / step.readlink(), depth + 1)


def _is_stream(path: Path) -> bool:
    """Such as /dev/stdout, which the shell may have led to a file, or a pipe. None can be renamed over."""
    prepared = path.as_posix().startswith(("/dev/std", "/dev/fd/", "/proc/"))
    return prepared or (path.exists() and not path.is_file())


class OutputFile:
    """Opened before the work, so that a bad path costs none. An earlier file stays as it is until the new
    one takes its name."""

    def __init__(self, name: str | Path) -> None:
        self.path = Path(name)
        self.size = 0
        self._partial: Path | None = None
        self._file: BinaryIO
        with self._explaining():
            _check_links(self.path)
            if _is_stream(self.path):
                self._file = self.path.open("ab", buffering=0)
                return
            self._target = Path(os.path.realpath(self.path))
            self._was_empty = self._target.is_file() and not self._target.stat().st_size
            self._partial = self._target.with_name(f".memtraffic-{secrets.token_hex(8)}")
            self._file = self._partial.open("xb", buffering=0)

    @contextlib.contextmanager
    def _explaining(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise MemtrafficError(f"cannot write to {self.path}: {error.strerror}") from error

    def write(self, data: bytes) -> None:
        rest = memoryview(data)
        with self._explaining():
            while rest:
                written = self._file.write(rest)
                self.size += written
                rest = rest[written:]

    def _move_aside(self) -> Path | None:
        """Creating the new name first reserves it, since other runs may be doing the same."""
        if self._was_empty and not self._target.stat().st_size:
            self._was_empty = False
            self._target.unlink()
            return None
        for number in itertools.count(1):
            kept = Path(f"{self._target}.{number}")
            with contextlib.suppress(FileExistsError):
                kept.touch(exist_ok=False)
                break
        try:
            return self._target.replace(kept)
        except OSError:
            kept.unlink()
            raise

    def publish(self, *, keep_earlier: bool = False) -> Path | None:
        """Gives the file its name. Returns the name under which an earlier file was kept, if any.

        With `keep_earlier` it comes before the first write, and otherwise after the last.
        """
        if self._partial is None:
            return None
        kept = None
        with self._explaining():
            self._file.close()  # Windows renames no open file
            if not keep_earlier:
                self._partial.replace(self._target)
            while keep_earlier and self._file.closed:
                try:
                    self._file = self._target.open("xb", buffering=0)
                except FileExistsError:
                    with contextlib.suppress(FileNotFoundError):
                        kept = self._move_aside()
        return kept

    def close(self) -> None:
        self._file.close()
        if self._partial:
            self._partial.unlink(missing_ok=True)


def check_destination(name: str | None, inputs: Iterable[str]) -> Path | None:
    """The file that -o names, or None for standard output."""
    if name is None or name == "-":
        return None
    path = Path(name)
    if path.is_dir() or not path.parent.is_dir():
        raise MemtrafficError(f"cannot write to {name}: it must be a file in a folder that exists")
    for source in inputs:
        if path.exists() and os.path.exists(source) and path.samefile(source):
            raise UsageError(f"-o {name} would overwrite the input; choose another name")
    _check_links(path)
    return path


def _chunks(content: Content) -> Iterable[bytes]:
    if isinstance(content, str):
        return [content.encode(errors="replace")]
    return [content] if isinstance(content, bytes) else content


def write(path: Path | None, content: Content) -> None:
    """Text is written as UTF-8 with LF, on every system."""
    if path is None:
        sys.stdout.buffer.writelines(_chunks(content))
        return
    with contextlib.closing(OutputFile(path)) as file:
        for chunk in _chunks(content):
            file.write(chunk)
        file.publish()
