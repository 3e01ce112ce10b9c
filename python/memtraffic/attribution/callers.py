"""A sample's callers: by unwind tables as far as its copy of the stack goes, and then by frame pointers."""

from typing import NamedTuple

from memtraffic.attribution.lines import Sample
from memtraffic.attribution.process import Process

_DEEPEST = 127  # as the kernel's own chains
# Arm signs a return address in the bits above its address space, which has 39 bits on Android.
_ADDRESS_MASKS = (2**48 - 1, 2**39 - 1)


class _Registers(NamedTuple):
    """Their DWARF numbers, from each architecture's ABI."""

    stack_pointer: int
    frame_pointer: int
    return_address: int


_REGISTERS = {"x86-64": _Registers(7, 6, 16), "arm64": _Registers(31, 29, 30)}


def _as_code(process: Process, word: int | None) -> int | None:
    addresses = (word, *(word & mask for mask in _ADDRESS_MASKS)) if word else ()
    return next((address for address in addresses if process.is_code(address)), None)


def _joined(unwound: list[int], chained: tuple[int, ...]) -> tuple[int, ...]:
    """The kernel's chain goes on from the last address that the tables gave, if it has that."""
    places = [index for index, address in enumerate(chained) if address == unwound[-1]]
    if not places:
        return tuple(unwound)
    return (*unwound, *chained[places[min(unwound.count(unwound[-1]), len(places)) - 1] + 1 :])


def return_addresses(process: Process, sample: Sample, architecture: str | None) -> tuple[int, ...]:
    chained = sample.ips[1:]
    if not sample.frame or not sample.ips or not (numbers := _REGISTERS.get(architecture or "")):
        return chained
    top, first_frame, link = sample.frame
    words = {top + offset: word for offset, word in zip(sample.words[::2], sample.words[1::2], strict=False)}
    stack_pointer, ip = top, sample.ips[0]
    frame_pointer: int | None = first_frame
    unwound: list[int] = []
    while len(unwound) < _DEEPEST and (rule := process.unwind_rule(ip)):
        base = {numbers.stack_pointer: stack_pointer, numbers.frame_pointer: frame_pointer}.get(rule.register)
        if base is None:
            break
        stack_pointer = base + rule.offset
        places = {r: None if at is None else stack_pointer + at for r, at in rule.saved.items()}
        if numbers.return_address in places:
            word = words.get(places[numbers.return_address] or 0)
        else:
            word = None if unwound else link
        if (address := _as_code(process, word)) is None:
            # The copy ends within this frame. If the kernel's chain began at it, that has the rest.
            if frame_pointer == first_frame == places.get(numbers.frame_pointer):
                return (*unwound, *chained)
            break
        if numbers.frame_pointer in places:
            frame_pointer = words.get(places[numbers.frame_pointer] or 0)
        unwound.append(address)
        ip = address - 1
    return _joined(unwound, chained) if unwound else chained
