"""Works out which data a sampled thread was using, from its registers and the code around it.

An interrupt arrives once a slow load has retired, so the load is usually the instruction *before* the sampled
one, and the registers have to be wound back to what they were.
"""

from collections.abc import Iterator, Sequence
from itertools import takewhile
from typing import NamedTuple

from memtraffic.attribution.instructions import Architecture, Instruction, Operand, Step

REACH = 128
"""How many bytes of code to either side are looked at."""
LARGE_STRIDE = 256
_NEIGHBOURS = 6
_ALL_BITS = 2**64 - 1

Registers = list[int | None]


def untagged(address: int) -> int:
    """Arm ignores a pointer's top byte, and Android's allocator puts a tag there."""
    return address & (2**56 - 1)


def _signed(value: int, bits: int) -> int:
    half = 1 << bits - 1
    return (value + half) % (2 * half) - half


def _amount(step: Step, registers: Sequence[int | None]) -> int | None:
    factor = 1 if step.by is None else registers[step.by]
    return None if factor is None else _signed(factor, 64) * step.amount


def _apply(one: Instruction, registers: Registers, direction: int) -> None:
    """Runs it forwards (1) or backwards (-1). What cannot be known becomes None."""
    for register in one.writes:
        registers[register] = None
    if one.step:
        value, amount = registers[one.step.register], _amount(one.step, registers)
        known = value is not None and amount is not None
        registers[one.step.register] = (
            ((value or 0) + direction * (amount or 0)) & _ALL_BITS if known else None
        )


def _evaluate(operand: Operand | None, registers: Registers) -> int | None:
    if operand is None:
        return None
    base, index = (0 if register is None else registers[register] for register in operand[:2])
    if index is None and operand.scale > 1:
        index = 0  # a scaled index is no pointer, so the base alone tells which array it is
    if base is None or index is None:
        return None
    index = _signed(index, 32) if operand.index_bits < 0 else index % 2**operand.index_bits
    return untagged(base + index * operand.scale + operand.offset)


class Guess(NamedTuple):
    """`address` is None for a load that overwrote its own address, as in walking a list."""

    method: str
    address: int | None
    stride: int | None
    ip: int
    """Of the load or store."""


class _Candidate(NamedTuple):
    method: str
    instruction: Instruction
    address: int | None


def _leading_up_to(architecture: Architecture, code: bytes, ip: int) -> list[Instruction]:
    """x86 code read from a wrong start soon falls into step: take the earliest start that ends at `ip`."""
    for skipped in range(len(code) % architecture.alignment, len(code), architecture.alignment):
        decoded = list(architecture.decode(code[skipped:], ip - len(code) + skipped))
        if decoded and decoded[-1].end == ip:
            return decoded
    return []


