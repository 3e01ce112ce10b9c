"""The tracer's reading of symbols and instructions, judged by binutils on libraries that we did not write."""

import platform
import re
import subprocess

import pytest
import support

pytestmark = pytest.mark.slow
JUMP_BACK = "ff2500000000"


def lines_of(*command, given=None):
    text = None if given is None else "".join(f"{line}\n" for line in given)
    return subprocess.run(command, input=text, capture_output=True, text=True, check=True).stdout.splitlines()


def library(name):
    return lines_of(support.tool("c++"), f"-print-file-name={name}")[0]


def without_brackets(name):
    name, keyword, sign = re.match(r"(.*?)(?:(operator)(\(\)|[^\w ]+?)(?: ?<\w.*|\[abi.*)?)?$", name).groups(
        ""
    )
    while (shorter := re.sub(r"<[^<>]*>|\[abi:\w+\]|__cxx11::", "", name)) != name:
        name = shorter
    return name + keyword + sign


def test_plain_names_are_those_of_the_demangler():
    rows = [
        line.split() for line in lines_of("nm", "-D", "--without-symbol-versions", library("libstdc++.so"))
    ]
    # Left out: thunks, local functions, and members of the few classes that have abbreviations of their own.
    symbols = [row[-1] for row in rows if row[-2] in "TW" and re.match(r"_Z(?!T|G|Z|N?K?S[absiod])", row[-1])]
    ours = lines_of(support.program("hook_probe"), "names", given=symbols)
    pairs = zip(ours, lines_of("c++filt", "--no-params", given=symbols), strict=True)
    unnamed = re.compile(r"operator(?: |,|.*::)")  # conversions, new, delete and the comma
    named = [(plain, without_brackets(theirs)) for plain, theirs in pairs if not unnamed.search(theirs)]
    assert len(named) > 2000
    assert [pair for pair in named if pair[0] != pair[1]] == []


@pytest.mark.skipif(platform.machine() != "x86_64", reason="it reads this machine's libraries")
def test_instructions_have_the_lengths_that_objdump_gives():
    rows = (
        line.split("\t")
        for line in lines_of("objdump", "-d", "-w", library("libc.so.6"), library("libm.so.6"))
    )
    branch = re.compile(r"\b(j\w+|call|loop\w*|xbegin|hlt|int3|syscall|fst[cs]w|fstenv|fclex)\b")
    plain = sorted({row[1].replace(" ", "") for row in rows if len(row) == 3 and not branch.search(row[2])})
    detours = lines_of(support.program("hook_probe"), "x86", given=[code.ljust(32, "9") for code in plain])
    assert len(plain) > 20000
    assert [
        code for code, detour in zip(plain, detours, strict=True) if not detour.startswith(code + JUMP_BACK)
    ] == []
