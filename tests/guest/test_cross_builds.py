"""The two programs that are pushed to phones."""

import json
import subprocess

import pytest
import support
from elftools.elf.elffile import ELFFile
from guest.machine import BYTES_PER_BUS_ACCESS


def built(abi):
    path = support.BUILD / abi / "memtraffic"
    return path if path.exists() else support.missing(f"{path} (make {abi})")


@pytest.mark.parametrize(("abi", "machine"), [("arm64", "EM_AARCH64"), ("armv7", "EM_ARM")])
def test_the_program_is_one_small_static_file(abi, machine):
    assert built(abi).stat().st_size < 500_000
    with built(abi).open("rb") as file:
        elf = ELFFile(file)
        assert elf["e_machine"] == machine
        assert not list(elf.iter_segments("PT_INTERP"))
        assert not elf.get_section_by_name(".symtab")
        # Newer phones have pages of 16 kB.
        assert all(segment["p_align"] >= 16384 for segment in elf.iter_segments("PT_LOAD"))


def test_the_armv7_program_runs_on_an_armv7_core():
    command = [support.tool("qemu-arm"), "-cpu", "cortex-a7", built("armv7"), "doctor", "--json"]
    assert json.loads(subprocess.run(command, capture_output=True).stdout)["clusters"]


def test_the_armv7_program_counts_past_32_bits_on_a_real_kernel(guest, play):
    program = guest.install(built("armv7"), "memtraffic-armv7")
    guest.run(f"{program} stat --json -o /tmp/out -- {play} cpu=0 0x60=300000000 cpu=7 0x60=1")
    assert (
        json.loads(guest.read("/tmp/out"))["sources"][0]["read_bytes"] == 300_000_001 * BYTES_PER_BUS_ACCESS
    )
