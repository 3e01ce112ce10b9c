"""One ELF file: its layout, symbols and code."""

import io
import lzma
import struct
from bisect import bisect_right
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

from elftools.common.exceptions import DWARFError, ELFError
from elftools.construct import ConstructError
from elftools.elf.elffile import ELFFile

DAMAGE = (
    ELFError,
    DWARFError,
    ConstructError,
    OSError,
    ValueError,
    LookupError,
    AssertionError,
    OverflowError,
    NotImplementedError,
)
"""What pyelftools raises for a damaged file, or for one that is newer than it is."""

_OBJECT, _FUNCTION, _INDIRECT_FUNCTION = 1, 2, 10
_EXECUTABLE = 1


class Symbol(NamedTuple):
    start: int
    size: int
    name: str


def _symbols_of(elf: Any) -> list[Symbol]:  # noqa: ANN401
    """Unpacked here, since pyelftools takes seconds over a large library's table."""
    found = []
    thumb_bit = elf["e_machine"] == "EM_ARM"
    for table in (*elf.iter_sections("SHT_SYMTAB"), *elf.iter_sections("SHT_DYNSYM")):
        names = table.stringtable.data()
        if elf.elfclass == 64:
            entries = list(struct.iter_unpack("<IBxHQQ", table.data()))
        else:
            entries = [(n, i, s, v, z) for n, v, z, i, s in struct.iter_unpack("<IIIBxH", table.data())]
        for name_at, info, section, value, size in entries:
            if section and size and info & 15 in (_OBJECT, _FUNCTION, _INDIRECT_FUNCTION):
                name = names[name_at : names.index(0, name_at)].decode(errors="replace").partition("@")[0]
                found.append(Symbol(value & ~1 if thumb_bit and info & 15 != _OBJECT else value, size, name))
    # Android's and Fedora's libraries keep their local symbols in a compressed file within the file.
    if packed := elf.get_section_by_name(".gnu_debugdata"):
        found += _symbols_of(ELFFile(io.BytesIO(lzma.decompress(packed.data()))))
    return found


class Elf:
    def __init__(self, path: Path) -> None:
        self.path = path
        with path.open("rb") as stream:
            elf: Any = ELFFile(stream)
            self._segments = [segment.header for segment in elf.iter_segments("PT_LOAD")]
            holders = list(elf.iter_sections("SHT_NOTE")) or list(elf.iter_segments("PT_NOTE"))
            notes = [note for holder in holders for note in holder.iter_notes()]
            self.build_id: str = next((n["n_desc"] for n in notes if n["n_type"] == "NT_GNU_BUILD_ID"), "")
            source_lines = elf.get_section_by_name(".debug_line")
            self.line_bytes: int = 0 if source_lines is None else source_lines.data_size
            code = elf.get_section_by_name(".text")
            self.has_code = code is None or code["sh_type"] != "SHT_NOBITS"

    def bias(self, address: int, offset: int, size: int) -> int | None:
        """What the loader added to the file's addresses, from its executable mapping."""
        for segment in self._segments:
            if not segment.p_flags & _EXECUTABLE:
                continue
            if not self.has_code:
                # A file of debug information has no offsets. The mapping starts on the segment's page.
                return int(address - segment.p_vaddr // 4096 * 4096)
            if segment.p_offset < offset + size and offset < segment.p_offset + segment.p_filesz:
                return int(address - offset + segment.p_offset - segment.p_vaddr)
        return None

    def covers(self, address: int) -> bool:
        return any(0 <= address - segment.p_vaddr < segment.p_memsz for segment in self._segments)

    def code(self, address: int, size: int) -> bytes:
        """Empty unless the file has that address."""
        for segment in self._segments if self.has_code else ():
            if segment.p_offset + address - segment.p_vaddr >= 0 and (
                segment.p_vaddr - size < address < segment.p_vaddr + segment.p_filesz
            ):
                with self.path.open("rb") as stream:
                    stream.seek(segment.p_offset + address - segment.p_vaddr)
                    return stream.read(size)
        return b""

    @cached_property
    def _symbols(self) -> list[Symbol]:
        try:
            with self.path.open("rb") as stream:
                symbols = _symbols_of(ELFFile(stream))
        except (*DAMAGE, struct.error, lzma.LZMAError):
            return []
        # Of several names for one address the last is found, and the shortest is usually the public one.
        return sorted(symbols, key=lambda symbol: (symbol.start, -len(symbol.name), symbol.name))

    def symbol_at(self, address: int) -> Symbol | None:
        index = bisect_right(self._symbols, address, key=lambda symbol: symbol.start)
        symbol = self._symbols[index - 1] if index else None
        return symbol if symbol and address < symbol.start + symbol.size else None


def open_elf(path: Path) -> Elf | None:
    try:
        return Elf(path) if path.is_file() else None
    except DAMAGE:
        return None
