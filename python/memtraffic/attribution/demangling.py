"""Readable C++ and Rust names, from the workstation's demangler."""

import re
import shutil
import subprocess
from collections.abc import Iterable
from functools import cache

_LONGEST_WITH_TEMPLATES = 60
_ANONYMOUS = "(anonymous namespace)::"
_PIECES = re.compile(r"operator ?(?:\(\)|<=>|<<=?|>>=?|->\*?|[<>]=?)|\w+|.", re.DOTALL)
_QUALIFIERS = re.compile(r"\(\)(?: const| volatile| &&?)*|\[abi:\w+\]| \[clone [^\]]*\]")


def demangle(names: Iterable[str]) -> dict[str, str] | None:
    """The readable forms of the C++ and Rust names among them. None if there is no demangler to ask."""
    mangled = sorted({name for name in names if re.fullmatch(r"_[ZR][\w.$]+", name, re.ASCII)})
    if not mangled:
        return {}
    for program in filter(None, map(shutil.which, ("c++filt", "llvm-cxxfilt"))):
        done = subprocess.run(
            [program, "-n"], input="\n".join(mangled) + "\n", capture_output=True, text=True, errors="replace"
        )
        if done.returncode == 0 and len(readable := done.stdout.splitlines()) == len(mangled):
            return dict(zip(mangled, readable, strict=True))
    return None


def _emptied(name: str, opening: str, closing: str, filler: str = "") -> str:
    """With nothing but the filler inside its outermost brackets."""
    kept, depth = [], 0
    for piece in _PIECES.findall(name):
        depth -= piece == closing
        if depth <= 0:
            kept.append(piece + filler * (piece == opening))
        depth += piece == opening
    return name if depth else "".join(kept)


@cache
def shortened(name: str) -> str:
    """A C++ name without its arguments and return type, and if it is still long, its templates' too."""
    if name.startswith(("[", "(")) and not name.startswith(_ANONYMOUS):
        return name
    if "(" not in name and "<" not in name:
        return name
    hidden = name.replace(_ANONYMOUS, "").replace("operator()", "operator\0")
    short = _QUALIFIERS.sub("", _emptied(hidden, "(", ")")).replace("operator\0", "operator()")
    # Only a template's name has its return type before it.
    if short.endswith(">") and not short.startswith("<"):
        words = _emptied(short, "<", ">").partition("operator")[0].count(" ")
        depth = 0
        for match in _PIECES.finditer(whole := short):
            depth += (match[0] == "<") - (match[0] == ">")
            if match[0] == " " and not depth and words:
                short, words = whole[match.end() :], words - 1
    return _emptied(short, "<", ">", "...") if len(short) > _LONGEST_WITH_TEMPLATES else short or name
