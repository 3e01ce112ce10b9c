"""Readable C++ and Rust names, from the workstation's demangler."""

import re
import shutil
import subprocess
from collections.abc import Iterable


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
