"""Source lines from real compilers' debug information."""

import subprocess

import pytest
import support
from memtraffic.attribution.elf import Elf
from memtraffic.attribution.symbols import Module

KEPT = "volatile int sink;\nint main(void) { sink = 1; sink = 2; return sink; }\n"
DROPPED = "extern volatile int sink;\nvoid dropped_{}(void) {{\n" + "sink++;\n" * 1000 + "}}\n"


@pytest.mark.parametrize("compiler", ["gcc", "clang-14"])
def test_code_that_the_linker_dropped_lends_no_lines_to_what_is_left(tmp_path, compiler):
    """Its debug information stays, moved to address 0, and so lies over the start of the program."""
    (tmp_path / "kept.c").write_text(KEPT + DROPPED.format("here"))
    (tmp_path / "other.c").write_text(DROPPED.format("elsewhere"))
    flags = ["-g", "-fPIE", "-pie", "-ffunction-sections", "-Wl,--gc-sections"]
    subprocess.run([support.tool(compiler), *flags, "kept.c", "other.c"], cwd=tmp_path, check=True)
    module = Module("a.out", [Elf(tmp_path / "a.out")], all_lines=True)
    frames = {frame for address in range(0x2000) for frame in module.frames(address)}
    assert {frame.source for frame in frames if frame.function == "main"} == {"kept.c:2"}
    assert not any(frame.file for frame in frames if frame.function == "_start")
