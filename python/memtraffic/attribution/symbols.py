"""Names addresses, from the workstation's copies of the measured programs."""

import re
from collections.abc import Iterator
from functools import cache
from pathlib import Path

from memtraffic.attribution.copies import Copies, file_name
from memtraffic.attribution.damage import DAMAGE
from memtraffic.attribution.dwarf import SourceLines
from memtraffic.attribution.elf import Elf, Symbol, open_elf
from memtraffic.attribution.lines import Map
from memtraffic.attribution.profile import Frame, Stack
from memtraffic.result import Note

_LARGE_LINE_BYTES = 256_000  # a few seconds of reading
_SYSTEM_DEBUG_FOLDER = Path("/usr/lib/debug")
# What GCC adds to the name of a specialised copy or a split-off part of a function.
_CLONE_SUFFIX = re.compile(r"(\.(constprop|isra|part|cold|lto_priv|llvm)(\.\d+)?)+$")


class Module:
    """A program or library. `files` are the copies of it that were found, which may be none."""

    def __init__(self, name: str, files: list[Elf], all_lines: bool) -> None:
        self.name = name
        self.files = sorted(files, key=lambda file: not file.has_code)
        self.has_bad_lines = False
        with_lines = next((file for file in files if file.line_bytes), None)
        self._lines = SourceLines(with_lines.path) if with_lines else None
        self.is_large = not all_lines and with_lines is not None and with_lines.line_bytes > _LARGE_LINE_BYTES
        """pyelftools is slow, so such a module gives lines only in the functions that are `_wanted`."""
        self._wanted: set[str] = set()
        self.frames = cache(self._frames)

    def want_lines(self, function: str) -> None:
        self._wanted.add(function)
        self.frames.cache_clear()

    def bias(self, mapping: Map) -> int | None:
        offset = mapping.offset - mapping.elf_offset
        return self.files[0].bias(mapping.address, offset, mapping.size) if self.files else None

    def symbol_at(self, address: int) -> Symbol | None:
        return next(filter(None, (file.symbol_at(address) for file in self.files)), None)

    def unnamed(self, offset: int, function_start: int | None = None) -> Stack:
        """The offset stands in for a line, so that sites stay apart."""
        where = "" if function_start is None else f"+{function_start:#x}"
        return (Frame(f"[{self.name}{where}]", self.name, line=offset),)

    def _frames(self, address: int) -> Stack:
        if not (symbol := self.symbol_at(address)):
            return self.unnamed(address, self.files[0].unwind_table.function_at(address))
        frame = Frame(_CLONE_SUFFIX.sub("", symbol.name), self.name)
        wanted = not self.is_large or frame.function in self._wanted
        try:
            if wanted and self._lines and (frames := self._lines.frames(address, frame))[-1].file:
                return frames
        except DAMAGE:
            self._lines, self.has_bad_lines = None, True
        return (frame._replace(line=address),)


class Modules:
    def __init__(self, copies: Copies, all_lines: bool) -> None:
        self._all_lines = all_lines
        self._copies = copies
        self._modules: dict[tuple[str, str, int, bool, int], Module] = {}
        self._by_files: dict[tuple[str, tuple[Elf, ...]], Module] = {}
        self._other_builds: set[str] = set()
        self._open = cache(open_elf)

    def _by_build_id(self, mapping: Map) -> Iterator[Elf]:
        wanted = mapping.build_id
        debug_file = _SYSTEM_DEBUG_FOLDER / ".build-id" / wanted[:2] / f"{wanted[2:]}.debug"
        likely = map(self._open, [debug_file, *self._copies.likely(mapping)])
        matching = [file for file in likely if file and file.build_id == wanted]
        yield from matching
        if not any(file.line_bytes for file in matching):
            offered = map(self._open, self._copies.offered)
            yield from (file for file in offered if file and file.build_id == wanted)

    def _find(self, mapping: Map) -> list[Elf]:
        if mapping.build_id:
            files = list(self._by_build_id(mapping))
        else:
            files = list(filter(None, map(self._open, self._copies.trusted(mapping))))[:1]
        if not files and any(map(self._open, self._copies.likely(mapping))):
            self._other_builds.add(file_name(mapping))
        return files

    def of(self, mapping: Map) -> Module:
        # One path can hold several programs in turn, and without build ids only their times tell them apart.
        key = (
            mapping.path,
            mapping.build_id,
            mapping.elf_offset,
            mapping.elsewhere,
            0 if mapping.build_id else mapping.t,
        )
        if key not in self._modules:
            files = self._find(mapping) if mapping.is_file else []
            name = files[0].path.name if files and mapping.elf_offset else file_name(mapping)
            if (found := (name, tuple(files))) not in self._by_files:
                self._by_files[found] = Module(name.strip("[]"), files, self._all_lines)
            self._modules[key] = self._by_files[found]
        return self._modules[key]

    def frames(self, mapping: Map, address: int) -> Stack:
        module = self.of(mapping)
        bias = module.bias(mapping)
        if bias is None:
            return module.unnamed(address - mapping.address + mapping.offset)
        return module.frames(address - bias)

    def want_lines(self, functions: set[Frame]) -> bool:
        """Whether any of them is in a large module, and so will now be named more closely."""
        large = [module for module in self._by_files.values() if module.is_large]
        found = [(module, one) for module in large for one in functions if one.module == module.name]
        for module, one in found:
            module.want_lines(one.function)
        return bool(found)

    def notes(self, without_symbols: set[str], without_lines: set[str]) -> Iterator[Note]:
        """The arguments name the modules in which the lack matters."""
        modules = self._by_files.values()
        changed = {module.name for module in modules if not module.files} & self._other_builds
        groups = {
            "other_build": (
                without_symbols & changed,
                "{} here is not the build that ran: give that one with --symfs",
            ),
            "no_symbols": (
                without_symbols - changed,
                "no symbols for parts of {}: --symfs takes unstripped copies",
            ),
            "bad_debug_info": (
                without_lines & {module.name for module in modules if module.has_bad_lines},
                "cannot read the source lines of {}",
            ),
            "lines_left_out": (
                without_lines & {module.name for module in modules if module.is_large},
                "only the busier functions of {} have source lines and inlined calls: --all-lines reads all",
            ),
        }
        for code, (names, text) in groups.items():
            if names:
                yield Note(
                    code, text.format(", ".join(sorted(names)[:5]) + (" and more" if len(names) > 5 else ""))
                )
