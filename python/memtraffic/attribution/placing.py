"""Joins a sample to the object that it was using."""

from bisect import bisect_left
from collections import defaultdict
from typing import NamedTuple

from memtraffic.attribution.addresses import REACH, Guess, Neighbourhood, untagged
from memtraffic.attribution.instructions import ARCHITECTURES
from memtraffic.attribution.lines import Sample, Text
from memtraffic.attribution.process import Process, hex_bytes
from memtraffic.attribution.profile import Site

IN_KERNEL = Site("unplaced", "[kernel]")
IN_COLLECTOR = Site("unplaced", "[garbage collection]")
BEING_MOVED = Site("unplaced", "[objects being moved]")
NO_ADDRESS = Site("unplaced", "[no data address]")
NOT_FOLLOWED = Site("unplaced", "[small or untracked blocks]")
NOT_MAPPED = Site("unplaced", "[unknown address]")
LOST_SITE = Site("unplaced", "[lost samples]")
STACK = Site("stack", "thread stacks")

_KERNELS_OWN = ("[vdso]", "[vvar")
_CHUNK = 128
_RED_ZONE = 128
_STACK_REACH = 8 << 20


class Placement(NamedTuple):
    site: Site
    method: str | None = None
    stride: int | None = None
    ip: int | None = None
    """Of the load or store, if one was decoded. The interrupt may have landed on another line."""


class Placer:
    def __init__(self, registers: str | None, texts: list[Text], samples_traffic: bool) -> None:
        self._architecture = ARCHITECTURES.get(registers or "")
        # The top of the stack is all but always cached, so it cannot be what an event of traffic came from.
        self._pass_over_stack = samples_traffic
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

    def _guess(self, process: Process, sample: Sample) -> Guess | None:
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
        return self._neighbourhoods[key].guess(sample.regs, sample.exact, self._pass_over_stack)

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

    def place(self, process: Process, sample: Sample) -> Placement:
        if sample.t <= process.paused_until:
            return Placement(IN_COLLECTOR)
        architecture = self._architecture
        registers = sample.regs if architecture and len(sample.regs) == architecture.register_count else ()
        stack_pointer = registers[architecture.stack_pointer] if architecture and registers else None
        if sample.address and not (sample.kernel and sample.address >> 63):
            return Placement(self._site_at(process, untagged(sample.address), stack_pointer), "event")
        if sample.kernel:
            return Placement(IN_KERNEL)
        guess = self._guess(process, sample) if registers else None
        if guess and guess.address is not None:
            return Placement(
                self._site_at(process, guess.address, stack_pointer), guess.method, guess.stride, guess.ip
            )
        # Code that touches no memory nearby is not waiting for any, whatever its registers point at.
        if guess:
            sites = {block.site for value in registers if (block := process.blocks.at(untagged(value)))}
            if len(sites) == 1:
                return Placement(sites.pop(), "registers")
        return Placement(NO_ADDRESS)
