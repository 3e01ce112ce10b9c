"""Machine code, reduced to what a data address depends on. A register is an index into a sample's."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

import capstone
from capstone import arm64, x86

Decoded = Any
"""Capstone's objects have no types."""


class Operand(NamedTuple):
    """base + indexer x scale + offset. `index_bits` is negative where the index is sign-extended."""

    base: int | None
    indexer: int | None
    scale: int
    offset: int
    index_bits: int = 64


class Step(NamedTuple):
    """register += amount, or amount x the value of register `by`."""

    register: int
    amount: int
    by: int | None = None


@dataclass
class Instruction:
    address: int
    end: int
    is_access: bool = False
    operand: Operand | None = None
    """In terms of the registers before it runs. None if a sample's registers cannot give it."""
    writes: frozenset[int] = frozenset()
    """Apart from `step`."""
    step: Step | None = None
    target: int | None = None
    """Of a direct jump."""
    falls_through: bool = True
    """False also for a call, after which other code has run."""
    repeats: bool = False


class Architecture(NamedTuple):
    register_count: int
    stack_pointer: int
    alignment: int
    decode: Callable[[bytes, int], Iterator[Instruction]]


_X86_NAMES = [f"r{r}x e{r}x {r}x {r}l {r}h" for r in "abcd"]
_X86_NAMES += [f"r{r} e{r} {r} {r}l" for r in ("si", "di", "bp", "sp")] + ["rip"]
_X86_NAMES += [f"r{n} r{n}d r{n}w r{n}b" for n in range(8, 16)]
_X86 = {
    getattr(x86, f"X86_REG_{name.upper()}"): i for i, names in enumerate(_X86_NAMES) for name in names.split()
}
_ARM64 = {getattr(arm64, f"ARM64_REG_{width}{n}"): n for width in "WX" for n in range(31)}
_ARM64 |= {arm64.ARM64_REG_SP: 31, arm64.ARM64_REG_WSP: 31}
_ARM64_INDEX_BITS = {arm64.ARM64_EXT_UXTW: 32, arm64.ARM64_EXT_SXTW: -32}
_ARM64_JUMPS = ("b", "cbz", "cbnz", "tbz", "tbnz")
_ARM64_WRITES_NOTHING = ("cmp", "cmn", "tst", "ccmp", "ccmn", "prfm", "prfum", "dc", "msr", *_ARM64_JUMPS)


def _x86_operand(found: Decoded, memory: Decoded) -> Operand | None:
    if memory.segment in (x86.X86_REG_FS, x86.X86_REG_GS):
        return None
    if memory.base == x86.X86_REG_RIP:
        return Operand(None, None, 1, found.address + found.size + memory.disp)
    # A gather's index is a vector, which samples lack; its base alone usually lies in the same object.
    return Operand(_X86.get(memory.base), _X86.get(memory.index), memory.scale, memory.disp)


def _x86_step(name: str, operands: Decoded) -> Step | None:
    register = _X86.get(operands[0].reg) if operands and operands[0].type == x86.X86_OP_REG else None
    if register is None or operands[0].size < 4:
        return None
    sign, source = -1 if name in ("sub", "dec") else 1, operands[-1]
    if name in ("inc", "dec"):
        return Step(register, sign)
    if name in ("add", "sub") and source.type == x86.X86_OP_IMM:
        return Step(register, sign * source.imm)
    if (
        name in ("add", "sub")
        and source.type == x86.X86_OP_REG
        and _X86.get(source.reg, register) != register
    ):
        return Step(register, sign, _X86[source.reg])
    if name == "lea" and _X86.get(source.mem.base) == register and not source.mem.index:
        return Step(register, source.mem.disp)
    return None


