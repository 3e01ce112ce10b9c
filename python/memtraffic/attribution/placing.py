"""Joins a sample to the object that it was using."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from memtraffic.attribution.addresses import REACH, Neighbourhood, untagged
from memtraffic.attribution.instructions import ARCHITECTURES
from memtraffic.attribution.lines import Sample, Text
from memtraffic.attribution.model_files import ModelFiles
from memtraffic.attribution.process import Process, hex_bytes
from memtraffic.attribution.profile import Site, Tensor

IN_KERNEL = Site("unplaced", "[kernel]")
IN_COLLECTOR = Site("unplaced", "[garbage collection]")
BEING_MOVED = Site("unplaced", "[objects being moved]")
NO_ADDRESS = Site("unplaced", "[no data address]")
NOT_FOLLOWED = Site("unplaced", "[small or untracked blocks]")
NOT_MAPPED = Site("unplaced", "[unknown address]")
LOST_SITE = Site("unplaced", "[lost samples]")
STACK = Site("stack", "thread stacks")
NAMED = Site("heap", "small blocks that the program named")

_KERNELS_OWN = ("[vdso]", "[vvar")
_CHUNK = 128
_RED_ZONE = 128
_LOWEST_ADDRESS = 4096
_STACK_REACH = 8 << 20


class Placement(NamedTuple):
    site: Site
    method: str | None = None
    stride: int | None = None
    ip: int | None = None
    """Of the load or store, if one was decoded. The interrupt may have landed on another line."""
    tensor: Tensor | None = None
    register: int | None = None
    """The one that points into it, where no instruction was decoded."""


class Finding(NamedTuple):
    """`nearest` is what the sampled instruction suggests, and `seen` all data in sight, by address."""

    nearest: Placement
    seen: Sequence[tuple[Placement, int]] = ()


class Placer:
    def __init__(
        self, registers: str | None, texts: list[Text], samples_traffic: bool, models: ModelFiles | None
    ) -> None:
        """With no `models`, files are not searched for tensors."""
        self._models = models
        self.tensors: dict[Site, dict[str, int]] = defaultdict(dict)
        self._named_sites: set[Site] = set()
        self._listed: set[tuple[Site, int]] = set()
        self._architecture = ARCHITECTURES.get(registers or "")
        self._samples_traffic = samples_traffic
        self.footprints: dict[Site, int] = {}
        self._neighbourhoods: dict[tuple[int, bytes], Neighbourhood] = {}
        self._copies: dict[tuple[int, int], list[Text]] = defaultdict(list)
        for text in sorted(texts, key=lambda text: text.t):
            self._copies[text.pid, text.address].append(text)

    def _chunk(self, process: Process, sample: Sample, address: int) -> bytes:
        if copies := self._copies.get((sample.pid, address)):
            after = bisect_left(copies, sample.t, key=lambda text: text.t)
            nearest = min(copies[max(after - 1, 0) : after + 1], key=lambda text: abs(text.t - sample.t))
            code = hex_bytes(nearest.bytes)
        else:
            code = process.code_from_files(address, _CHUNK, sample.ips[0])
        return code if len(code) == _CHUNK else b""

    def _neighbourhood(self, process: Process, sample: Sample) -> Neighbourhood | None:
        if not self._architecture or not sample.ips:
            return None
        ip = sample.ips[0]
        start = ip // _CHUNK * _CHUNK
        previous, own, following = (
            self._chunk(process, sample, start + step * _CHUNK) for step in (-1, 0, 1)
        )
        if not own:
            return None
        before, after = (previous + own[: ip - start])[-REACH:], (own[ip - start :] + following)[:REACH]
        key = (ip, before + after)
        if key not in self._neighbourhoods:
            self._neighbourhoods[key] = Neighbourhood(self._architecture, before, after, ip)
        return self._neighbourhoods[key]

    def _sized(self, site: Site, size: int | None) -> Site:
        if size:
            self.footprints[site] = max(size, self.footprints.get(site, 0))
        return site

    def _site_at(self, process: Process, address: int, stack_pointer: int | None) -> Site:
        if block := process.blocks.at(address):
            return block.site
        if process.moving.at(address):
            return BEING_MOVED
        mapping = process.maps.at(address)
        near_stack = stack_pointer and -_RED_ZONE <= address - stack_pointer < _STACK_REACH
        if near_stack and mapping is process.maps.at(stack_pointer or 0):
            return STACK
        # A managed heap is one large mapping, and naming that would say nothing about the object.
        is_managed = bool(process.runtimes - {"native"})
        if (block := process.mmaps.at(address)) and (block.site.kind == "file" or not is_managed):
            return block.site
        if variable := process.variable_at(address):
            return self._sized(*variable)
        if not mapping:
            return NOT_MAPPED
        if mapping.is_file:
            return self._sized(Site("file", mapping.path), mapping.size)
        if mapping.path == "[stack]":
            return STACK
        if process.runtimes and not mapping.path.startswith(_KERNELS_OWN):
            return NOT_FOLLOWED
        name = f"anonymous mapping at {mapping.address:#x}" if mapping.path == "//anon" else mapping.path
        return self._sized(Site("mapping", name), mapping.size)

    def name(self, process: Process, address: int, tensor: Tensor) -> None:
        process.named.put(address, address + tensor.size, tensor if tensor.name else None)
        if tensor.name:
            site = self._site_at(process, address, None)
            self.tensors[NAMED if site.kind == "unplaced" else site][tensor.name] = tensor.size
            self._named_sites.add(site)

    def _tensor_at(self, process: Process, address: int, site: Site) -> Tensor | None:
        if named := process.named.at(address):
            return named
        # What ggml did not name in a file that it maps is padding, and reading the file is slow.
        if not self._models or site.kind != "file" or not (mapping := process.maps.at(address)):
            return None
        if site in self._named_sites:
            return None
        tensors = self._models.of(mapping)
        if tensors and (site, id(tensors)) not in self._listed:
            self._listed.add((site, id(tensors)))
            self.tensors[site].update(tensor for _, _, tensor in tensors.within(0, 2**64))
        return tensors.at(address - mapping.address + mapping.offset)

    def _at(self, process: Process, address: int, stack_pointer: int | None, how: Placement) -> Placement:
        site = self._site_at(process, address, stack_pointer)
        tensor = self._tensor_at(process, address, site)
        if tensor and site.kind == "unplaced":
            site = NAMED
        return Placement(site, how.method, how.stride, how.ip, tensor, how.register)

    def _in_sight(
        self, process: Process, around: Neighbourhood, registers: Sequence[int], stack_pointer: int | None
    ) -> Iterator[tuple[Placement, int]]:
        """A large loop is not all in sight, but its pointers are in the registers."""
        accesses, are_all = around.streams(registers)
        for method, address, stride, ip in accesses:
            assert address is not None
            yield (
                self._at(process, address, stack_pointer, Placement(NO_ADDRESS, method, stride, ip)),
                address,
            )
        for number, address in () if are_all else enumerate(map(untagged, registers)):
            if address >= _LOWEST_ADDRESS and process.has_data_at(address):
                how = Placement(NO_ADDRESS, "stream", register=number)
                yield self._at(process, address, stack_pointer, how), address

    def _by_registers(self, process: Process, registers: Sequence[int]) -> Placement:
        how = Placement(NO_ADDRESS, "registers")
        in_blocks = filter(process.blocks.at, map(untagged, registers))
        found = {self._at(process, address, None, how) for address in in_blocks}
        if len({one.site for one in found}) != 1:
            return Placement(NO_ADDRESS)
        one = found.pop()
        return one._replace(tensor=None) if found else one

    def place(self, process: Process, sample: Sample) -> Finding:
        if sample.t <= process.paused_until:
            return Finding(Placement(IN_COLLECTOR))
        architecture = self._architecture
        registers = sample.regs if architecture and len(sample.regs) == architecture.register_count else ()
        stack_pointer = registers[architecture.stack_pointer] if architecture and registers else None
        if sample.address and not (sample.kernel and sample.address >> 63):
            how = Placement(NO_ADDRESS, "event")
            return Finding(self._at(process, untagged(sample.address), stack_pointer, how))
        if sample.kernel:
            return Finding(Placement(IN_KERNEL))
        if not registers or not (around := self._neighbourhood(process, sample)):
            return Finding(Placement(NO_ADDRESS))
        # The top of the stack is all but always cached, so it cannot be what an event of traffic came from.
        guess = around.guess(registers, sample.exact, self._samples_traffic)
        # Hardware that names the instruction of an event of traffic leaves nothing to weigh up.
        is_certain = sample.exact and self._samples_traffic
        seen = [] if is_certain else list(self._in_sight(process, around, registers, stack_pointer))
        if guess and guess.address is not None:
            how = Placement(NO_ADDRESS, guess.method, guess.stride, guess.ip)
            nearest = self._at(process, guess.address, stack_pointer, how)
            return Finding(nearest, [(nearest, guess.address), *seen])
        # Code that touches no memory nearby is not waiting for any, whatever its registers point at.
        return Finding(self._by_registers(process, registers) if guess else Placement(NO_ADDRESS), seen)
