"""What lies where in one process, at one moment of the replay."""

import copy
from bisect import bisect_right
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import islice

from memtraffic.attribution.lines import Code, Map
from memtraffic.attribution.profile import Frame, Site, Stack, Tensor
from memtraffic.attribution.ranges import Ranges
from memtraffic.attribution.symbols import Modules
from memtraffic.attribution.unwind_tables import Rule

_SEGMENTS_IN_A_MODULE = 8


@dataclass(frozen=True, eq=False)
class Block:
    """`weight` is what it added to its site's live bytes, in process `pid`."""

    site: Site
    address: int
    size: int
    weight: int
    pid: int

    @property
    def end(self) -> int:
        return self.address + self.size


class Process:
    def __init__(self, modules: Modules, names: dict[int, Frame]) -> None:
        self._modules = modules
        self.names = names
        self.runtimes: frozenset[str] = frozenset()
        self.maps: Ranges[Map] = Ranges()
        self.code: Ranges[Code] = Ranges()
        self.blocks: Ranges[Block] = Ranges()
        """Heap blocks and managed objects, which may lie inside one of `mmaps`."""
        self.mmaps: Ranges[Block] = Ranges()
        self.moving: Ranges[Block] = Ranges()
        """Both places of an object that was moved at some unknown time around now."""
        self.named: Ranges[Tensor] = Ranges()
        self.traps: frozenset[int] = frozenset()
        """Where the tracer stops a thread."""
        self.sites: dict[tuple[int, ...], Site] = {}
        """Those of heap blocks, by their return addresses, for as long as the code stays where it is."""
        self.objects: dict[int, Block] = {}
        self.paused_until = -1
        self.samples_before_recorder = 0

    def forked(self) -> "Process":
        child = copy.copy(self)
        child.samples_before_recorder = 0
        child.maps, child.code, child.objects = self.maps.copy(), self.code.copy(), dict(self.objects)
        child.blocks, child.mmaps, child.moving = self.blocks.copy(), self.mmaps.copy(), self.moving.copy()
        child.named, child.sites = self.named.copy(), {}
        return child

    def add_mapping(self, new: Map) -> None:
        """The kernel reports an anonymous mapping merged with its neighbours, which we keep apart."""
        start, end = new.address, new.address + new.size
        if new.path == "//anon" and not new.executable:
            old = [piece for piece in self.maps.within(start, end) if piece[2].path == new.path]
            if old and old[0][0] == start and old[0][1] < end:
                for low, high, _ in old:
                    start = high if low == start and high < end else start
            for low, high, _ in reversed(old):
                end = low if high == end and low > start else end
            new = Map(new.t, new.pid, start, end - start, 0, new.path, executable=False)
        self.maps.put(start, end, new)

    def begin_move(self, object_id: int, destination: int) -> None:
        if block := self.objects.get(object_id):
            self.blocks.release(block.address, block.end, block)
            for start in filter(None, (block.address, destination)):
                self.moving.put(start, start + block.size, block)

    def end_move(self, object_id: int, destination: int) -> None:
        if block := self.remove_object(object_id):
            self.moving.release(destination, destination + block.size, block)
            self.add_object(object_id, replace(block, address=destination))

    def add_object(self, object_id: int, block: Block) -> None:
        self.objects[object_id] = block
        if block.address:
            self.blocks.put(block.address, block.end, block)

    def remove_object(self, object_id: int) -> Block | None:
        if block := self.objects.pop(object_id, None):
            self.blocks.release(block.address, block.end, block)
            self.moving.release(block.address, block.end, block)
        return block

    def _compiled_frame(self, code: Code, address: int) -> Frame:
        index = bisect_right(code.positions[:-1:2], address - code.address)
        named = self.names.get(code.positions[2 * index - 1]) if index else None
        return named or Frame(code.name)

    def _frames_at(self, address: int) -> Stack:
        if code := self.code.at(address):
            return (self._compiled_frame(code, address),)
        mapping = self.maps.at(address)
        if not mapping or not mapping.executable:
            return ()
        if mapping.path == "//anon":
            return (Frame("[generated code]"),)
        return self._modules.frames(mapping, address)

    def frames(self, ips: tuple[int, ...], starts_with_return: bool) -> Iterator[Frame]:
        """They end at the first address that is not code, as happens in code without frame pointers."""
        for depth, ip in enumerate(ips):
            # A return address belongs to the line after the call.
            if not (found := self._frames_at(ip - 1 if depth or starts_with_return else ip)):
                return
            yield from found

    def code_from_files(self, start: int, size: int, ip: int) -> bytes:
        """Empty unless the recording's compiled code or a file has all of it. What lies outside is zeros."""
        if code := self.code.at(ip):
            first = start - code.address
            digits = code.bytes[2 * max(first, 0) : 2 * max(first + size, 0)]
            return (
                (bytes(max(-first, 0)) + hex_bytes(digits))[:size].ljust(size, b"\0") if code.bytes else b""
            )
        mapping = self.maps.at(ip)
        if not mapping or not mapping.is_file:
            return b""
        module = self._modules.of(mapping)
        bias = module.bias(mapping)
        return b"" if bias is None else module.files[0].code(start - bias, size)

    def is_code(self, address: int) -> bool:
        mapping = self.maps.at(address)
        return mapping.executable if mapping else self.code.at(address) is not None

    def unwind_rule(self, address: int) -> Rule | None:
        mapping = self.maps.at(address)
        if not mapping or not mapping.executable or not mapping.is_file:
            return None
        module = self._modules.of(mapping)
        bias = module.bias(mapping)
        return None if bias is None else module.files[0].unwind_table.rule_at(address - bias)

    def has_data_at(self, address: int) -> bool:
        if self.blocks.at(address) or self.mmaps.at(address):
            return True
        mapping = self.maps.at(address)
        return mapping is not None and not mapping.executable

    def variable_at(self, address: int) -> tuple[Site, int | None] | None:
        """A module's static data lies just above its code. Also gives the variable's size."""
        nearby = islice(self.maps.downwards_from(address), _SEGMENTS_IN_A_MODULE)
        mapping = next((one for one in nearby if one.executable and one.is_file), None)
        if not mapping:
            return None
        module = self._modules.of(mapping)
        bias = module.bias(mapping)
        if bias is None or not module.files[0].covers(address - bias):
            return None
        if symbol := module.symbol_at(address - bias):
            return Site("global", stack=(Frame(symbol.name, module.name),)), symbol.size
        return Site("global", f"static data of {module.name}"), None


def hex_bytes(digits: str) -> bytes:
    return bytes.fromhex(digits[: len(digits) // 2 * 2])
