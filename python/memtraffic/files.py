"""Reads recordings and saved results: the one place where their bytes become objects."""

import codecs
import gzip
import io
import itertools
import json
import os
import zlib
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

import msgspec

from memtraffic import lines as line_types
from memtraffic import result
from memtraffic.errors import MemtrafficError
from memtraffic.recording import Recording
from memtraffic.result import Json, Result

StrPath = str | os.PathLike[str]
MAX_LINE_LENGTH = 100_000_000  # and that of a whole result
_DAMAGE = (ValueError, msgspec.ValidationError)
_GZIP_MAGIC = b"\x1f\x8b"
_BLOCK_BYTES = 2**16  # small enough to stay in the cache
_bulk_decoder = msgspec.json.Decoder(line_types.BulkLine)
_decode_object = msgspec.json.Decoder(dict).decode

Numbered = tuple[int, str]  # text, and the number of its first line


def _decoded(stream: io.BufferedReader, name: str) -> Iterator[str]:
    """The text as it arrives, with LF. A character that the end of the file cuts is left out."""
    plain = gzip.GzipFile(fileobj=stream) if stream.peek(2).startswith(_GZIP_MAGIC) else stream
    try:
        characters = codecs.getincrementaldecoder(json.detect_encoding(plain.peek(4)[:4]))()
        decoder = io.IncrementalNewlineDecoder(characters, translate=True)
        while data := plain.read1(_BLOCK_BYTES):
            yield decoder.decode(data)
    except EOFError:
        pass  # gzip was stopped with the recording, which is then cut short
    except (gzip.BadGzipFile, zlib.error) as error:
        raise MemtrafficError(f"{name} is a damaged gzip file: {error}") from error
    except UnicodeError:
        raise MemtrafficError(
            f"{name} is not UTF-8 text, so it is packed with something other than gzip, saved in another "
            "encoding, or not ours"
        ) from None


def _blocks(stream: io.BufferedReader, name: str) -> Iterator[Numbered]:
    """The text in runs of whole lines. A line that passes the limit is cut there."""
    number, length = 1, 0
    begun: list[str] = []
    for text in _decoded(stream, name):
        whole, newline, rest = text.rpartition("\n")
        if newline or length >= MAX_LINE_LENGTH:
            yield number, "".join([*begun, whole])
            number, begun, length = number + text.count("\n"), [], 0
        begun.append(rest)
        length += len(rest)
    yield number, "".join(begun)


def _lines(blocks: Iterable[Numbered]) -> Iterator[Numbered]:
    """Those that are not blank."""
    for first, block in blocks:
        yield from ((n, text) for n, line in enumerate(block.split("\n"), first) if (text := line.strip()))


def _parse(line: str) -> Json | None:
    try:
        return _decode_object(line)
    except (msgspec.DecodeError, RecursionError):
        return None


def _parse_or_cut(line: str, rest: Iterator[tuple[int, str]], where: str) -> Json | None:
    """None for a last line that a crash cut."""
    value = _parse(line)
    if value is None and len(line) >= MAX_LINE_LENGTH:
        raise MemtrafficError(f"{where}: it is longer than {MAX_LINE_LENGTH:,} characters")
    if value is None and next(rest, None):
        raise MemtrafficError(f"{where}: this is not a JSON object")
    return value


def _check_version(value: Json, newest: int, name: str) -> None:
    version = value.get("version")
    if type(version) is not int or version < 1:
        raise MemtrafficError(f"{name} has no valid format version: {version!r:.40} is not a whole number")
    if version > newest:
        raise MemtrafficError(
            f"{name} is in version {version} of its format, and this memtraffic reads up to version "
            f"{newest}: update it"
        )


def _is_header(value: Json | None) -> bool:
    return value is not None and (value.get("type"), value.get("format")) == ("header", line_types.FORMAT)


def read_lines(stream: io.BufferedReader, name: str) -> Iterator[Json]:
    """Each whole line of a recording as it arrives, header first. `name` is for messages."""
    texts = _lines(_blocks(stream, name))
    lines = (
        line for n, text in texts if (line := _parse_or_cut(text, texts, f"{name}, line {n}")) is not None
    )
    for header in itertools.islice(lines, 1):
        if not _is_header(header):
            raise MemtrafficError(f"{name} is not a memtraffic recording")
        _check_version(header, line_types.VERSION, name)
        yield header
    yield from lines


def _open(path: StrPath) -> io.BufferedReader:
    try:
        return open(path, "rb")
    except OSError as error:
        raise MemtrafficError(f"cannot read {os.fspath(path)}: {error.strerror}") from error


def lines_of(path: StrPath) -> Iterator[Json]:
    """Each line of a recording, of whatever type, one at a time."""
    with _open(path) as stream:
        yield from read_lines(stream, os.fspath(path))