class Neighbourhood:
    """The code around one sampled address."""

    def __init__(self, architecture: Architecture, before: bytes, after: bytes, ip: int) -> None:
        self._stack_pointer = architecture.stack_pointer
        earlier, later = _leading_up_to(architecture, before, ip), list(architecture.decode(after, ip))
        self._loop = self._find_loop(earlier, later, ip)
        if self._loop:
            # At the top of a loop, what ran last is nearly always its bottom. All of the body counts as near.
            here = next(i for i, one in enumerate(self._loop) if one.address == ip)
            earlier = later = self._loop[here:] + self._loop[:here]
        else:
            earlier = list(takewhile(lambda one: one.falls_through, reversed(earlier)))[::-1]
            straight = len(list(takewhile(lambda one: one.falls_through and one.target is None, later)))
            earlier, later = earlier[-_NEIGHBOURS:], later[: straight + 1]
        self._before, self._after = earlier[::-1], later[:_NEIGHBOURS]

    @staticmethod
    def _find_loop(earlier: list[Instruction], later: list[Instruction], ip: int) -> list[Instruction]:
        """The body of the innermost loop, if `ip` is in one that is all in sight and calls nothing."""
        bottom = next((one for one in later if one.target is not None and one.target <= one.address), None)
        if bottom is None or bottom.target is None or bottom.target > ip:
            return []
        body = [one for one in earlier + later if bottom.target <= one.address <= bottom.address]
        plain = all(
            one.falls_through and (one.target is None or one.target > one.address) for one in body[:-1]
        )
        return body if plain and body[0].address == bottom.target else []

    def _change_per_turn(self, register: int | None, registers: Sequence[int]) -> int | None:
        changed = {r for one in self._loop for r in one.writes}
        steps = [one.step for one in self._loop if one.step]
        own = [step for step in steps if step.register == register]
        varying = changed | {step.register for step in steps}
        if register in changed or any(step.by in varying for step in own):
            return None
        return sum(_amount(step, registers) or 0 for step in own)

    def _stride(self, operand: Operand | None, registers: Sequence[int]) -> int | None:
        """None unless it is large. An unrolled loop takes a long step too, but fills it with accesses."""
        if not operand or not self._loop:
            return None
        base, index = (self._change_per_turn(register, registers) for register in operand[:2])
        if base is None or index is None:
            return None
        stride = abs(base + index * operand.scale)
        alike = {one.operand.offset for one in self._loop if one.operand and one.operand[:2] == operand[:2]}
        return stride if stride >= LARGE_STRIDE * len(alike) else None

    def _walk(
        self, run: list[Instruction], sampled: Sequence[int], direction: int
    ) -> Iterator[tuple[int, Instruction, int | None]]:
        """The accesses of the run, each with its distance and its address."""
        registers: Registers = list(sampled)
        for distance, one in enumerate(run):
            if direction < 0:
                _apply(one, registers, direction)
            if one.is_access:
                yield distance, one, _evaluate(one.operand, registers)
            if direction > 0:
                _apply(one, registers, direction)

    def _uses_stack(self, one: Instruction) -> bool:
        return one.operand is not None and one.operand[:2] == (self._stack_pointer, None)

    def _candidates(self, registers: Sequence[int]) -> list[_Candidate]:
        """The likeliest first. The stack is cached, so unless it is adjacent it comes last."""
        behind = list(self._walk(self._before, registers, -1))
        ahead = list(self._walk(self._after, registers, 1))
        adjacent = [_Candidate("before", one, address) for far, one, address in behind if not far]
        adjacent += [_Candidate("at", one, address) for far, one, address in ahead if not far]
        nearby = [_Candidate("nearby", one, address) for far, one, address in behind + ahead if far]
        # A repeating string instruction is interrupted in its middle.
        adjacent.sort(key=lambda found: not (found.method == "at" and found.instruction.repeats))
        return adjacent + sorted(nearby, key=lambda found: self._uses_stack(found.instruction))

    def streams(self, registers: Sequence[int]) -> tuple[list[Guess], bool]:
        """The accesses around, and whether those are all that the loop makes."""
        found = [
            Guess("stream", address, self._stride(one.operand, registers), one.address)
            for run, direction in ((self._before, -1), (self._after, 1))
            for _, one, address in self._walk(run, registers, direction)
            if not self._uses_stack(one)
        ]
        known = {one.ip: one for one in reversed(found) if one.address is not None}
        return list(known.values()), bool(self._loop) and all(one.ip in known for one in found)

    def guess(self, registers: Sequence[int], exact: bool, pass_over_stack: bool) -> Guess | None:
        """`exact`: the hardware named the instruction, and gave the registers as they were after it."""
        if exact:
            named = self._walk(self._after[:1], registers, -1)
            candidates = [_Candidate("exact", one, address) for _, one, address in named]
        else:
            candidates = self._candidates(registers)
        for method, one, address in candidates:
            if exact or not (pass_over_stack and self._uses_stack(one)):
                return Guess(method, address, self._stride(one.operand, registers), one.address)
        return None
