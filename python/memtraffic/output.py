"""Where `report` and `diff` write."""

import contextlib
import os
import secrets
import sys
from collections.abc import Iterable
from pathlib import Path

from memtraffic.errors import MemtrafficError, UsageError

Content = str | bytes | Iterable[bytes]


def check_destination(name: str | None, inputs: Iterable[str]) -> Path | None:
    """The file that -o names, or None for standard output."""
    if name is None or name == "-":
        return None
    path = Path(name)
    if path.is_dir() or not path.parent.is_dir():
        raise MemtrafficError(f"cannot write {name}: it must be a file in a folder that exists")
    for source in inputs:
        if path.exists() and os.path.exists(source) and path.samefile(source):
            raise UsageError(f"-o {name} would overwrite the input; choose another name")
    if sys.platform != "win32" and os.path.lexists(path) and (path.is_symlink() or not path.is_file()):
        if path.lstat().st_uid not in (0, os.geteuid()):
            raise MemtrafficError(f"will not write to {name}: it is another user's link or special file")
    return path


def _chunks(content: Content) -> Iterable[bytes]:
    if isinstance(content, str):
        return [content.encode(errors="replace")]
    return [content] if isinstance(content, bytes) else content


def _replace(path: Path, content: Content) -> None:
    """An earlier file stays as it was unless the new one is whole."""
    partial = path.with_name(f".memtraffic-{secrets.token_hex(8)}")
    try:
        with open(partial, "xb") as stream:
            stream.writelines(_chunks(content))
        os.replace(partial, path)
    finally:
        with contextlib.suppress(FileNotFoundError):
            os.unlink(partial)


def write(path: Path | None, content: Content) -> None:
    """Text is written as UTF-8 with LF, on every system."""
    if path is None:
        sys.stdout.buffer.writelines(_chunks(content))
        return
    try:
        if path.exists() and not path.is_file():
            with open(path, "wb") as stream:
                stream.writelines(_chunks(content))
        else:
            _replace(path.resolve(), content)
    except OSError as error:
        raise MemtrafficError(f"cannot write {path}: {error.strerror}") from error
