"""Where the tests find the build, and what they do when something is missing."""

import os
import re
import shutil
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
BUILD = Path(os.environ.get("MEMTRAFFIC_BUILD", ROOT / "build")).resolve()
MEMTRAFFIC = BUILD / "memtraffic"


def missing(what):
    """Skip on a developer's machine; fail in CI, where a skip would hide a broken set-up."""
    import pytest  # not at the top, since the simulator also runs without it

    if os.environ.get("CI"):
        pytest.fail(f"{what} is missing")
    pytest.skip(f"{what} is missing")


def tool(name):
    return shutil.which(name) or missing(name)


def jdk_includes():
    """The compiler's flags for a JDK's jni.h and jvmti.h."""
    folder = Path(tool("javac")).resolve().parent.parent / "include"
    return [f"-I{folder}", f"-I{folder}/linux"]


def program(name):
    """A test program, built from tests/programs/NAME.c."""
    return BUILD / "tests" / name


def reference_data(relative):
    """Real device data that is kept outside the repository."""
    import pytest

    path = ROOT.parent / "shared" / relative
    if not path.exists():
        pytest.skip(f"no reference data at {path}")
    return path


def note_codes():
    """Each note code with its set of doubts, from the product's table."""
    rows = re.findall(r'^NOTE\(\w+, "(\w+)", (.*)\)$', (ROOT / "src/sources/notes.def").read_text(), re.M)
    return {code: set(doubts.lower().split(" | ")) - {"none"} for code, doubts in rows}