def _check_order(loaded: Recording, name: str) -> None:
    for source in loaded.sources:
        if not source.times_rise(strictly=False):
            raise MemtrafficError(f"{name} is damaged: the time of {source.name} runs backwards")
        if source.totals.falls():
            raise MemtrafficError(f"{name} is damaged: a running total of {source.name} falls")


def _took_whole(loaded: Recording, block: str) -> bool:
    """The quick way, for a block of nothing but sound samples and regions."""
    try:
        loaded.extend(_bulk_decoder.decode_lines(block))
    except (*_DAMAGE, msgspec.DecodeError, RecursionError):
        return False
    return True


def _read_recording(
    header: Json, blocks: Iterator[Numbered], name: str, after_block: Callable[[], None]
) -> Recording:
    _check_version(header, line_types.VERSION, name)
    number = 1
    try:
        loaded = Recording(header, Path(name))
        for first, block in blocks:
            number = first
            after_block()
            if _took_whole(loaded, block):
                continue
            bulk, rest = [], _lines([(first, block)])
            for number, text in rest:
                try:
                    bulk.append(_bulk_decoder.decode(text))
                except (msgspec.DecodeError, RecursionError):
                    line = _parse_or_cut(
                        text, itertools.chain(rest, _lines(blocks)), f"{name}, line {number}"
                    )
                    if line is not None:
                        loaded.add(line)
                else:
                    loaded.check(bulk[-1])
            loaded.extend(bulk)
    except (OverflowError, IndexError) as error:
        raise MemtrafficError(f"{name}, near line {number}: a number is out of range") from error
    except _DAMAGE as error:
        raise MemtrafficError(f"{name}, line {number}: {error}") from error
    _check_order(loaded, name)
    return loaded


def _foreign(name: str, first_line: str) -> MemtrafficError:
    return MemtrafficError(
        f"{name} is neither a recording ('memtraffic record -o FILE') nor a result "
        f"('memtraffic stat --json -o FILE'); it begins with: {first_line[:60]}"
    )


def _read_result(lines: Iterable[str], name: str) -> Result:
    """One object, which a formatter may have spread over lines, after any of `stat --interval`."""
    lines = itertools.dropwhile(lambda line: (_parse(line) or {}).get("interval") is True, lines)
    first = next(lines, None)
    if first is None:
        raise MemtrafficError(f"{name} has only intervals: 'stat' ended before it wrote its result")
    if not first.startswith("{"):
        raise _foreign(name, first)
    parts, length = [first], len(first)
    while length < MAX_LINE_LENGTH and (line := next(lines, None)):
        parts.append(line)
        length += len(line)
    if length >= MAX_LINE_LENGTH:
        raise MemtrafficError(f"{name} is no recording, and a result is under {MAX_LINE_LENGTH:,} characters")
    try:
        value = _decode_object("\n".join(parts))
    except (msgspec.DecodeError, RecursionError) as error:
        if first == "{" or f'"{result.FORMAT}"' in first:
            raise MemtrafficError(f"{name} is not one whole result: {error}") from error
        if f'"{line_types.FORMAT}"' in first and _parse(first) is None:
            raise MemtrafficError(f"{name} has a damaged first line: {error}") from error
        raise _foreign(name, first) from error
    if value.get("format") != result.FORMAT:
        raise _foreign(name, first)
    _check_version(value, result.VERSION, name)
    try:
        return Result.from_json(value)
    except _DAMAGE as error:
        raise MemtrafficError(f"{name}: {error}") from error


def load_any(path: StrPath, progress: Callable[[float], None] | None = None) -> Recording | Result:
    """`progress` is called now and then with the share of the file that has been read."""
    name = os.fspath(path)
    with _open(path) as stream:
        size = os.fstat(stream.fileno()).st_size

        def show_progress() -> None:
            if progress and stream.seekable():
                progress(stream.tell() / max(size, 1))

        blocks = _blocks(stream, name)
        number, opening = next((block for block in blocks if block[1].strip()), (0, ""))
        if not opening:
            raise MemtrafficError(f"{name} is empty")
        first, _, rest = opening.lstrip().partition("\n")
        header = _parse(first)
        if header and _is_header(header):
            after_header = number + opening.count("\n") - rest.count("\n"), rest
            return _read_recording(header, itertools.chain([after_header], blocks), name, show_progress)
        return _read_result((line for _, line in _lines(itertools.chain([(number, opening)], blocks))), name)


def load(path: StrPath) -> Recording:
    """A file of `memtraffic record`, whole or cut short."""
    loaded = load_any(path)
    if not isinstance(loaded, Recording):
        raise MemtrafficError(f"{os.fspath(path)} is a result, with no timeline: use load_result")
    return loaded


def load_result(path: StrPath) -> Result:
    """A file of `memtraffic stat --json`."""
    loaded = load_any(path)
    if isinstance(loaded, Recording):
        raise MemtrafficError(f"{os.fspath(path)} is a recording: use load")
    return loaded