def _x86_instruction(found: Decoded) -> Instruction:
    if not any(found.bytes):  # padding, though it reads as an addition to memory
        return Instruction(found.address, found.address + found.size, falls_through=False)
    name, operands = found.mnemonic.split()[-1], found.operands
    one = Instruction(found.address, found.address + found.size, step=_x86_step(name, operands))
    memory = [operand.mem for operand in operands if operand.type == x86.X86_OP_MEM]
    if memory and name not in ("lea", "nop"):
        # Of a string move's two operands, the last is the one that is read.
        one.is_access, one.operand = True, _x86_operand(found, memory[-1])
    if not one.step:
        one.writes = frozenset(_X86[register] for register in found.regs_access()[1] if register in _X86)
    if name.startswith(("j", "loop")) and operands[0].type == x86.X86_OP_IMM:
        one.target = operands[0].imm
    one.falls_through = name not in ("jmp", "call", "ret", "syscall", "ud2", "int3")
    one.repeats = one.is_access and found.mnemonic.startswith("rep")
    return one


def _arm64_shifted(operand: Decoded, value: int) -> int:
    return int(value << operand.shift.value) if operand.shift.type == arm64.ARM64_SFT_LSL else value


def _arm64_step(register: int | None, sign: int, amount: Decoded) -> Step | None:
    if register is None or amount.shift.type not in (0, arm64.ARM64_SFT_LSL):
        return None
    if amount.type == arm64.ARM64_OP_IMM:
        return Step(register, _arm64_shifted(amount, sign * amount.imm))
    if amount.type == arm64.ARM64_OP_REG and not amount.ext and _ARM64.get(amount.reg, register) != register:
        return Step(register, _arm64_shifted(amount, sign), _ARM64[amount.reg])
    return None


def _arm64_access(one: Instruction, found: Decoded, at: int) -> None:
    operand, name = found.operands[at], found.mnemonic
    base, index = _ARM64.get(operand.mem.base), _ARM64.get(operand.mem.index)
    after = found.operands[at + 1 :]
    one.is_access = True
    if base is not None:
        bits = _ARM64_INDEX_BITS.get(operand.ext, 64)
        one.operand = Operand(base, index, _arm64_shifted(operand, 1), operand.mem.disp, bits)
        if after:
            one.step = _arm64_step(base, 1, after[0])
        elif found.op_str.endswith("!"):
            one.step = Step(base, operand.mem.disp)
    loaded = found.operands[:at]
    if name.startswith("st"):
        loaded = loaded[:1] if name.startswith(("stx", "stlx")) else []
    one.writes = _arm64_registers(loaded)


def _arm64_registers(operands: Decoded) -> frozenset[int]:
    return frozenset(_ARM64[o.reg] for o in operands if o.type == arm64.ARM64_OP_REG and o.reg in _ARM64)


def _arm64_instruction(found: Decoded) -> Instruction:
    """By mnemonic, since Capstone's lists of written registers are wrong for aliases such as cmp."""
    name, operands = found.mnemonic.partition(".")[0], found.operands
    one = Instruction(found.address, found.address + found.size)
    memory = [i for i, operand in enumerate(operands) if operand.type == arm64.ARM64_OP_MEM]
    first = _arm64_registers(operands[:1])
    if memory:
        _arm64_access(one, found, memory[0])
    elif name == "dc" and (line := _arm64_registers(operands)):
        one.is_access, one.operand = True, Operand(min(line), None, 1, 0)
    elif name in ("add", "adds", "sub", "subs") and first and first == _arm64_registers(operands[1:2]):
        one.step = _arm64_step(min(first), -1 if name.startswith("sub") else 1, operands[2])
    if not memory and not one.step and name not in _ARM64_WRITES_NOTHING:
        one.writes = first
    if name in _ARM64_JUMPS:
        one.target = operands[-1].imm
    one.falls_through = found.mnemonic != "b" and not name.startswith(("bl", "br", "ret", "svc", "udf"))
    return one


def _decoder(
    family: int, mode: int, reduce: Callable[[Decoded], Instruction]
) -> Callable[[bytes, int], Iterator[Instruction]]:
    engine = capstone.Cs(family, mode)
    engine.detail = True
    return lambda code, address: map(reduce, engine.disasm(code, address))


ARCHITECTURES = {
    "x86-64": Architecture(17, 7, 1, _decoder(capstone.CS_ARCH_X86, capstone.CS_MODE_64, _x86_instruction)),
    "arm64": Architecture(
        33, 31, 4, _decoder(capstone.CS_ARCH_ARM64, capstone.CS_MODE_ARM, _arm64_instruction)
    ),
}
