"""Finds the workstation's copies of the measured programs, and names addresses from them."""

import re
from collections.abc import Iterator
from functools import cache, cached_property
from pathlib import Path, PurePosixPath

from memtraffic.attribution.dwarf import SourceLines
from memtraffic.attribution.elf import DAMAGE, Elf, Symbol, open_elf
from memtraffic.attribution.lines import Map
from memtraffic.attribution.profile import Frame, Stack
from memtraffic.result import Note

_LARGE_LINE_BYTES = 256_000  # a few seconds of reading
_SYSTEM_DEBUG_FOLDER = Path("/usr/lib/debug")
# What GCC adds to the name of a specialised copy or a split-off part of a function.
_CLONE_SUFFIX = re.compile(r"(\.(constprop|isra|part|cold|lto_priv|llvm)(\.\d+)?)+$")


def is_file(mapping: Map) -> bool:
    return mapping.path.startswith("/") and not mapping.path.startswith(
        ("//anon", "/dev/zero", "/anon_hugepage")
    )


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

    def unnamed(self, offset: int) -> Stack:
        """The offset stands in for a line, so that sites stay apart while a module's functions merge."""
        return (Frame(f"[{self.name}]", self.name, line=offset),)

    def _frames(self, address: int) -> Stack:
        if not (symbol := self.symbol_at(address)):
            return self.unnamed(address)
        frame = Frame(_CLONE_SUFFIX.sub("", symbol.name), self.name)
        wanted = not self.is_large or frame.function in self._wanted
        try:
            if wanted and self._lines and (frames := self._lines.frames(address, frame))[-1].file:
                return frames
        except DAMAGE:
            self._lines, self.has_bad_lines = None, True
        return (frame._replace(line=address),)


class Modules:
    """`recorded_at` is the recording's Unix time if it was made on this machine, or else None."""

    def __init__(self, symfs: list[Path], recorded_at: float | None, all_lines: bool) -> None:
        self._all_lines = all_lines
        self._symfs = symfs
        self._recorded_at = recorded_at
        self._modules: dict[tuple[str, str, int], Module] = {}
        self._other_builds: set[str] = set()
        self._open = cache(open_elf)

    @cached_property
    def _offered(self) -> list[Path]:
        return sorted(path for root in self._symfs for path in (root, *root.rglob("*")) if path.is_file())

    def _by_build_id(self, mapping: Map) -> Iterator[Elf]:
        path, wanted = PurePosixPath(mapping.path), mapping.build_id
        likely = [Path(path), _SYSTEM_DEBUG_FOLDER / ".build-id" / wanted[:2] / f"{wanted[2:]}.debug"]
        likely += [offered for offered in self._offered if offered.name == path.name]
        files = list(filter(None, map(self._open, likely)))
        matching = [file for file in files if file.build_id == wanted]
        yield from matching
        if files and not matching:
            self._other_builds.add(path.name)
        if not any(file.line_bytes for file in matching):
            yield from (file for file in map(self._open, self._offered) if file and file.build_id == wanted)

    def _by_name(self, mapping: Map) -> Iterator[Elf]:
        """Without a build id, a file counts only if the user offers it or it is the very one that ran."""
        path = Path(mapping.path)
        candidates = [offered for offered in self._offered if offered.name == path.name]
        candidates.sort(key=lambda offered: not offered.as_posix().endswith(mapping.path))
        if self._recorded_at is not None and self._open(path):
            if path.stat().st_ctime <= self._recorded_at:
                candidates.append(path)
            else:
                self._other_builds.add(path.name)
        yield from list(filter(None, map(self._open, candidates)))[:1]

    def of(self, mapping: Map) -> Module:
        key = (mapping.path, mapping.build_id, mapping.elf_offset)
        if key not in self._modules:
            find = self._by_build_id if mapping.build_id else self._by_name
            files = list(find(mapping)) if is_file(mapping) else []
            name = files[0].path.name if files and mapping.elf_offset else PurePosixPath(mapping.path).name
            self._modules[key] = Module(name.strip("[]"), files, self._all_lines)
        return self._modules[key]

    def frames(self, mapping: Map, address: int) -> Stack:
        module = self.of(mapping)
        bias = module.bias(mapping)
        if bias is None:
            return module.unnamed(address - mapping.address + mapping.offset)
        return module.frames(address - bias)

    def want_lines(self, functions: set[Frame]) -> bool:
        """Whether any of them is in a large module, and so will now be named more closely."""
        large = [module for module in self._modules.values() if module.is_large]
        found = [(module, one) for module in large for one in functions if one.module == module.name]
        for module, one in found:
            module.want_lines(one.function)
        return bool(found)

    def notes(self, without_symbols: set[str], without_lines: set[str]) -> Iterator[Note]:
        """The arguments name the modules in which the lack matters."""
        modules = self._modules.values()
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
