"""A file on the workstation that receives a result from the phone."""

import itertools
import os
import secrets
import stat
from pathlib import Path

from memtraffic.errors import MemtrafficError

_REOPEN_FLAGS = os.O_WRONLY | os.O_APPEND | getattr(os, "O_NOFOLLOW", 0) | getattr(os, "O_BINARY", 0)


class ResultFile:
    """Opened before the run, so that a bad path costs no measurement. An earlier file stays as it is
    until publish(). The new one then takes its name, so a link there is replaced and never followed."""

    def __init__(self, name: str) -> None:
        self.path = Path(name)
        self.size = 0
        self._partial: Path | None = None
        try:
            if self._is_own_stream():
                self._file = self.path.open("wb", buffering=0)
            else:
                self._partial = self.path.with_name(f"{self.path.name}.{secrets.token_hex(4)}.part")
                self._file = self._partial.open("xb", buffering=0)
        except OSError as error:
            raise self._cannot_write(error) from error

    def _is_own_stream(self) -> bool:
        """Such as /dev/stdout, /dev/null or the shell's >(...), which cannot be renamed over."""
        if self.path.as_posix().startswith("/dev/") and not self.path.as_posix().startswith("/dev/shm/"):
            return True
        return os.path.lexists(self.path) and stat.S_IFMT(self.path.lstat().st_mode) in (
            stat.S_IFIFO,
            stat.S_IFDIR,  # opening it gives the right complaint
        )

    def _cannot_write(self, error: OSError) -> MemtrafficError:
        return MemtrafficError(f"cannot write to {self.path}: {error.strerror}")

    def write(self, data: bytes) -> None:
        try:
            while data:
                written = self._file.write(data)
                self.size += written
                data = data[written:]
        except OSError as error:
            raise self._cannot_write(error) from error

    def publish(self, *, keep_earlier: bool = False) -> Path | None:
        """Gives the file its name. Returns the name under which an earlier file was kept, if any."""
        if self._partial is None:
            return None
        kept = None
        try:
            self._file.close()  # Windows renames no open file
            if keep_earlier and self.path.is_file() and self.path.stat().st_size:
                names = (Path(f"{self.path}.{number}") for number in itertools.count(1))
                kept = next(name for name in names if not os.path.lexists(name))
                self.path.rename(kept)
            self._partial.replace(self.path)
            self._partial = None
            descriptor = os.open(self.path, _REOPEN_FLAGS)
            self._file = os.fdopen(descriptor, "ab", buffering=0)
        except OSError as error:
            raise self._cannot_write(error) from error
        return kept

    def close(self) -> None:
        self._file.close()
        if self._partial:
            self._partial.unlink(missing_ok=True)
